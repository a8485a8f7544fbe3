/** What a URL says about its host, without a look-up. */
import { parseUrl } from "../../protocol/url.ts";

export type Destination = Pick<URL, "hostname" | "port" | "protocol">;

export const unbracketed = (hostname: string): string => hostname.replace(/^\[|\]$/g, "");

/** `text` as an http or https URL, if it is one. */
export function httpUrl(text: string, base?: string | URL): URL | undefined {
  const url = parseUrl(text, base);
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : undefined;
}

/** `text` as a NATS URL, if it is one. `URL` gives those no origin, and does not bring their hosts to one form. */
export function brokerUrl(text: string): URL | undefined {
  const url = /^(nats|tls):\/\/[^/]/i.test(text) ? parseUrl(text) : undefined;
  const host = url && httpUrl(`http://${url.hostname}`)?.hostname;
  if (!host) return undefined;
  url.host = `${host}:${url.port || 4222}`;
  return Object.defineProperty(url, "origin", { value: `${url.protocol}//${url.host}` });
}

export const isBroker = ({ protocol }: Destination): boolean => /^(nats|tls):/.test(protocol);

export function portOf({ port, protocol }: Destination): string {
  return port || (protocol === "https:" ? "443" : "80");
}

type HasHostname = Pick<Destination, "hostname">;

/** `URL` has brought every spelling of an address to one form. */
export function isLoopback({ hostname }: HasHostname): boolean {
  return /^((.+\.)?localhost\.?|127(\.\d+){3}|\[::(1|ffff:7f\w\w:\w+)\])$/.test(hostname);
}

export function isUnspecified({ hostname }: HasHostname): boolean {
  return hostname === "0.0.0.0" || hostname === "[::]";
}

export function isThisMachine(host: HasHostname): boolean {
  return isLoopback(host) || isUnspecified(host);
}

/** An address that keys may be read from. Whoever could change them on their way could sign as anyone. */
export function secureUrl(given: unknown, what: string, advice = ""): URL {
  const url = httpUrl(String(given));
  // Some resolvers ask the network about a name under `localhost`.
  if (url && (url.protocol === "https:" || (isLoopback(url) && !url.hostname.includes(".localhost")))) return url;
  throw new TypeError(`${what} must be an https URL, or http on loopback, but is ${JSON.stringify(given)}${advice}`);
}
