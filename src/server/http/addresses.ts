import { type Binding, PROTOCOL_VERSION } from "../../protocol/operations.ts";
import type { AgentInterface } from "../../protocol/schema-card.ts";

/** A public address without its trailing slash. */
export function checkPublicUrl(url: string): string {
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.search || parsed.hash || parsed.username) {
    throw new TypeError(`The public url must look like https://agents.example.com/path, but is ${JSON.stringify(url)}`);
  }
  return parsed.href.replace(/\/+$/, "");
}

/** The addresses of an agent on a server at `base`. Among several agents, each has its `slug`, below `under`. */
export function interfacesAt(
  base: string,
  bindings: readonly Binding[],
  slug: string | undefined,
  under = "",
): AgentInterface[] {
  const { hostname, port, protocol, pathname } = new URL(base);
  const protocolVersion = PROTOCOL_VERSION;
  return bindings.flatMap((protocolBinding): AgentInterface[] => {
    if (protocolBinding !== "GRPC") return [{ url: agentUrl(base + under, slug), protocolBinding, protocolVersion }];
    // gRPC's paths are fixed, so it cannot be reached under a proxy's sub-path.
    if (pathname !== "/") return [];
    return [
      {
        url: `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`,
        protocolBinding,
        protocolVersion,
        tenant: slug,
      },
    ];
  });
}

export function agentUrl(base: string, slug: string | undefined): string {
  return slug === undefined ? base : `${base}/${encodeURIComponent(slug)}`;
}

/** A path as requests spell it, without its trailing slash. */
export function checkMountPath(path: string): string {
  if (!/^\/(?!\/)[^?#*]*$/.test(path)) throw new TypeError(`path must look like /a2a, but is ${JSON.stringify(path)}`);
  return new URL(path, "http://localhost").pathname.replace(/\/+$/, "");
}

/** What is left of `path` under `base`, if it lies there. */
export function below(base: string, path: string): string | undefined {
  return `${path}/`.startsWith(`${base}/`) ? path.slice(base.length) || "/" : undefined;
}
