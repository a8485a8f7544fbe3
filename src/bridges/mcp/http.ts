/** MCP over Streamable HTTP, for both revisions at one address. */
import { createHash, randomUUID, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  type McpServer,
  WebStandardStreamableHTTPServerTransport as Session,
} from "@modelcontextprotocol/server";
import { WIRE_LIMITS } from "../../protocol/limits.ts";

export interface McpHttpOptions {
  /** Port 0 picks a free one. */
  port: number;
  /** 127.0.0.1 by default. Beyond loopback, it needs an `accessToken`. */
  host?: string;
  /** What every request must carry as its bearer token. */
  accessToken?: string;
}

const PATH = "/mcp";
/** Hosts seldom end their sessions, so past this many the one unused for longest is ended. */
const SESSIONS = 1000;
const LIMIT = { maxRequestBodySize: WIRE_LIMITS.messageBytes };

function refusal(status: number, message: string, headers?: Record<string, string>): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code: -32000, message } }, { status, headers });
}

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

function refusalOf(request: Request, accessToken: string | undefined): Response | undefined {
  const { headers } = request;
  // This server has no pages of its own, so whatever a browser sends is foreign.
  if (headers.has("origin") || headers.has("sec-fetch-site")) return refusal(403, "Web pages may not call this server");
  if (new URL(request.url).pathname !== PATH) return refusal(404, `MCP is served at ${PATH}`);
  // A page whose name was rebound to this machine has no token. Where none is asked for, its Host gives it away.
  if (accessToken === undefined) return hostHeaderValidationResponse(request, localhostAllowedHostnames());
  const given = /^bearer +(.+)$/i.exec(headers.get("authorization") ?? "")?.[1] ?? "";
  if (timingSafeEqual(digest(given), digest(accessToken))) return undefined;
  return refusal(401, "The bearer token is missing or wrong", { "www-authenticate": "Bearer" });
}

export async function listen(
  makeServer: () => McpServer,
  { port, host = "127.0.0.1", accessToken }: McpHttpOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  const name = host.includes(":") ? `[${host}]` : host;
  if (host.trim() === "" || accessToken?.trim() === "") throw new TypeError("The host or the access token is empty");
  if (accessToken === undefined && !localhostAllowedHostnames().includes(name.toLowerCase())) {
    throw new TypeError(
      `Anyone who can reach ${host} could call these agents with your credentials. Set accessToken (--access-token).`,
    );
  }
  const modern = createMcpHandler(makeServer, { legacy: "reject", ...LIMIT });
  const sessions = new Map<string, Session>();

  /** Before 2026-07-28, a host's capabilities, its answers and its cancellations all belong to a session. */
  async function inSession(request: Request): Promise<Response> {
    const id = request.headers.get("mcp-session-id");
    if (id !== null) {
      const known = sessions.get(id);
      if (!known) return refusal(404, "The session has ended. Initialize a new one.");
      sessions.delete(id);
      sessions.set(id, known);
      return known.handleRequest(request);
    }
    const session: Session = new Session({
      ...LIMIT,
      sessionIdGenerator: randomUUID,
      async onsessioninitialized(made) {
        if (sessions.set(made, session).size > SESSIONS) await sessions.values().next().value?.close();
      },
    });
    session.onclose = () => void sessions.delete(session.sessionId ?? "");
    await makeServer().connect(session);
    return session.handleRequest(request);
  }

  const answer = async (request: Request): Promise<Response> =>
    refusalOf(request, accessToken) ??
    ((await isLegacyRequest(request, undefined, LIMIT)) ? inSession(request) : modern.fetch(request));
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
