/** What keeps a registry current: other replicas' writes, the cards, and the agents and catalogs that the options name. */

import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { LRUCache } from "lru-cache";
import { parseCard } from "../../client/index.ts";
import { ForbiddenAddressError } from "../../gateway/index.ts";
import { jsonEqual } from "../../protocol/index.ts";
import { namedUrl } from "../../toolkit/index.ts";
import type { OasfImport } from "../oasf/import.ts";
import type { HubContext } from "../options.ts";
import { checkAddress, inlineCardAddress } from "./addresses.ts";
import { checkSlug, OPERATOR, type RegistrationRequest, type Registry } from "./registry.ts";

const SYNC_EVERY = 500;
const FETCHES_AT_ONCE = 64;
const IMPORTS_AT_ONCE = 16;
/** How long a start waits for its catalogs. They go on being imported after it. */
const FIRST_IMPORT = 5000;
/** A listed agent that has never answered is probably still starting. */
const RETRY_LISTED = 2000;
const CATALOG_OWNER = "catalog ";
const OASF_OWNER = "oasf ";

function oasfSource(given: string): string {
  if (/^https?:\/\//i.test(given)) return namedUrl(given).href;
  if (existsSync(given)) return pathToFileURL(given).href;
  throw new TypeError(`There is no file or folder ${given}. A Directory's address starts with https:// or http://.`);
}

export class RegistrySync {
  readonly #registry: Registry;
  readonly #context: HubContext;
  readonly #listed: readonly RegistrationRequest[];
  readonly #catalogs: readonly string[];
  /** By source. A reader is made at its first use. */
  readonly #oasf: Map<string, OasfImport | undefined>;
  readonly #fetches = new Set<Promise<void>>();
  /** The addresses whose failure has been logged. */
  readonly #failing = new LRUCache<string, true>({ max: 100_000 });

  constructor(registry: Registry, context: HubContext) {
    const { agents = [], catalogs = [], oasf = [] } = context.options;
    const { broker } = context.upstreams;
    this.#registry = registry;
    this.#context = context;
    this.#catalogs = [...catalogs, ...(broker ? [broker] : [])].map((url) => namedUrl(url).href);
    this.#oasf = new Map(oasf.map((source) => [oasfSource(source), undefined]));
    this.#listed = agents.map((each) => {
      const { url, slug } = typeof each === "string" ? { url: each, slug: undefined } : each;
      return {
        owner: OPERATOR,
        url: namedUrl(url).href,
        slug: slug === undefined ? slug : checkSlug(slug),
      };
    });
    const slugs = this.#listed.flatMap(({ slug }) => slug ?? []);
    if (new Set(slugs).size < slugs.length) throw new TypeError("Two of the agents have the same slug");
    const slugAt = new Map(this.#listed.map(({ url, slug }) => [url, slug]));
    const twice = this.#listed.find(({ url, slug }) => slugAt.get(url) !== slug);
    // Only one could be kept, and a policy may count on the other.
    if (twice) throw new TypeError(`${twice.url} is named twice, under different slugs`);
  }

  /** @throws if a listed agent's address is forbidden, which waiting would not mend. */
  async start(): Promise<void> {
    const { repeat } = this.#context;
    const nextRegistration = await this.#registerListed(true);
    repeat("Registering the hub's agents", nextRegistration, () => this.#registerListed(false));
    await new Promise<void>((resolve, reject) => {
      setTimeout(resolve, FIRST_IMPORT).unref();
      repeat("Importing catalogs", 0, () => {
        const round = this.#importCatalogs();
        round.then(() => resolve(), reject);
        return round;
      });
    });
    repeat("Reading the registry", 0, () => this.#refreshCards());
  }

  async close(): Promise<void> {
    await Promise.all(this.#fetches);
  }

  async #refreshCards(): Promise<number> {
    const { cache, table } = this.#registry;
    const { refresh, logger } = this.#context;
    const room = FETCHES_AT_ONCE - this.#fetches.size;
    const due = room > 0 && cache.bySlug.size > 0 ? await table.claim(room, refresh) : [];
    await cache.sync();
    for (const stored of due.flatMap((slug) => cache.bySlug.get(slug) ?? [])) {
      const fetch: Promise<void> = this.#registry
        .refresh(stored)
        .catch((err: unknown) => logger.error({ err, agent: stored.agent.slug }, "A card could not be stored"))
        .finally(() => this.#fetches.delete(fetch));
      this.#fetches.add(fetch);
    }
    return Math.min(refresh, due.length === room ? SYNC_EVERY / 10 : SYNC_EVERY);
  }

  async #registerListed(isFirst: boolean): Promise<number> {
    const complete = await this.#reconcile(OPERATOR, this.#listed, isFirst);
    return Math.min(this.#context.refresh, complete ? Infinity : RETRY_LISTED);
  }

  async #importCatalogs(): Promise<number> {
    const registry = this.#registry;
    const owners = new Set(this.#catalogs.map((url) => CATALOG_OWNER + url));
    for (const source of this.#oasf.keys()) owners.add(OASF_OWNER + source);
    for (const stored of [...registry.cache.bySlug.values()])
      if (stored.agent.catalog !== undefined && !owners.has(stored.owner)) await registry.remove(stored);
    for (const catalog of this.#catalogs) {
      const owner = CATALOG_OWNER + catalog;
      // A catalog that cannot be read has not withdrawn its agents.
      const entries = await this.#logFailures(catalog, () => this.#context.upstreams.readCatalog(catalog));
      if (!entries) continue;
      const wanted: RegistrationRequest[] = [];
      // Two hubs that imported each other's imports would never stop.
      for (const entry of entries.filter(({ metadata }) => metadata?.imported !== true)) {
        await this.#logFailures(`${catalog} ${entry.identifier}`, async () => {
          const held = entry.url === undefined ? entry.data : undefined;
          const url = held ? inlineCardAddress(await parseCard(held)) : checkAddress(entry.url ?? "");
          wanted.push({ owner, url, held, catalog });
        });
      }
      // An agent that a broker does not list may only be restarting. It stays, and is marked dead.
      if (/^(nats|tls):/.test(catalog))
        wanted.push(...registry.ownedBy(owner).map(({ agent }) => ({ ...agent, owner })));
      await this.#reconcile(owner, wanted, false);
    }
    for (const source of this.#oasf.keys()) await this.#importOasf(source);
    return this.#context.refresh;
  }

  async #importOasf(catalog: string): Promise<void> {
    const { OasfImport } = await import("../oasf/import.ts");
    const reader =
      this.#oasf.get(catalog) ?? new OasfImport(catalog, this.#context.upstreams, this.#logFailures.bind(this));
    this.#oasf.set(catalog, reader);
    const found = await this.#logFailures(catalog, () => reader.read(this.#context.signal));
    if (!found) return;
    const owner = OASF_OWNER + catalog;
    const kept = this.#registry.ownedBy(owner).flatMap(({ agent }) => (found.keeps(agent.url) ? agent : []));
    const wanted = [...kept, ...found.agents].map(({ url, held }) => ({
      owner,
      url,
      held,
      catalog,
    }));
    await this.#reconcile(owner, wanted, false);
  }

  /** Makes the owner's agents those that are wanted. Says whether all of them are now registered. */
  async #reconcile(owner: string, wanted: readonly RegistrationRequest[], isStrict: boolean): Promise<boolean> {
    const registry = this.#registry;
    await registry.cache.sync();
    const byUrl = new Map(wanted.map((each) => [each.url, each]));
    for (const stored of registry.ownedBy(owner)) {
      const { url, slug, held } = stored.agent;
      const match = byUrl.get(url);
      if (!match || (match.slug ?? slug) !== slug) await registry.remove(stored);
      else if (!isStrict && jsonEqual(match.held, held)) byUrl.delete(url);
    }
    let complete = true;
    const queue = byUrl.values();
    const work = async (): Promise<void> => {
      for (const each of queue) {
        if (this.#context.signal.aborted) return;
        if (!(await this.#logFailures(each.url, () => registry.register(each), isStrict))) complete = false;
      }
    };
    await Promise.all(Array.from({ length: IMPORTS_AT_ONCE }, work));
    return complete;
  }

  /** Logs a failure once, until that address works again. */
  async #logFailures<T>(address: string, attempt: () => Promise<T>, isStrict = false): Promise<T | undefined> {
    try {
      const result = await attempt();
      this.#failing.delete(address);
      return result;
    } catch (error) {
      if (isStrict && (error instanceof ForbiddenAddressError || error instanceof TypeError))
        throw new TypeError(`Cannot register ${address}: ${error.message}`, { cause: error });
      if (!this.#failing.has(address) && !this.#context.signal.aborted)
        this.#context.logger.warn(
          { address, reason: Object(error).message },
          "It could not be listed, and will be tried again",
        );
      this.#failing.set(address, true);
      return undefined;
    }
  }
}
