/** The agents that a gateway serves, and what it offers to the code that finds them. */
import type { CatalogEntry } from "../client/discovery/catalog-entry.ts";
import type { CardReading } from "../client/discovery/discover.ts";
import type { Duration } from "../protocol/duration.ts";
import type { AgentCard } from "../protocol/schema-card.ts";
import type { Caller } from "../security/scheme.ts";
import type { HubStore } from "../store/ports/index.ts";
import type { Logger } from "../system/logger.ts";

/** Each agent is served at this path, followed by its slug. */
export const AGENTS_PATH = "/agents";

/**
 * Where an agent is, and who says so. With a `publisher` or a `catalog` the address is a stranger's, and may not be
 * private.
 */
export interface AgentLocation {
  /** Where the agent itself is. Callers are not told. */
  readonly url: string;
  /** The `id` of the publisher that registered it. */
  readonly publisher?: string;
  /** The catalog that it was imported from. */
  readonly catalog?: string;
  /** The card as it came, where a catalog held it in place of an address to fetch it from. */
  readonly held?: Readonly<Record<string, unknown>>;
}

/** An agent as it was last seen. A change makes a new object. */
export interface GatewayAgent extends AgentLocation {
  /** Its name here: letters, digits, dots and dashes. Once it is removed, another agent may get the slug. */
  readonly slug: string;
  /**
   * Tells it from other agents that have had the slug, alike on every replica. Its tasks are kept under it. It has no
   * space.
   */
  readonly id: string;
  /** The agent's own card, in the form of 1.0. */
  readonly card: AgentCard;
  /** Where the card sends calls, as `readCard` gave it. A stranger's agent is called nowhere else. */
  readonly endpoints: readonly string[];
}

/** The agents that a gateway serves, by slug. A `Map` is one. */
export interface Directory<Agent extends GatewayAgent = GatewayAgent> {
  /** It is asked at every call. Give the same object for as long as the agent is unchanged. */
  get(slug: string): Agent | undefined;
  /**
   * Tells of each agent that is added, changed or removed, so that its connections close at once. Gives the way to
   * stop.
   */
  watch?(listener: (slug: string) => void): () => void;
  /** More to serve on the gateway's port, such as a list of the agents. */
  readonly routes?: readonly DirectoryRoute[];
  /** Called when the gateway has stopped serving, before its store closes. */
  close?(): Promise<void>;
}

/**
 * Reads from other servers as the gateway does: with `upstream`'s credentials, under `trust`, behind the outbound
 * guard.
 */
export interface UpstreamReader {
  /** The origin of the broker that `nats` names. */
  readonly broker: string | undefined;
  /** Each of `endpoints` is a `siteOf`, a path, a space and a tenant, spelled so that two cards can be compared. */
  readCard(agent: AgentLocation): Promise<CardReading & { readonly endpoints: string[] }>;
  readCatalog(url: string): Promise<CatalogEntry[]>;
  /** The JSON object at `url`. It is sent the credentials of `owner`. */
  readJson(
    url: URL,
    owner: AgentLocation,
    limits?: { timeout?: Duration; maxBytes?: number },
  ): Promise<Record<string, unknown>>;
}

/** What a gateway gives the function that opens its directory. */
export interface DirectoryContext {
  readonly upstreams: UpstreamReader;
  /** The gateway does not use its `registry`, which is the directory's. */
  readonly store: HubStore;
  readonly logger: Logger;
  /** Aborts when the gateway closes. */
  readonly signal: AbortSignal;
  /**
   * Runs `round` after `delay` milliseconds, and again after as many as it gives, until the gateway closes. A round that
   * throws is logged under `name`, and tried again.
   */
  repeat(name: string, delay: number, round: () => Promise<number>): void;
}

/** A request to a directory's route. Its sender has signed in, and has been counted against the rate limit. */
export interface DirectoryRequest {
  /** `undefined` where nobody has to sign in. */
  readonly caller: Caller | undefined;
  /** What a final `/*` of the route's path matched. */
  readonly rest: string;
  readonly query: URLSearchParams;
  /** The gateway's address as this caller reached it, without a trailing slash. */
  readonly base: string;
  /** Its address as it knows itself, which catalog identifiers are made from. */
  readonly home: string;
  /** The body, of at most 64 KiB. */
  json(): Promise<unknown>;
  /** A catalog's entry that leads to the agent through the gateway. */
  entryOf(slug: string, card: AgentCard): CatalogEntry;
  /** `card` as the gateway serves it for this agent: with its own addresses, schemes and signatures. */
  servedCard(agent: GatewayAgent, card: AgentCard): Promise<AgentCard>;
}

/** Someone who has signed in by `publishers`. */
export interface Publisher {
  /** Tells publishers of all schemes apart. Store what is theirs under it, and show it to nobody. */
  readonly key: string;
  /** The caller's `id`, or a digest where that is a secret. */
  readonly id: string;
}

/** A JSON route. An `A2AError` that it throws is answered as `{ errorCode, message }`, with that error's HTTP status. */
export type DirectoryRoute = {
  readonly method: "GET" | "POST" | "PUT" | "DELETE";
  /** Such as `/search`, or `/registrations/*`. */
  readonly path: string;
  /** 200 by default. */
  readonly status?: number;
} & (
  | { readonly access: "callers"; handle(request: DirectoryRequest): object | Promise<object> }
  | { readonly access: "publishers"; handle(request: DirectoryRequest, publisher: Publisher): object | Promise<object> }
  | { readonly access: "anyone"; handle(): object }
);
