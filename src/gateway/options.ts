import { type CredentialOptions, OAUTH_OPTIONS } from "../client/auth/credentials.ts";
import type { BreakerPolicy } from "../client/calls/breaker.ts";
import { CONNECT_OPTIONS, type ConnectOptions, TRUST_HINTS } from "../client/connect-options.ts";
import { TRUST_OPTIONS, type TrustPolicy } from "../client/discovery/trust.ts";
import type { Duration } from "../protocol/duration.ts";
import type { KnownOptions } from "../protocol/options.ts";
import type { OutboundOptions } from "../security/outbound.ts";
import type { Auth, Caller } from "../security/scheme.ts";
import { LISTEN_OPTIONS, type ListenOptions } from "../server/node/listen-plan.ts";
import { HOST_HINTS, HOST_OPTIONS, type HostOptions } from "../server/options.ts";
import type { HubStore } from "../store/ports/index.ts";
import type { GatewayAgent } from "./directory.ts";

/** How a gateway signs in to an agent. `allowHosts` names further hosts that may be sent these credentials. */
export interface Upstream
  extends CredentialOptions,
    Pick<ConnectOptions, "headers" | "allowHosts" | "binding" | "version"> {}

/** What `allow` is asked. Without `skill`, the question is whether the caller may use the agent at all. */
export interface Use<Agent extends GatewayAgent = GatewayAgent> {
  /** `undefined` without `auth`. */
  readonly caller: Caller | undefined;
  readonly agent: Agent;
  /** A skill's id. */
  readonly skill?: string;
}

/** Who may call which agent, and how calls are carried. Options that `serve` has too mean the same. */
export interface GatewayOptions<Agent extends GatewayAgent = GatewayAgent>
  extends Omit<HostOptions, "acp" | "lease">,
    ListenOptions,
    OutboundOptions {
  /** 4200 by default. 0 picks a free one. */
  port?: number;
  /**
   * `memory:`, `sqlite:PATH`, `postgresql://…`, or a store that you close yourself. By default SQLite under
   * `.holdfast/` at the root of the package.
   */
  store?: string | HubStore;
  /** A NATS broker that agents are on, with its credentials. A hub imports its agents like a catalog's. */
  nats?: ConnectOptions["nats"];
  /** How callers sign in, to search and to call. */
  auth?: Auth<unknown>;
  /** What every caller needs. */
  scopes?: readonly string[];
  /**
   * Who may find and call which agent and skill. Everyone by default. A search asks it about each match, so keep it
   * quick.
   */
  allow?(use: Use<Agent>): boolean;
  /** How those who register agents sign in. Without it, nobody can register one. */
  publishers?: Auth<unknown>;
  /** Credentials for an agent or a catalog. Decide by `url`: a publisher chooses its slug and its card. */
  upstream?(agent: Pick<Agent, "url" | "publisher" | "catalog">): Upstream | undefined;
  /** Where cards may come from, and whose signature they need. */
  trust?: TrustPolicy;
  /** How long an agent may take over a call that waits for no work. `"30s"` by default. */
  timeout?: Duration;
  /** How long it may take over a blocking send, or the first event of a streamed one. `"10m"` by default. */
  sendTimeout?: Duration;
  /** How long an agent may be gone from the gateway before its unfinished tasks fail. `"1h"` by default. */
  abandonAfter?: Duration;
  /** When an agent that keeps failing is left alone. With `false`, never. */
  breaker?: BreakerPolicy | false;
  /** Private hosts that callers' webhooks may be posted to. `allowHosts` is for agents, and opens none to callers. */
  webhookHosts?: readonly string[];
  /**
   * Your word that an agent runs no other skill than the `skillId` in a message's metadata. Only such an agent can be
   * used by a caller whom `allow` denies some of its skills. Decide by `url`: a publisher chooses its slug and its card.
   */
  keepsToSkill?(agent: Agent): boolean;
  /** Whether an agent is told who sent each message, which it reads with `forwardedCaller`. Decide by `url` here too. */
  namesCaller?(agent: Agent): boolean;
}

const { token, apiKey, basic, tls, headers, allowHosts, binding, version, breaker } = CONNECT_OPTIONS;
const { acp, lease, ...SHARED } = HOST_OPTIONS;

/** The table of `Upstream`, for `checkOptions`. */
export const UPSTREAM_OPTIONS: KnownOptions<Upstream> = {
  token,
  apiKey,
  basic,
  oauth: OAUTH_OPTIONS,
  tls,
  headers,
  allowHosts,
  binding,
  version,
};

/** The table of `GatewayOptions`, for `checkOptions` in a function that takes these and more. */
export const GATEWAY_OPTIONS: KnownOptions<GatewayOptions> = {
  ...LISTEN_OPTIONS,
  ...SHARED,
  store: true,
  nats: true,
  auth: true,
  scopes: true,
  allow: "function",
  publishers: true,
  upstream: "function",
  trust: TRUST_OPTIONS,
  timeout: true,
  sendTimeout: true,
  abandonAfter: true,
  webhookHosts: "list",
  keepsToSkill: "function",
  namesCaller: "function",
  breaker,
};

/** The hints that go with `GATEWAY_OPTIONS`. */
export const GATEWAY_HINTS: Record<string, string> = {
  ...HOST_HINTS,
  ...TRUST_HINTS,
  access: "A hub's is called allow.",
};
