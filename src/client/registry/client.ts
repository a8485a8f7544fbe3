/** Reading catalogs, searching registries, and registering with a hub. */

import { type BoundedRequest, boundedFetch } from "../../bindings/http/bounded-fetch.ts";
import { parseReply } from "../../bindings/http/transport.ts";
import { namesBroker, withBroker } from "../../bindings/nats/broker.ts";
import { ConnectionError } from "../../bindings/transport.ts";
import { truncate } from "../../protocol/characters.ts";
import { isObject } from "../../protocol/decode.ts";
import { A2AError, type ErrorCode } from "../../protocol/errors.ts";
import { checkOptions, type KnownOptions } from "../../protocol/options.ts";
import { withDeadline } from "../calls/deadline.ts";
import { holdsCredentials, withHeaders } from "../calls/headers.ts";
import type { CardProblem } from "../cards/check-card.ts";
import { CONNECT_OPTIONS, type ConnectOptions, clientLimits } from "../connect-options.ts";
import { destinationsOf, httpUrl, namedUrl } from "../discovery/addresses.ts";
import { CARD_TYPE, CATALOG_PATHS, type CatalogEntry, isAgentType } from "../discovery/catalog-entry.ts";
import type { PlatformFor } from "../discovery/discover.ts";

const REGISTRATIONS_PATH = "/registrations";

/** How a catalog or a hub is reached. Each means what it does for `connect`. */
export type RegistryOptions = Pick<
  ConnectOptions,
  "token" | "headers" | "tls" | "allowHosts" | "fetch" | "resolve" | "signal" | "timeout" | "nats" | "onRequest"
>;

/** What `searchAgents` takes beside its text. */
export interface SearchOptions extends RegistryOptions {
  /** By field, such as `{ tags: ["travel"] }`. An agent needs one of the values of each. */
  filter?: Readonly<Record<string, string | readonly string[] | undefined>>;
  pageSize?: number;
  pageToken?: string;
}

/** An agent that a search found. `connect` takes it. */
export interface SearchResult extends CatalogEntry {
  /** How well it matches, from 0 to 100. It says nothing about trust. */
  score: number;
}

/** One page of a search. */
export interface SearchResults {
  results: SearchResult[];
  /** Asks for the next page, if there is one. */
  pageToken?: string;
}

/** What a hub answers to `registerAgent`. */
export interface Registration {
  slug: string;
  entry: CatalogEntry;
  /** What is wrong with the card, though not enough to refuse it. */
  problems: CardProblem[];
}

export interface RegistryClient {
  readJson(url: URL, options?: RegistryOptions & { maxBytes?: number }): Promise<Record<string, unknown>>;
  readCatalog(catalog: string | URL, options?: RegistryOptions): Promise<CatalogEntry[]>;
  searchAgents(registry: string | URL, text: string, options?: SearchOptions): Promise<SearchResults>;
  registerAgent(
    hub: string | URL,
    agent: { url: string; slug?: string },
    options?: RegistryOptions,
  ): Promise<Registration>;
  unregisterAgent(hub: string | URL, slug: string, options?: RegistryOptions): Promise<void>;
}

const REPLY_BYTES = 64 * 2 ** 20;
const ERRORS_BY_STATUS: Readonly<Record<number, ErrorCode>> = {
  400: "INVALID_PARAMS",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "METHOD_NOT_FOUND",
  413: "TOO_LARGE",
  429: "RATE_LIMITED",
};

