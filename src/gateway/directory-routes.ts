/** The routes of a directory: who is let in, and the form of answers and errors. */
import { readJsonBody } from "../bindings/http/json-body.ts";
import { errorHeaders, type HttpRequest, type HttpResponse } from "../bindings/http/server.ts";
import { A2AError, ERRORS } from "../protocol/errors.ts";
import type { AgentInterface } from "../protocol/schema-card.ts";
import { authenticate, type Identity } from "../security/authenticate.ts";
import { scopeRefusal } from "../security/policy.ts";
import { expose } from "../server/guards/guards.ts";
import { callerKey } from "../server/guards/owners.ts";
import { below } from "../server/http/addresses.ts";
import { catalogIdentifier, summaryOf } from "../server/http/catalog.ts";
import { CARD_PATH } from "../server/http/routes.ts";
import { digest } from "../system/ids.ts";
import { addressHider, rewriteCard } from "./card.ts";
import type { GatewayContext } from "./context.ts";
import { AGENTS_PATH, type DirectoryRequest, type DirectoryRoute } from "./directory.ts";
import { cardsAt } from "./mounts.ts";

const BODY_BYTES = 64 * 1024;
/** Stands for the directory in rates and in the audit trail. No slug looks like it. */
const REGISTRY = "(registry)";
const ERROR_CODES: Readonly<Record<number, string>> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RATE_LIMIT_EXCEEDED",
  500: "INTERNAL_ERROR",
  503: "UNAVAILABLE",
};

/** Answers a request, or gives `undefined` if the directory has no route for it. */
export function routeToDirectory(
  gateway: GatewayContext,
  request: HttpRequest,
  wholePath: string,
): Promise<HttpResponse> | undefined {
  const path = wholePath.replace(/(.)\/$/, "$1");
  const method = request.method === "HEAD" ? "GET" : request.method;
  for (const route of gateway.directory.routes ?? []) {
    const rest = route.method === method ? matchPath(route.path, path) : undefined;
    if (rest !== undefined) return respond(gateway, route, request, rest);
  }
  return undefined;
}

/** What a final `/*` stands for, which is not empty. It is `""` for a pattern without one, and `undefined` for no match. */
function matchPath(pattern: string, path: string): string | undefined {
  if (!pattern.endsWith("/*")) return pattern === path ? "" : undefined;
  return below(pattern.slice(0, -2), path)?.slice(1) || undefined;
}

async function respond(
  gateway: GatewayContext,
  route: DirectoryRoute,
  request: HttpRequest,
  rest: string,
): Promise<HttpResponse> {
  try {
    const body = JSON.stringify(await handle(gateway, route, request, rest));
    // An answer depends on who asked, so no cache may keep it.
    const headers = { "content-type": "application/json", "cache-control": "no-store" };
    return { status: route.status ?? 200, headers, body };
  } catch (thrown) {
    const error = expose(thrown, gateway.logger);
    const status = ERRORS[error.code].http;
    const message = status === 401 ? "This hub needs valid credentials" : error.message;
    const body = JSON.stringify({ errorCode: ERROR_CODES[status] ?? "INVALID_ARGUMENT", message });
    return { status, headers: errorHeaders(error, "application/json"), body };
  }
}

/** Lets the sender in, before any body is read, and runs the route. */
async function handle(
  gateway: GatewayContext,
  route: DirectoryRoute,
  request: HttpRequest,
  rest: string,
): Promise<object> {
  if (route.access === "anyone") return route.handle();
  const { admission } = gateway;
  const policy = route.access === "publishers" ? gateway.publishers : gateway.policy;
  const identity =
    policy &&
    (await admission.authenticate(request, { agent: REGISTRY, schemes: policy.schemes }, () =>
      authenticate(policy, request),
    ));
  try {
    const key = callerKey(identity);
    admission.countCall(request, REGISTRY, key);
    const refusal = policy && scopeRefusal(policy, identity?.caller);
    if (refusal) throw refusal;
    const given = directoryRequest(gateway, request, identity, rest);
    if (route.access === "callers") return await route.handle(given);
    if (!identity)
      throw new A2AError("PERMISSION_DENIED", "This hub takes no registrations. Its operator can set publishers.");
    return await route.handle(given, { key, id: identity.secret ? `#${digest(key)}` : identity.caller.id });
  } catch (error) {
    admission.audit.failed({ agent: REGISTRY, identity, address: admission.addressOf(request) }, error);
    throw error;
  }
}

function directoryRequest(
  gateway: GatewayContext,
  request: HttpRequest,
  identity: Identity | undefined,
  rest: string,
): DirectoryRequest {
  const home = gateway.base();
  const base = gateway.base(request);
  return {
    caller: identity?.caller,
    rest,
    query: request.query ?? new URLSearchParams(),
    base,
    home,
    // A card's signature covers its numbers as doubles.
    json: () => readJsonBody(request, { ...gateway.config.limits, messageBytes: BODY_BYTES }, JSON.parse),
    entryOf: (slug, card) => ({
      ...summaryOf(card, catalogIdentifier(home, slug)),
      url: `${base}${AGENTS_PATH}/${slug}${CARD_PATH}`,
    }),
    servedCard(agent, card) {
      const hide = addressHider(gateway, agent);
      const describe = (interfaces: AgentInterface[]) => rewriteCard(gateway, card, interfaces, hide);
      return cardsAt(gateway, agent.slug, describe).servedCard(request, describe);
    },
  };
}
