import type { CardSignature, Duration } from "../client/index.ts";
import {
  type DirectoryContext,
  GATEWAY_HINTS,
  GATEWAY_OPTIONS,
  type GatewayAgent,
  type GatewayOptions,
  type Use as GatewayUse,
  UPSTREAM_OPTIONS,
  type Upstream,
} from "../gateway/index.ts";
import { checkOptions, hintFor, type KnownOptions } from "../toolkit/index.ts";

/** An agent as the hub last saw it. One that the options name has neither a `publisher` nor a `catalog`. */
export interface RegisteredAgent extends GatewayAgent {
  readonly publisher: string | undefined;
  readonly catalog: string | undefined;
  readonly signature: CardSignature["status"];
  /** Whether its card could be fetched at the last try. */
  readonly alive: boolean;
  /** When its card last changed, in milliseconds since 1970. */
  readonly updatedAt: number;
}

/** What `allow` is asked. */
export type Use = GatewayUse<RegisteredAgent>;

/** An agent that the operator names. */
export interface ListedAgent {
  url: string;
  /** Made from the card's name by default. */
  slug?: string;
  upstream?: Upstream;
}

/** Which agents a hub knows, beside the options of its gateway. */
export interface HubOptions extends GatewayOptions<RegisteredAgent> {
  /** The catalog's title. */
  name?: string;
  /** Agents to register at the start. Their addresses may be private. */
  agents?: readonly (string | ListedAgent)[];
  /** Other catalogs, whose agents are imported and kept up to date. */
  catalogs?: readonly string[];
  /** OASF records, whose agents are imported likewise: a file, a folder, or the http(s) URL of an AGNTCY Directory. */
  oasf?: readonly string[];
  /** How often each card and catalog is fetched again. `"1m"` by default. */
  refresh?: Duration;
}

/** What the parts of a hub share. */
export interface HubContext extends DirectoryContext {
  readonly options: HubOptions;
  /** In milliseconds. */
  readonly refresh: number;
}

const OPTIONS: KnownOptions<HubOptions> = {
  ...GATEWAY_OPTIONS,
  name: true,
  agents: "list",
  catalogs: "list",
  oasf: "list",
  refresh: true,
};
const LISTED: KnownOptions<ListedAgent> = { url: true, slug: true, upstream: UPSTREAM_OPTIONS };
const LISTED_HINTS = hintFor(Object.keys(UPSTREAM_OPTIONS), "It belongs in upstream.");

/** Those of each agent too, where a mistake would only show later, as an agent that does not answer. */
export function checkHubOptions(options: HubOptions): void {
  checkOptions("a hub", options, OPTIONS, GATEWAY_HINTS);
  for (const agent of options.agents ?? [])
    if (typeof agent !== "string") checkOptions("a hub's agent", agent, LISTED, LISTED_HINTS);
}
