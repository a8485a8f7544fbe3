/** Brokers and the names on them. Nothing here loads the NATS client. */
import { A2AError } from "../../protocol/errors.ts";
import { brokerUrl, isThisMachine } from "../network/urls.ts";

export const NATS_BINDING = "urn:holdfast:nats";
export const DISCOVERY_SUBJECT = "a2a.discover";
export const INBOXES = "_INBOX.a2a";
/** In milliseconds. Each side of a call sends a frame this often, and each connection pings its broker. */
export const HEARTBEAT_INTERVAL = 3000;
/** Silence is counted in heartbeats and not in time, so that a pause of this process does not pass for the peer's. */
export const MISSED_HEARTBEATS = 4;

/** A broker, and how to sign in to it. The credentials go to no other. */
export interface BrokerOptions {
  /** `nats://host:4222` or `tls://host:4222`. It may hold `user:password@` or `token@`. */
  url?: string;
  user?: string;
  password?: string;
  token?: string;
  /** The contents of a `.creds` file. */
  creds?: string | Uint8Array;
  /** For `tls://`: the contents of PEM files. */
  tls?: { ca?: string | Uint8Array; cert?: string | Uint8Array; key?: string | Uint8Array };
  /** Answers arrive under `_INBOX.a2a.<inbox>`, for the broker's permissions to name. `user` by default. */
  inbox?: string;
}

export interface Broker extends Omit<BrokerOptions, "url"> {
  /** Without credentials. */
  readonly url: URL;
}

export const namesBroker = (source: unknown): boolean =>
  (typeof source === "string" || source instanceof URL) && /^\s*(nats|tls):/i.test(String(source));

/** Takes the credentials out of the address. No error repeats it. */
export function brokerOf(given: string | BrokerOptions, usual = ""): Broker {
  const { url: text = usual, ...options } = typeof given === "string" ? { url: given } : given;
  const url = brokerUrl(text.trim());
  // An unescaped `/`, `?` or `#` in a password would leave the rest of it in the address.
  if (!url || /[@?#]/.test(url.pathname + url.search + url.hash) || !isPercentEncoded(text))
    throw new TypeError(
      "A broker's address must look like nats://host:4222 or tls://user:password@host, with the password percent-encoded",
    );
  if (options.tls && url.protocol !== "tls:") throw new TypeError("nats.tls needs an address that begins with tls://");
  const [user, password] = [url.username, url.password].map(decodeURIComponent);
  url.username = url.password = "";
  return { ...(password ? { user, password } : user && { token: user }), ...options, url };
}

/**
 * Refuses to send credentials unencrypted to another machine, unless `allowHosts` has the origin. A broker's offer of
 * TLS does not count, since an attacker on the network can remove it.
 */
export function checkSignIn({ url, user, password, token, creds }: Broker, allowHosts: readonly string[] = []): void {
  if (!(user || password || token || creds) || url.protocol === "tls:" || isThisMachine(url)) return;
  if (allowHosts.some((entry) => brokerUrl(entry.trim())?.origin === url.origin)) return;
  throw new A2AError(
    "PERMISSION_DENIED",
    `${url.origin} is not encrypted, so the broker's credentials were not sent. ` +
      `Use tls:// or, if you trust the network, allow "${url.origin}" (allowHosts).`,
  );
}

/** Moves the credentials in an agent's address to `nats`. Any other source is given back. */
export function withBroker<S, O extends { nats?: string | BrokerOptions }>(source: S, options: O): [S | string, O] {
  if (!namesBroker(source)) return [source, options];
  const { url, ...credentials } = brokerOf(String(source));
  if (Object.keys(credentials).length === 0) return [url.href, options];
  const more = typeof options.nats === "object" && options.nats.url === undefined ? options.nats : {};
  return [url.href, { ...options, nats: { ...credentials, ...more } }];
}

/** Any text as one token of a subject, which is also one segment of a path. */
export function tokenOf(text: string): string {
  return encodeURIComponent(text).replace(/[^\w%-]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** The agent's name in a path, as a token, and the rest of that path. */
export function splitPath(path: string): { name: string; rest: string } {
  const [, segment = "", rest = ""] = /^\/?([^/?]*)(.*)$/s.exec(path) ?? [];
  // A longer subject would pass the broker's limit on a line, for which it drops the connection.
  if (segment.length > 1000) throw new TypeError("That name is too long for an agent on a broker");
  return { name: tokenOf(decodeURIComponent(segment)), rest: rest.startsWith("/") ? rest : `/${rest}` };
}

export const subjectOf = (name: string): string => `a2a.agents.${name}`;

/** The only subjects that either side publishes to when the other names them. */
export const isInbox = (subject = ""): boolean => /^_INBOX\.a2a(\.[\w%-]{1,200}){1,4}$/.test(subject);

function isPercentEncoded(text: string): boolean {
  try {
    return decodeURIComponent(text).isWellFormed();
  } catch {
    return false;
  }
}
