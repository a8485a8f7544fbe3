/**
 * What a proxy says of the request that it got. Any caller can write these headers too, so they shape only the answer to
 * that request, and can turn http into https but never the reverse.
 */
import type { InboundCall } from "../../bindings/endpoint.ts";
import type { HttpResponse } from "../../bindings/http/server.ts";
import type { Route } from "./browsers.ts";

/** Other ways to say that TLS was ended. */
const HTTPS_FLAGS = { "x-forwarded-ssl": "on", "cloudfront-forwarded-proto": "https" };
const HEADERS = ["forwarded", "x-forwarded-proto", "x-forwarded-host", ...Object.keys(HTTPS_FLAGS)];

/** One parameter from each proxy on the way, the outermost first: by RFC 7239, and then by its `X-Forwarded-` header. */
function reported(inbound: InboundCall, parameter: "proto" | "host"): string[] {
  const pairs = inbound.header("forwarded")?.toLowerCase().split(/[,;]/) ?? [];
  const standard = pairs.map((pair) => pair.split("=")).filter(([name]) => name?.trim() === parameter);
  const usual = inbound.header(`x-forwarded-${parameter}`)?.toLowerCase().split(",") ?? [];
  return [...standard.map(([, value = ""]) => value), ...usual].map((value) => value.replaceAll('"', "").trim());
}

/** Whether a proxy or a tunnel has passed the call on. */
export function isForwarded(inbound: InboundCall): boolean {
  return [...HEADERS, "x-forwarded-for"].some((name) => inbound.header(name) !== undefined);
}

/** Whether a proxy says that it ended TLS. */
export function isForwardedHttps(inbound: InboundCall): boolean {
  const isFlagged = Object.entries(HTTPS_FLAGS).some(([name, value]) => inbound.header(name)?.toLowerCase() === value);
  return isFlagged || reported(inbound, "proto").includes("https");
}

/** The `Host` that a proxy says it was asked for. */
export function forwardedHost(inbound: InboundCall): string | undefined {
  return reported(inbound, "host")[0];
}

/** The same call, with no say in an address but for its scheme. */
export function withSchemeOnly(inbound: InboundCall): InboundCall {
  const proto = isForwardedHttps(inbound) ? "https" : undefined;
  return Object.create(inbound, {
    header: { value: (name: string) => (name === "x-forwarded-proto" ? proto : undefined) },
  });
}

/** For a server that takes its address from each request: keeps a cache from giving one caller's address to another. */
export function cachedByAddress(route: Route): Route {
  return (request, path) => {
    const response = route(request, path);
    if (request.method !== "GET" && request.method !== "HEAD") return response;
    return Promise.resolve(response).then((answer) => withVary(answer, request));
  };
}

function withVary(response: HttpResponse, request: InboundCall): HttpResponse {
  const { vary, "cache-control": control } = response.headers;
  if (control === undefined || control.includes("no-store")) return response;
  // Many caches ignore Vary, and a proxy's own cache does not see the headers that the proxy adds.
  const headers = {
    ...response.headers,
    vary: [...(vary ? [vary] : []), ...HEADERS].join(", "),
    "cache-control": isForwarded(request) ? control.replace("public", "private") : control,
  };
  return { ...response, headers };
}
