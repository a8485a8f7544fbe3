/** Which address a user or a card means, and where credentials may go. */
import {
  brokerUrl,
  httpUrl,
  isBroker,
  isLoopback,
  isThisMachine,
  isUnspecified,
  portOf,
} from "../../bindings/network/urls.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { AgentCard, AgentInterface } from "../../protocol/schema-card.ts";
import { namedUrl, SCHEME } from "./named-url.ts";

export { httpUrl, namedUrl };

/**
 * Whether `source` is a file's path or URL. Only the form decides, so a file that happens to be called `localhost`
 * cannot stand in for that host.
 */
export function namesFile(source: string): boolean {
  const text = source.trim();
  if (/^localhost\//i.test(text)) return false;
  return /^(file:|[./\\]|[a-z]:\\)|^[^./\\:]+[/\\].*\.json$|^[^/\\:]+\.json$/i.test(text);
}

/** A broker's address may hold its credentials. Any other text is given back. */
export function withoutUser(address: string): string {
  return address.replace(/^(\s*(?:nats|tls):\/\/).*@/is, "$1");
}

/** gRPC addresses are `host:port` or a URL. As a URL, https stands for TLS. */
function advertised({ url, protocolBinding }: AgentInterface, cardUrl: URL): URL | undefined {
  // A broker has many names, and the one by which the card came is known to work.
  if (/:nats$/i.test(protocolBinding))
    return brokerUrl(isBroker(cardUrl) ? url.replace(/^\w+:\/\/[^/]*/, cardUrl.origin) : url);
  if (protocolBinding.toUpperCase() !== "GRPC") {
    const stated = url ? httpUrl(url, cardUrl) : undefined;
    // A server behind a proxy that ends TLS often says http of the very place that its card came from.
    if (stated?.host === cardUrl.host && cardUrl.protocol === "https:") stated.protocol = "https:";
    return stated;
  }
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
  const isListenAddress =
    isUnspecified(url) || (isLoopback(url) && (!isLoopback(cardUrl) || url.port === cardUrl.port));
  if (!isListenAddress || isBroker(url)) return url;
  const sharesHttpPort = card.supportedInterfaces.some(
    (other) => other.protocolBinding.toUpperCase() !== "GRPC" && advertised(other, cardUrl)?.port === url.port,
  );
  if (sharesHttpPort) return new URL(cardUrl.origin + url.pathname + url.search);
  url.hostname = cardUrl.hostname;
  return url;
}

/** What the user's own words say about where a client may go. */
export interface Destinations {
  readonly named: URL;
  /** The hosts that may be reached at any address. */
  readonly reachable: readonly string[];
  /** Whether `allowHosts` names it. */
  isAllowed(target: URL): boolean;
  /** Credentials go to the origin that the user named, or to a host that the user allowed. */
  mayHaveCredentials(target: URL): boolean;
  /** Throws if a secret sent there could be read on the way, unless `allowHosts` has its `http://` origin. */
  checkEncrypted(target: URL): void;
  /** Throws unless credentials may go there. */
  checkCredentials(target: URL): void;
}

interface DestinationOptions {
  readonly trust?: { readonly keyUrls?: readonly string[] };
  readonly allowHosts?: readonly string[];
  readonly oauth?: { readonly issuer?: string; readonly tokenUrl?: string };
}

export function destinationsOf(
  given: string | URL,
  { allowHosts = [], oauth, trust }: DestinationOptions,
): Destinations {
  const named = namedUrl(given);
  const allowed = allowHosts
    .map((host) => host.trim().toLowerCase().replace(/\/$/, ""))
    .map((host) => (SCHEME.test(host) && (brokerUrl(host) ?? httpUrl(host))?.origin) || host);
  const hostPort = (url: URL): string => `${url.hostname}:${portOf(url)}`;
  const providers = [oauth?.issuer, oauth?.tokenUrl, ...(trust?.keyUrls ?? [])].flatMap((text) =>
    text ? hostPort(namedUrl(text)) : [],
  );
  const hosts = allowed.map((entry) => (SCHEME.test(entry) ? hostPort(namedUrl(entry)) : entry));
  const destinations: Destinations = {
    named,
    reachable: [...hosts, ...providers],
    isAllowed: (target) => [target.hostname, hostPort(target), target.origin].some((entry) => allowed.includes(entry)),
    mayHaveCredentials: (target) =>
      target.origin === named.origin ||
      (target.protocol === "https:" && target.host === named.host) ||
      destinations.isAllowed(target),
    checkEncrypted(target) {
      if (/^(https|tls):/.test(target.protocol) || isThisMachine(target) || allowed.includes(target.origin)) return;
      throw new A2AError(
        "PERMISSION_DENIED",
        `${target.origin} is not encrypted, so your credentials were not sent. ` +
          `Use ${isBroker(target) ? "tls://" : "https"} or, if you trust the network, allow "${target.origin}" (allowHosts).`,
      );
    },
    checkCredentials(target) {
      destinations.checkEncrypted(target);
      if (destinations.mayHaveCredentials(target)) return;
      throw new A2AError(
        "PERMISSION_DENIED",
        `The card of ${named.origin} directs calls to ${target.origin}, so your credentials were not sent. ` +
          `If you trust it with them, allow the host "${hostPort(target)}" (allowHosts).`,
      );
    },
  };
  return destinations;
}
