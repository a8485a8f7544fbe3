import type { BrokerOptions, NATS_BINDING } from "../bindings/nats/broker.ts";
import { WIRE_LIMITS, type WireLimits } from "../protocol/limits.ts";
import type { Binding, Version } from "../protocol/operations.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import type { CredentialOptions } from "./auth/credentials.ts";
import type { BreakerPolicy } from "./calls/breaker.ts";
import type { HeaderOptions } from "./calls/headers.ts";
import type { Interceptor } from "./calls/interceptors.ts";
import { RETRY_OPTIONS, type RetryOptions } from "./calls/options.ts";
import type { TrustPolicy } from "./discovery/trust.ts";
import type { RequestListener } from "./wire/listener.ts";

/** How to find, trust, sign in to and call one agent. */
export interface ConnectOptions extends Omit<HeaderOptions, "token">, CredentialOptions, RetryOptions {
  /** The card's first usable one when left out. */
  binding?: Binding | typeof NATS_BINDING;
  /** On Node: a NATS broker and its credentials. Without a `url`, they are for the broker in the agent's address. */
  nats?: string | BrokerOptions;
  /** The only version of A2A to speak. When left out, the newest that the card offers. `"0.3"` includes 0.2. */
  version?: Version;
  /**
   * Hosts (`host` or `host:port`) that may be sent credentials, and be reached at a private address. An origin with
   * `http://` may be sent them unencrypted. A range such as `10.0.0.0/8` may only be reached.
   */
  allowHosts?: readonly string[];
  /** On Node: with `true`, the address came from a stranger, so it may be private only if `allowHosts` says so. */
  untrustedAddress?: boolean;
  /** With `true`, the card's address is sent `token` only after it has answered with a Bearer challenge. */
  cardMustAsk?: boolean;
  /** Which hosts may be talked to, and whose signature a card needs. */
  trust?: TrustPolicy;
  /** Gives up connecting. Each later call takes a signal of its own. */
  signal?: AbortSignal;
  /** Bounds on what is read from the agent. `messageBytes` is 256 MiB when left out. */
  limits?: Partial<WireLimits>;
  /** Makes every HTTP request, in place of the built-in client. */
  fetch?: typeof globalThis.fetch;
  /** When an agent that keeps failing is left alone. With `false`, never. */
  breaker?: BreakerPolicy | false;
  /** They wrap every operation, the first outermost. */
  interceptors?: readonly Interceptor[];
  /** On Node: is told of each request as it leaves, and of what comes of it, with the credentials hidden. */
  onRequest?: RequestListener;
  /** On Node: with `false`, the card is fetched even if a fresh copy is at hand, and is not kept. */
  cache?: boolean;
  /** Resolves a name to its addresses, for the guard. The default is the system's resolver, where there is one. */
  resolve?: (hostname: string) => Promise<string[]>;
}

export const CONNECT_OPTIONS: KnownOptions<ConnectOptions> = {
  token: true,
  apiKey: true,
  basic: { username: true, password: true },
  oauth: true,
  tls: { ca: true, cert: true, key: true, passphrase: true },
  breaker: { failures: true, pause: true },
  limits: { messageBytes: true, nesting: true, idLength: true },
  headers: true,
  extensions: "list",
  binding: true,
  nats: true,
  version: true,
  allowHosts: "list",
  untrustedAddress: "boolean",
  cardMustAsk: "boolean",
  trust: true,
  signal: true,
  fetch: "function",
  interceptors: "list",
  onRequest: "function",
  cache: "boolean",
  resolve: "function",
  ...RETRY_OPTIONS,
};

const IN_TRUST = "It belongs in trust.";
export const TRUST_HINTS: Record<keyof TrustPolicy, string> = {
  hosts: IN_TRUST,
  keys: IN_TRUST,
  keyUrls: IN_TRUST,
  requireSignature: IN_TRUST,
};

const BROKER_OPTIONS: KnownOptions<BrokerOptions> = {
  url: true,
  user: true,
  password: true,
  token: true,
  creds: true,
  inbox: true,
  tls: { ca: true, cert: true, key: true },
};

/** The option `nats`, which is an address or an object. */
export function checkBrokerOptions(nats: string | BrokerOptions | undefined): void {
  if (typeof nats !== "string") checkOptions("nats", nats, BROKER_OPTIONS);
}

/** A task gathers many messages and artifacts, so a reply may be several times the size of the largest request. */
export function clientLimits(given: Partial<WireLimits> = {}): WireLimits {
  const { messageBytes = 8 * WIRE_LIMITS.messageBytes, nesting = WIRE_LIMITS.nesting } = given;
  return { messageBytes, nesting, idLength: given.idLength ?? WIRE_LIMITS.idLength };
}
