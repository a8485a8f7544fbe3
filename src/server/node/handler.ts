import type { IncomingMessage, ServerResponse } from "node:http";
import type { Agent } from "../../agent/define.ts";
import { embed, type Handler, type HandlerOptions, type RequestContext } from "../embedded.ts";
import { NodeExchange } from "./exchange.ts";

/** Agents inside a `node:http` server, as a listener or as middleware. */
export interface NodeHandler extends Handler {
  /** A request that is not the agents' goes to `next` or, without one, gets 404. */
  (request: IncomingMessage, response: ServerResponse, next?: () => void): void;
  /** Gives false, with nothing touched, for a request that is not the agents'. Otherwise true, once it is answered. */
  handle(request: IncomingMessage, response: ServerResponse, context?: RequestContext): Promise<boolean>;
}

/**
 * Agents as middleware for `node:http`, Express or Fastify.
 * @example app.use(await nodeHandler(agent, { url: "https://example.com/a2a", store: "sqlite:tasks.db" }));
 */
export async function nodeHandler(agents: Agent | readonly Agent[], options: HandlerOptions): Promise<NodeHandler> {
  const { handler, uploads, logger, owns, answer } = await embed(agents, options);

  function middleware(request: IncomingMessage, response: ServerResponse, next?: () => void): void {
    const exchange = new NodeExchange(request, response, uploads);
    if (next && !owns(exchange)) next();
    else void exchange.answer(() => answer(exchange, {}), logger);
  }

  async function handle(
    request: IncomingMessage,
    response: ServerResponse,
    context: RequestContext = {},
  ): Promise<boolean> {
    const exchange = new NodeExchange(request, response, uploads, context);
    if (!owns(exchange)) return false;
    await new Promise<void>((done) => void exchange.answer(() => answer(exchange, context), logger, done));
    return true;
  }

  return Object.assign(middleware, handler, { handle });
}
