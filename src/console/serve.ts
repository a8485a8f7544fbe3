import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { WebSocketServer } from "ws";
import { A2AError, ConnectionError } from "../index.ts";
import { ERRORS, isObject } from "../protocol/index.ts";
import { checkConnectOptions, checkOptions, hintFor, type KnownOptions } from "../toolkit/index.ts";
import { Agents, type ConsoleAgent, type ConsoleHub, visitorOf } from "./agents.ts";
import { failureOf } from "./failure.ts";
import { createHandlers, type Handlers } from "./handlers.ts";
import { pageAt } from "./pages.ts";
import { serveSocket } from "./socket.ts";

/** Where the console listens, and what it shows beside its agents. */
export interface ConsoleOptions {
  /** When left out, 4110, or a free one if that is taken. 0 picks a free one. */
  port?: number;
  /** A hub whose agents can be listed, searched and opened. With one, the list of agents may be empty. */
  hub?: ConsoleHub;
}

/** A console that is running. */
export interface ConsoleServer {
  /** The address to open. If the console holds credentials, it ends with the key that unlocks them. */
  readonly url: string;
  close(): Promise<void>;
}

const DEFAULT_PORT = 4110;
const MAX_FRAME_BYTES = 64 * 1024 * 1024;
const MAX_BODY_BYTES = 64 * 1024;
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; connect-src 'self'; " +
  "img-src 'self' blob: data:; media-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const HEADERS = new Map([
  ["content-security-policy", POLICY],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "same-origin"],
  ["x-content-type-options", "nosniff"],
  ["x-dns-prefetch-control", "off"],
  ["cache-control", "no-store"],
]);

const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const OPTIONS: KnownOptions<ConsoleOptions> = { port: true, hub: { url: true, connect: true } };
const AGENT: KnownOptions<ConsoleAgent> = { url: true, name: true, connect: true, inspect: "function", tasks: "list" };
const HINTS = hintFor(
  ["token", "apiKey", "basic", "oauth", "tls", "headers", "nats", "allowHosts", "trust", "binding", "timeout"],
  "It belongs in an agent's connect.",
);

/** The console connects only when a page asks, which is too late to hear of a mistake. */
function checkConsoleOptions(agents: readonly ConsoleAgent[], options: ConsoleOptions): void {
  checkOptions("serveConsole", options, OPTIONS, HINTS);
  for (const agent of agents) checkOptions("the console's agent", agent, AGENT, HINTS);
  for (const each of [...agents, options.hub]) {
    checkConnectOptions(each?.connect);
    if (each?.connect?.onRequest) throw new TypeError("The console records its own requests, so it takes no onRequest");
  }
}

/** Why a request is refused, if it is. One that `acts` must come from the console's own page. */
function refusal({ headers }: IncomingMessage, acts: boolean): string | undefined {
  const { host = "", origin, "sec-fetch-site": site = "none", "sec-fetch-dest": destination } = headers;
  // A page whose name now resolves to this machine counts as our own origin. Only its Host gives it away.
  if (!OWN_HOST.test(host)) return "The console answers only at 127.0.0.1 and localhost";
  const isOwn = (origin === undefined ? !acts : origin === `http://${host}`) && /^(none|same-origin)$/.test(site);
  const isLink = !acts && origin === undefined && destination === "document";
  return isOwn || isLink ? undefined : "Only the console's own page may ask for this";
}

async function download(request: IncomingMessage, response: ServerResponse, handlers: Handlers): Promise<void> {
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES))
    throw new A2AError("TOO_LARGE", `The body must state its length, of at most ${MAX_BODY_BYTES} bytes`);
  const body = await json(request);
  const { agent, url, visitor } = isObject(body) ? body : {};
  if (typeof agent !== "string" || typeof url !== "string" || typeof visitor !== "string")
    throw new A2AError("INVALID_PARAMS", "A file is asked for by agent, url and visitor");
  const leaving = new AbortController();
  response.on("close", () => leaving.abort());
  const bytes = await handlers.file({ agent, url }, { visitor: visitorOf(visitor), signal: leaving.signal });
  response.writeHead(200, {
    "content-type": "application/octet-stream",
    "content-disposition": "attachment",
    "content-security-policy": "default-src 'none'; sandbox",
  });
  response.end(bytes);
}

async function respond(request: IncomingMessage, response: ServerResponse, handlers: Handlers): Promise<void> {
  const [path = ""] = (request.url ?? "").split("?");
  const reads = request.method === "GET" || request.method === "HEAD";
  const reason = refusal(request, !reads);
  if (reason) throw new A2AError("PERMISSION_DENIED", reason);
  if (request.method === "POST" && path === "/api/file") return download(request, response, handlers);
  const page = reads && (await pageAt(path));
  if (!page) throw new A2AError("METHOD_NOT_FOUND", "The console has nothing at this address");
  response.writeHead(200, { "content-type": page.type }).end(page.body);
}

function statusOf(error: unknown): number {
  if (error instanceof A2AError) return ERRORS[error.code].http;
  return error instanceof ConnectionError ? 502 : 400;
}

/**
 * Serves the console for these agents, on 127.0.0.1.
 * @example const { url } = await serveConsole({ url: server.url, inspect: server.inspect });
 */
export async function serveConsole(
  given: string | ConsoleAgent | readonly (string | ConsoleAgent)[],
  options: ConsoleOptions = {},
): Promise<ConsoleServer> {
  const shown = [given].flat().map((agent) => (typeof agent === "string" ? { url: agent } : agent));
  checkConsoleOptions(shown, options);
  const { port, hub } = options;
  const agents = new Agents(shown, hub);
  const handlers = createHandlers(agents);
  const sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES });
  const server = createServer((request, response) => {
    respond(request, response.setHeaders(HEADERS), handlers).catch((error: unknown) => {
      response.writeHead(statusOf(error), { "content-type": "application/json" }).end(JSON.stringify(failureOf(error)));
    });
  });
  server.on("upgrade", (request, socket, head) => {
    if (request.url === "/api/socket" && !refusal(request, true)) {
      sockets.handleUpgrade(request, socket, head, (opened) => serveSocket(opened, handlers));
      return;
    }
    socket.on("error", () => {});
    socket.end("HTTP/1.1 403 Forbidden\r\nconnection: close\r\n\r\n", () => socket.destroy());
  });

  const listen = (at: number): Promise<unknown> => once(server.listen(at, "127.0.0.1"), "listening");
  await listen(port ?? DEFAULT_PORT).catch((error: NodeJS.ErrnoException) => {
    if (port !== undefined || error.code !== "EADDRINUSE") throw error;
    return listen(0);
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${agents.key ? `#key=${agents.key}` : ""}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
      handlers.close();
      await closed;
    },
  };
}
