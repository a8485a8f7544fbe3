/** Which address a user or a card means, and where credentials may go. */
import { A2AError } from "../protocol/errors.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";

const SCHEME = /^[a-z][a-z\d+.-]*:\/\/\/?/i;

function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|.+\.localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

function isUnspecified({ hostname }: URL): boolean {
  return hostname === "0.0.0.0" || hostname === "[::]";
}

export function portOf({ port, protocol }: URL): string {
  return port || (protocol === "https:" ? "443" : "80");
}

/** `text` as an http or https URL, if it is one. */
export function httpUrl(text: string, base?: string | URL): URL | undefined {
  const url = URL.canParse(text, base?.toString()) ? new URL(text, base) : undefined;
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : undefined;
}

/** The URL that a user means. A bare host is https, unless it is this machine. In a page, a path is the page's own. */
export function namedUrl(given: string | URL): URL {
  const text = String(given).trim();
  let url: URL | undefined;
  if (SCHEME.test(text) || /^[./]/.test(text)) {
    url = httpUrl(text, (globalThis as { location?: { href: string } }).location?.href);
  } else {
    url = httpUrl(`http://${text}`);
    if (url && !isLoopback(url) && !isUnspecified(url)) url = httpUrl(`https://${text}`);
  }
  if (url === undefined) {
    throw new TypeError(`${JSON.stringify(text)} is not an agent's address. Give a host, or an http or https URL.`);
  }
  if (url.username || url.password) {
    throw new TypeError("An agent's address must not hold a user or a password. Pass `token` or `headers`.");
  }
  return url;
}

/** gRPC addresses are `host:port` or a URL. As a URL, https stands for TLS. */
function advertised({ url, protocolBinding }: AgentInterface, cardUrl: URL): URL | undefined {
  if (protocolBinding.toUpperCase() !== "GRPC") return url ? httpUrl(url, cardUrl) : undefined;
  const tls = /^(https|grpcs):/i.test(url) || cardUrl.protocol === "https:";
  return httpUrl(`${tls ? "https" : "http"}://${url.replace(SCHEME, "")}`);
}

/**
 * Where an interface is reached. An agent in a container advertises the address that it listens on, `0.0.0.0` or
 * `localhost`, which from outside means the place that its card came from.
 */
export function addressOf(entry: AgentInterface, card: AgentCard, cardUrl: URL): URL {
  const url = advertised(entry, cardUrl);
  if (url === undefined) {
    throw new A2AError("INVALID_AGENT_RESPONSE", `The card's address ${JSON.stringify(entry.url)} is not usable`);
  }
  const isOwnView = isUnspecified(url) || (isLoopback(url) && (!isLoopback(cardUrl) || url.port === cardUrl.port));
  if (!isOwnView) return url;
  const sharesHttpPort = card.supportedInterfaces.some(
    (other) => other.protocolBinding.toUpperCase() !== "GRPC" && advertised(other, cardUrl)?.port === url.port,
  );
  if (sharesHttpPort) return new URL(cardUrl.origin + url.pathname + url.search);
  url.hostname = cardUrl.hostname;
  return url;
}

/** Credentials go to the origin that the user named, or to a `host` or `host:port` that the user allowed. */
export function mayHaveCredentials(target: URL, named: URL, allowHosts: readonly string[]): boolean {
  if (target.origin === named.origin) return true;
  const isUpgrade = target.protocol === "https:" && target.host === named.host;
  const spellings = [target.hostname, `${target.hostname}:${portOf(target)}`, target.origin];
  return isUpgrade || allowHosts.some((host) => spellings.includes(host.trim().toLowerCase().replace(/\/$/, "")));
}
