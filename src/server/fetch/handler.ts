import type { Agent } from "../../agent/define.ts";
import { embed, type Handler, type HandlerOptions, type RequestContext } from "../embedded.ts";
import { FetchExchange } from "./exchange.ts";

/** Agents inside a server that speaks `Request` and `Response`. */
export interface FetchHandler extends Handler {
  /** A request that is not the agents' gets 404. It ignores further arguments, so any runtime can call it directly. */
  fetch(request: Request): Promise<Response>;
  /** Gives `undefined`, with nothing touched, for a request that is not the agents'. */
  handle(request: Request, context?: RequestContext): Promise<Response | undefined>;
}

/**
 * Agents as a function from `Request` to `Response`, for Hono, Bun, Deno and serverless hosts.
 * @example Deno.serve((await fetchHandler(agent, { url: "https://example.com", store: "postgresql://…" })).fetch);
 */
export async function fetchHandler(agents: Agent | readonly Agent[], options: HandlerOptions): Promise<FetchHandler> {
  const { handler, uploads, owns, answer } = await embed(agents, options);
  return {
    ...handler,
    async fetch(request) {
      const exchange = new FetchExchange(request, uploads, {});
      return exchange.respond(await answer(exchange, {}));
    },
    async handle(request, context = {}) {
      const exchange = new FetchExchange(request, uploads, context);
      return owns(exchange) ? exchange.respond(await answer(exchange, context)) : undefined;
    },
  };
}
