import type { CredentialOptions } from "../client/auth/credentials.ts";
import type { ConnectOptions } from "../client/connect-options.ts";
import type { TrustPolicy } from "../client/discovery/trust.ts";
import type { Duration } from "../protocol/duration.ts";
import type { OutboundOptions } from "../security/outbound.ts";
import type { Auth } from "../security/scheme.ts";
import type { ListenOptions } from "../server/node/listen-plan.ts";
import type { HostOptions } from "../server/options.ts";
import type { HubStore } from "../store/ports/index.ts";
import type { RegisteredAgent, Use } from "./agents.ts";
import type { GatewayOptions } from "./gateway/options.ts";

/** How the hub signs in to an agent. `allowHosts` names further hosts that may be sent these credentials. */
export interface Upstream
  extends CredentialOptions,
    Pick<ConnectOptions, "headers" | "allowHosts" | "binding" | "version"> {}

/** An agent that the operator names. */
export interface ListedAgent {
  url: string;
  /** Made from the card's name by default. */
  slug?: string;
  upstream?: Upstream;
}

/** Which agents a hub knows, and who may use them. Options that `serve` has too mean the same. */
export interface HubOptions extends Omit<HostOptions, "acp" | "lease">, ListenOptions, OutboundOptions, GatewayOptions {
  /** 4200 by default. 0 picks a free one. */
  port?: number;
  /**
   * `memory:`, `sqlite:PATH`, `postgresql://…`, or a store that you close yourself. By default SQLite under
   * `.holdfast/` at the root of the package.
   */
  store?: string | HubStore;
  /** The catalog's title. */
  name?: string;
  /** Agents to register at the start. Their addresses may be private. */
  agents?: readonly (string | ListedAgent)[];
  /** Other catalogs, whose agents are imported and kept up to date. */
  catalogs?: readonly string[];
  /** A NATS broker whose agents are imported like a catalog's. Its credentials also serve those in `agents`. */
  nats?: ConnectOptions["nats"];
  /** OASF records, whose agents are imported likewise: a file, a folder, or the http(s) URL of an AGNTCY Directory. */
  oasf?: readonly string[];
  /** How callers sign in, to search and to call. */
  auth?: Auth<unknown>;
  /** What every caller needs. */
  scopes?: readonly string[];
  /** Who may find and call which agent and skill. Everyone by default. A search asks it about each match, so keep it quick. */
  allow?(use: Use): boolean;
  /** How those who register agents sign in. Without it, nobody can register one. */
  publishers?: Auth<unknown>;
  /** Credentials for agents that are not in `agents`. Decide by `url`: a publisher chooses its slug and its card. */
  upstream?(agent: Pick<RegisteredAgent, "url" | "publisher" | "catalog">): Upstream | undefined;
  /** Where cards may come from, and whose signature they need. */
  trust?: TrustPolicy;
  /** How often each card and catalog is fetched again. `"1m"` by default. */
  refresh?: Duration;
}
