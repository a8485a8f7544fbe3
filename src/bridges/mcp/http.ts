/** MCP over Streamable HTTP, for both revisions at one address. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  INVALID_REQUEST,
  isLegacyRequest,
  localhostAllowedHostnames,
  type McpServer,
  PARSE_ERROR,
  PROTOCOL_VERSION_META_KEY,
  readRequestBody,
  WebStandardStreamableHTTPServerTransport as Session,
} from "@modelcontextprotocol/server";
import { LRUCache } from "lru-cache";
import { isObject, jsonIn, longNumericId, WIRE_LIMITS } from "../../protocol/index.ts";
import { isSameSecret } from "../../toolkit/index.ts";

/** Where `serveMcp` listens. */
export interface McpHttpOptions {
  /** Port 0 picks a free one. */
  port: number;
  /** 127.0.0.1 by default. */
  host?: string;
  /** What every request must carry as its bearer token. Needed beyond loopback, and for an agent with a sign-in. */
  accessToken?: string;
}

const PATH = "/mcp";
/** Hosts seldom end their sessions, so past this many the one unused for longest is ended. */
const MAX_SESSIONS = 1000;

function refusal(status: number, message: string, { code = -32000, headers = {} } = {}): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code, message } }, { status, headers });
}

function refusalOf(request: Request, accessToken: string | undefined): Response | undefined {
  const { headers } = request;
  // This server has no pages of its own, so whatever a browser sends is foreign.
  if (headers.has("origin") || headers.has("sec-fetch-site")) return refusal(403, "Web pages may not call this server");
  if (new URL(request.url).pathname !== PATH) return refusal(404, `MCP is served at ${PATH}`);
  // A page whose name was rebound to this machine has no token. Where none is asked for, its Host gives it away.
  if (accessToken === undefined) return hostHeaderValidationResponse(request, localhostAllowedHostnames());
  const given = /^bearer +(.+)$/i.exec(headers.get("authorization") ?? "")?.[1] ?? "";
  if (isSameSecret(given, accessToken)) return undefined;
  return refusal(401, "The bearer token is missing or wrong", { headers: { "www-authenticate": "Bearer" } });
}

/** Gives `undefined` for one that is too large. Node holds a body to its declared length, so that needs no web stream. */
async function bodyOf(request: Request): Promise<string | undefined> {
  const { messageBytes } = WIRE_LIMITS;
  if (Number(request.headers.get("content-length") ?? Infinity) <= messageBytes) return request.text();
  const body = await readRequestBody(request, messageBytes);
  return body.tooLarge ? undefined : body.text;
}

/** A call that names its revision has no session. `isLegacyRequest` says so only after the checks that serving it repeats. */
function isModernCall(body: unknown): boolean {
  const meta = isObject(body) && body.method === "tools/call" && isObject(body.params) && body.params._meta;
  return isObject(meta) && PROTOCOL_VERSION_META_KEY in meta;
}

/** @param makeServer Is given the tool's name, if its server will answer one call of that tool and nothing else. */
export async function listen(
  makeServer: (only?: string | null) => McpServer,
  { port, host = "127.0.0.1", accessToken }: McpHttpOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  const name = host.includes(":") ? `[${host}]` : host;
  if (host.trim() === "" || accessToken?.trim() === "") throw new TypeError("The host or the access token is empty");
  if (accessToken === undefined && !localhostAllowedHostnames().includes(name.toLowerCase())) {
    throw new TypeError(
      `Anyone who can reach ${host} could call these agents with your credentials. Set accessToken (--access-token).`,
    );
  }
  // The SDK wants a new server for each request, and has checked these headers against the body.
  const modern = createMcpHandler(
    ({ requestInfo }) =>
      makeServer(requestInfo?.headers.get("mcp-method") === "tools/call" ? requestInfo.headers.get("mcp-name") : null),
    { legacy: "reject" },
  );
  const sessions = new LRUCache<string, Session>({
    max: MAX_SESSIONS,
    disposeAfter: (session, _, reason) => reason === "evict" && void session.close(),
  });

  /** Before 2026-07-28, a host's capabilities, its answers and its cancellations all belong to a session. */
  async function inSession(request: Request, parsedBody: unknown): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    const session = id === null ? await newSession() : sessions.get(id);
    return (
      session?.handleRequest(request, { parsedBody }) ?? refusal(404, "The session has ended. Initialize a new one.")
    );
  }

  async function newSession(): Promise<Session> {
    const session: Session = new Session({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, session),
    });
    session.onclose = () => void sessions.delete(session.sessionId ?? "");
    await makeServer().connect(session);
    return session;
  }

  /** The body is read here, because the SDK would copy and parse it once to route it and again to serve it. */
  async function answer(request: Request): Promise<Response> {
    const refused = refusalOf(request, accessToken);
    if (refused) return refused;
    let parsedBody: unknown;
    if (request.method === "POST") {
      const body = await bodyOf(request);
      if (body === undefined) return refusal(413, `The body is larger than ${WIRE_LIMITS.messageBytes} bytes`);
      parsedBody = jsonIn(body);
      if (parsedBody === undefined) return refusal(400, "The body is not JSON", { code: PARSE_ERROR });
      if (longNumericId(parsedBody, body))
        return refusal(400, "The id is too large a number. Send it as a string.", { code: INVALID_REQUEST });
    }
    if (!isModernCall(parsedBody) && (await isLegacyRequest(request, parsedBody)))
      return inSession(request, parsedBody);
    return modern.fetch(request, { parsedBody });
  }
  const server = createServer(getRequestListener(answer, { overrideGlobalObjects: false }));
  await once(server.listen(port, host), "listening");
  return {
    url: `http://${name}:${(server.address() as AddressInfo).port}${PATH}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      await Promise.all([modern.close(), ...[...sessions.values()].map((session) => session.close())]);
      server.closeAllConnections();
      await closed;
    },
  };
}
