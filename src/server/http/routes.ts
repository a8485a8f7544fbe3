/** What an agent serves over HTTP, under its own address. */
import { namesCurrentVersion } from "../../bindings/endpoint.ts";
import type { HttpRequest, HttpResponse } from "../../bindings/http/server.ts";
import { serveJsonRpc } from "../../bindings/jsonrpc/server.ts";
import { restError, restRoute, serveRest } from "../../bindings/rest/server.ts";
import { CALLBACK_PATH } from "../../engine/verbs/waits.ts";
import { decode } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import { parseJson } from "../../protocol/json-numbers.ts";
import type { Binding } from "../../protocol/operations.ts";
import { Part } from "../../protocol/schema.ts";
import type { Json } from "../../protocol/shape.ts";
import type { Key } from "../../security/signatures/keys.ts";
import { WEBHOOK_KEYS_PATH } from "../../security/signatures/webhook-token.ts";
import { digest } from "../../system/ids.ts";
import { CARD_KEYS_PATH } from "../cards.ts";
import type { Mount } from "../mount.ts";

export const CARD_PATH = "/.well-known/agent-card.json";
const CARD_PATH_02 = "/.well-known/agent.json";
const CALLBACK_BYTES = 1024 * 1024;

export function notFound(message: string): HttpResponse {
  return restError(new A2AError("METHOD_NOT_FOUND", message));
}

/** Whether `routeAgent` has something at this path. A preflight counts as the request that it announces. */
export function isAgentRoute(bindings: readonly Binding[], request: HttpRequest, path: string): boolean {
  const announced = request.method === "OPTIONS" ? request.header("access-control-request-method") : undefined;
  const method = announced ?? request.method;
  if (path === "/") return method === "POST" && bindings.includes("JSONRPC");
  if ([CARD_PATH, CARD_PATH_02, CARD_KEYS_PATH, WEBHOOK_KEYS_PATH].includes(path))
    return method === "GET" || method === "HEAD";
  if (path.startsWith(CALLBACK_PATH)) return method === "POST";
  const route = bindings.includes("HTTP+JSON") ? restRoute(request, path) : undefined;
  if (!route?.operations.has(method)) return false;
  // Any first segment reads as a tenant, and an application's `/api/tasks` is not ours unless the caller speaks A2A.
  // Nor is its `/tasks`, where a call without a version could only be refused.
  const mayBeTheirs = route.fields.tenant !== undefined || /^\/tasks(\/[^:]*)?$/.test(path);
  return !mayBeTheirs || namesVersion(request);
}

function namesVersion(request: HttpRequest): boolean {
  const announced = request.header("access-control-request-headers") ?? "";
  return (
    request.header("a2a-version") !== undefined || request.query?.has("A2A-Version") || /a2a-version/i.test(announced)
  );
}

export function isCardRoute({ method }: HttpRequest, path: string): boolean {
  return (method === "GET" || method === "HEAD") && (path === CARD_PATH || path === CARD_PATH_02);
}

export function routeAgent(
  mount: Mount,
  bindings: readonly Binding[],
  request: HttpRequest,
  path: string,
): HttpResponse | Promise<HttpResponse> {
  const { method } = request;
  if (path === "/" && method === "POST" && bindings.includes("JSONRPC")) return serveJsonRpc(request, mount.endpoint);
  if (method === "GET" || method === "HEAD") {
    if (path === CARD_PATH || (path === CARD_PATH_02 && mount.versions.includes("0.3")))
      return serveCard(mount, request);
    if (path === CARD_KEYS_PATH) return serveKeys(mount, mount.cardKeys());
    if (path === WEBHOOK_KEYS_PATH) return serveKeys(mount, mount.webhookKeys());
  }
  if (path.startsWith(CALLBACK_PATH) && method === "POST" && mount.signals)
    return serveCallback(mount, request, path.slice(CALLBACK_PATH.length));
  if (path !== "/" && bindings.includes("HTTP+JSON")) return serveRest(request, path, mount.endpoint);
  return notFound(`This is an A2A agent. Its card, at ${CARD_PATH}, says how to call it.`);
}

async function serveKeys({ endpoint }: Mount, keys: Promise<Key[]>): Promise<HttpResponse> {
  const headers = { "content-type": "application/jwk-set+json", "cache-control": "public, max-age=60" };
  try {
    return { status: 200, headers, body: JSON.stringify({ keys: await keys }) };
  } catch (error) {
    return restError(endpoint.expose(error));
  }
}

async function serveCard(mount: Mount, request: HttpRequest): Promise<HttpResponse> {
  const mayBeOld = mount.versions.includes("0.3") && !namesCurrentVersion(request);
  const body = JSON.stringify(await (mayBeOld ? mount.servedCard03(request) : mount.servedCard(request)));
  const headers = { "cache-control": "public, max-age=300", etag: `"${digest(body)}"`, vary: "a2a-version" };
  if (request.header("if-none-match")?.includes(headers.etag)) return { status: 304, headers, body: "" };
  // Replicas start at different times, so only the ETag decides whether a copy is current.
  const about = { "content-type": "application/json", "last-modified": mount.since.toUTCString() };
  return { status: 200, headers: { ...headers, ...about }, body };
}

/** The token in the path is the whole of a callback's authority. */
async function serveCallback({ signals, endpoint }: Mount, request: HttpRequest, path: string): Promise<HttpResponse> {
  const [taskId = "", token = ""] = path.split("/");
  try {
    const text = await request.text(Math.min(CALLBACK_BYTES, endpoint.limits.messageBytes));
    const isJson = /[/+]json\s*(;|$)/i.test(request.header("content-type") ?? "");
    let value: Json | undefined;
    if (text !== "") value = isJson ? decode(Part, { data: declaredJson(text) }, endpoint.limits).data : text;
    await signals?.callback(taskId, token, value);
    return { status: 200, headers: { "content-type": "application/json" }, body: "{}" };
  } catch (error) {
    return restError(endpoint.expose(error));
  }
}

function declaredJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    throw new A2AError("JSON_PARSE", "The body is declared as JSON, but is not");
  }
}
