/** What keeps a web page from driving a server that its visitor's browser can reach. No runtime is assumed. */
import type { InboundCall } from "../../bindings/endpoint.ts";
import type { HttpRequest, HttpResponse } from "../../bindings/http/server.ts";
import { restError } from "../../bindings/rest/server.ts";
import { A2AError } from "../../protocol/errors.ts";

export interface BrowserRules {
  /** Whether a name, in lower case and without a port, is this server's. Without it, `Host` is not checked. */
  readonly isOwnName?: (hostname: string) => boolean;
  /** The public address. Pages from its origin are the server's own. */
  readonly url?: string;
  /** Other origins whose pages may call. */
  readonly cors: readonly string[];
}

export type Route = (request: HttpRequest, path: string) => HttpResponse | Promise<HttpResponse>;

const HOST = /^([\w.-]+?|\[[\da-f:.]+\])\.?(?::\d{1,5})?$/;

/** The name in a `Host` header. */
export function hostnameOf(host: string): string | undefined {
  return HOST.exec(host.toLowerCase())?.[1];
}

export function checkOrigin(origin: string): string {
  const url = URL.parse(origin);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !origin.includes("*"))
    return url.origin;
  throw new TypeError(`cors takes origins such as https://app.example.com, but has ${JSON.stringify(origin)}`);
}

/** Puts the checks of `Host` and `Origin`, and CORS, before `route`. */
export function withBrowserChecks({ isOwnName, url, cors }: BrowserRules, route: Route): Route {
  const ownOrigin = url && new URL(url).origin;
  let lastOwnHost: string | undefined;

  function refusal(request: InboundCall, origin: string | undefined): string | undefined {
    const host = request.header("host");
    // A page whose name now resolves to this machine counts as our own origin. Only its Host gives it away.
    if (isOwnName && host !== undefined && host !== lastOwnHost) {
      const name = hostnameOf(host);
      if (name === undefined || !isOwnName(name))
        return `This server does not answer to the host ${quoted(host)}. If that is its address, as behind a proxy, set url (--url), or add the name to hostnames (--hostname).`;
      lastOwnHost = host;
    }
    if (origin === undefined) {
      // An image or a script is loaded with no Origin.
      const isEmbedded =
        request.header("sec-fetch-site")?.endsWith("-site") && request.header("sec-fetch-dest") !== "document";
      return isEmbedded ? "A page from another site may not load this address." : undefined;
    }
    const isSameOrigin = origin === ownOrigin || (host && URL.parse(origin)?.host === host);
    if (isSameOrigin || cors.includes(origin)) return undefined;
    return `Pages from ${quoted(origin)} may not call this server. To let them, add that origin to cors (--cors).`;
  }

  async function withCors(request: HttpRequest, path: string, origin: string | undefined): Promise<HttpResponse> {
    const isListed = origin !== undefined && cors.includes(origin);
    const response = isListed && request.method === "OPTIONS" ? preflight(request) : await route(request, path);
    const { vary } = response.headers;
    // Even a caller with no Origin is told that the answer varies, or a cache would give its card to a page.
    const headers = {
      ...response.headers,
      vary: vary ? `${vary}, origin` : "origin",
      ...(isListed && corsHeaders(origin)),
    };
    return { ...response, headers };
  }

  return (request, path) => {
    const origin = request.header("origin");
    const reason = refusal(request, origin);
    if (reason !== undefined) return restError(new A2AError("PERMISSION_DENIED", reason));
    return cors.length === 0 ? route(request, path) : withCors(request, path, origin);
  };
}

function quoted(header: string): string {
  return JSON.stringify(header.slice(0, 100));
}

function corsHeaders(origin: string): Record<string, string> {
  return {
    "access-control-allow-origin": origin,
    "access-control-allow-credentials": "true",
    "access-control-expose-headers": "a2a-extensions, x-a2a-extensions, etag, retry-after, www-authenticate",
  };
}

/** Any header is allowed, since an API key's is the agent's to name. */
function preflight(request: InboundCall): HttpResponse {
  const headers = {
    "access-control-allow-methods": "GET, POST, DELETE",
    "access-control-allow-headers": request.header("access-control-request-headers") ?? "",
    "access-control-allow-private-network": "true",
    "access-control-max-age": "600",
  };
  return { status: 204, headers, body: "" };
}