export function registryClient(platformFor: PlatformFor): RegistryClient {
  function fetchJson(at: string | URL, path: string, request: BoundedRequest, given: RegistryOptions = {}) {
    return withDeadline(given, {}, async (options): Promise<Record<string, unknown>> => {
      const destinations = destinationsOf(at, options);
      const url = new URL(destinations.named);
      const namesCatalogFile = request.follow && /\.json$/i.test(url.pathname);
      if (path && !namesCatalogFile) url.pathname = url.pathname.replace(/\/$/, "") + path;
      const token = typeof options.token === "function" ? await options.token({}) : options.token;
      const own = withHeaders({ headers: options.headers, token }, {});
      if (holdsCredentials(own)) destinations.checkEncrypted(url);
      const headers = {
        ...own,
        accept: "application/json",
        ...(request.body && { "content-type": "application/json" }),
      };
      const { http } = await platformFor(destinations, options, false);
      try {
        const reply = await boundedFetch(http)(url, {
          ...request,
          headers,
          maxBytes: request.maxBytes ?? REPLY_BYTES,
          signal: options.signal,
        });
        const json = parseReply(await reply.text(), clientLimits(undefined), JSON.parse);
        if (reply.ok) return isObject(json) ? json : {};
        const said =
          isObject(json) && typeof json.message === "string" ? `: ${JSON.stringify(truncate(json.message, 500))}` : "";
        const message = `${url.origin}${url.pathname} answered with HTTP ${reply.status}${said}`;
        throw new A2AError(ERRORS_BY_STATUS[reply.status] ?? "UNAVAILABLE", message);
      } finally {
        http.close?.();
      }
    });
  }
  const post = (body: object): BoundedRequest => ({ method: "POST", body: JSON.stringify(body) });

  return {
    readJson: (url, { maxBytes, ...options } = {}) => fetchJson(url, "", { maxBytes }, options),
    async readCatalog(catalog, given = {}) {
      if (!namesBroker(catalog))
        return listedAt(catalog, (await fetchJson(catalog, CATALOG_PATHS[0], { follow: true }, given)).entries);
      const [broker, signedIn] = withBroker(catalog, given);
      return withDeadline(signedIn, {}, async (options) => {
        const { http, entries } = await platformFor(destinationsOf(broker, options), options, false);
        try {
          if (!entries) throw new TypeError("A NATS broker can be reached only from Node");
          return agentsAmong(await entries(options.signal));
        } finally {
          http.close?.();
        }
      });
    },
    async searchAgents(registry, text, options = {}) {
      const { filter, pageSize, pageToken } = options;
      const body = { query: { text, filter: { type: [CARD_TYPE], ...filter } }, pageSize, pageToken };
      const reply = await fetchJson(registry, "/search", post(body), options);
      return {
        results: listedAt(registry, reply.results).map((entry) => ({ ...entry, score: scoreOf(entry) })),
        ...(typeof reply.pageToken === "string" && { pageToken: reply.pageToken }),
      };
    },
    async registerAgent(hub, agent, options) {
      const { slug, entry: given, problems } = await fetchJson(hub, REGISTRATIONS_PATH, post(agent), options);
      const [entry] = agentsAmong([given]);
      if (typeof slug === "string" && entry && Array.isArray(problems)) return { slug, entry, problems };
      throw new ConnectionError("That address is not a hub: its answer is no registration", { lasting: true });
    },
    async unregisterAgent(hub, slug, options) {
      await fetchJson(hub, `${REGISTRATIONS_PATH}/${encodeURIComponent(slug)}`, { method: "DELETE" }, options);
    },
  };
}

/** The agents of a catalog on the web, which vouches for its own origin alone. */
function listedAt(catalog: string | URL, entries: unknown): CatalogEntry[] {
  const { origin } = namedUrl(catalog);
  return agentsAmong(entries).map(({ listedBy: _, ...entry }) =>
    httpUrl(entry.url ?? "")?.origin === origin ? entry : { ...entry, listedBy: origin },
  );
}

/** A catalog may also list other kinds of thing. They are left out, as is an entry whose fields have the wrong types. */
function agentsAmong(entries: unknown): CatalogEntry[] {
  if (!Array.isArray(entries))
    throw new A2AError("INVALID_AGENT_RESPONSE", "The answer has no list of catalog entries");
  const isText = (value: unknown): boolean => typeof value === "string";
  const areTexts = (values: unknown): boolean => Array.isArray(values) && values.every(isText);
  return entries.filter(
    (entry): entry is CatalogEntry =>
      isObject(entry) &&
      isAgentType(entry.type) &&
      areTexts([
        entry.identifier,
        entry.displayName,
        entry.description ?? "",
        entry.version ?? "",
        entry.updatedAt ?? "",
      ]) &&
      [entry.tags, entry.capabilities, entry.representativeQueries].every((list) => areTexts(list ?? [])) &&
      (entry.url === undefined ? isObject(entry.data) : isText(entry.url)),
  );
}

function scoreOf(entry: object): number {
  const score = "score" in entry && typeof entry.score !== "object" ? Number(entry.score) : 0;
  return Number.isFinite(score) ? score : 0;
}

const REGISTRY_OPTIONS: KnownOptions<RegistryOptions> = {
  token: true,
  headers: true,
  tls: CONNECT_OPTIONS.tls,
  allowHosts: "list",
  fetch: "function",
  resolve: "function",
  signal: true,
  timeout: true,
  nats: true,
  onRequest: "function",
};
const SEARCH_OPTIONS: KnownOptions<SearchOptions> = {
  ...REGISTRY_OPTIONS,
  filter: true,
  pageSize: true,
  pageToken: true,
};

/** A registry client as users get it. Our own callers give it all of `connect`'s options, and it takes what it needs. */
export function withOptionChecks(registry: RegistryClient): RegistryClient {
  return {
    async readJson(url, options) {
      checkOptions("readJson", options, { ...REGISTRY_OPTIONS, maxBytes: true });
      return registry.readJson(url, options);
    },
    async readCatalog(catalog, options) {
      checkOptions("readCatalog", options, REGISTRY_OPTIONS);
      return registry.readCatalog(catalog, options);
    },
    async searchAgents(hub, text, options) {
      checkOptions("searchAgents", options, SEARCH_OPTIONS);
      return registry.searchAgents(hub, text, options);
    },
    async registerAgent(hub, agent, options) {
      checkOptions("the agent to register", agent, { url: true, slug: true } satisfies KnownOptions<typeof agent>);
      checkOptions("registerAgent", options, REGISTRY_OPTIONS);
      return registry.registerAgent(hub, agent, options);
    },
    async unregisterAgent(hub, slug, options) {
      checkOptions("unregisterAgent", options, REGISTRY_OPTIONS);
      return registry.unregisterAgent(hub, slug, options);
    },
  };
}
