/** What keeps a registry current: other replicas' writes, the cards, and the agents and catalogs that the options name. */

import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { LRUCache } from "lru-cache";
import { brokerOf, namesBroker } from "../../bindings/nats/broker.ts";
import { ForbiddenAddressError } from "../../bindings/network/address-policy.ts";
import { namedUrl } from "../../client/discovery/addresses.ts";
import { sourceOf } from "../../client/discovery/catalog-entry.ts";
import { inlineCard } from "../../client/discovery/find-card.ts";
import { jsonEqual } from "../../protocol/json.ts";
import { WIRE_LIMITS } from "../../protocol/limits.ts";
import { atMost } from "../../system/clock.ts";
import { Loop } from "../../system/loop.ts";
import type { HubContext } from "../context.ts";
import { heldAddress } from "../held-address.ts";
import type { OasfImport } from "../oasf/import.ts";
import { type Application, checkAddress, checkSlug, OPERATOR, type Registry } from "./registry.ts";

const SYNC_EVERY = 500;
const FETCHES_AT_ONCE = 64;
const IMPORTS_AT_ONCE = 16;
/** How long a start waits for its catalogs. They go on being imported after it. */
const FIRST_IMPORT = 5000;
/** A listed agent that has never answered is probably still starting. */
const RETRY_LISTED = 2000;
const CATALOG_OWNER = "catalog ";
const OASF_OWNER = "oasf ";

type Needs = Pick<HubContext, "options" | "upstreams" | "clock" | "logger"> & { readonly refresh: number };

function oasfSource(given: string): string {
  if (/^https?:\/\//i.test(given)) return namedUrl(given).href;
  if (existsSync(given)) return pathToFileURL(given).href;
  throw new TypeError(`There is no file or folder ${given}. A Directory's address starts with https:// or http://.`);
}

export class Upkeep {
  readonly #registry: Registry;
  readonly #needs: Needs;
  readonly #listed: readonly Application[];
  readonly #catalogs: readonly string[];
  /** By source. A reader is made at its first use. */
  readonly #oasf: Map<string, OasfImport | undefined>;
  readonly #loops: Record<"cards" | "listed" | "catalogs", Loop>;
  readonly #fetches = new Set<Promise<void>>();
  /** The addresses whose failure has been logged. */
  readonly #failing = new LRUCache<string, true>({ max: 100_000 });

  constructor(registry: Registry, needs: Needs) {
    const { agents = [], catalogs = [], oasf = [], nats } = needs.options;
    this.#registry = registry;
    this.#needs = needs;
    this.#catalogs = [...catalogs, ...(nats ? [brokerOf(nats).url.origin] : [])].map((url) => namedUrl(url).href);
    this.#oasf = new Map(oasf.map((source) => [oasfSource(source), undefined]));
    this.#listed = agents.map((each) => {
      const { url, slug } = typeof each === "string" ? { url: each, slug: undefined } : each;
      return {
        owner: OPERATOR,
        url: namedUrl(url).href,
        slug: slug === undefined ? slug : checkSlug(slug),
        publisher: undefined,
        catalog: undefined,
      };
    });
    const slugs = this.#listed.flatMap(({ slug }) => slug ?? []);
    if (new Set(slugs).size < slugs.length) throw new TypeError("Two of the agents have the same slug");
    const slugAt = new Map(this.#listed.map(({ url, slug }) => [url, slug]));
    const twice = this.#listed.find(({ url, slug }) => slugAt.get(url) !== slug);
    // Only one could be kept, and a policy may count on the other.
    if (twice) throw new TypeError(`${twice.url} is named twice, under different slugs`);
    this.#loops = {
      cards: new Loop(needs, "Reading the registry", () => this.#refreshCards()),
      listed: new Loop(needs, "Registering the hub's agents", () => this.#registerListed(false)),
      catalogs: new Loop(needs, "Importing catalogs", () => this.#importCatalogs()),
    };
  }

  /** @throws if a listed agent's address is forbidden, which waiting would not mend. */
  async start(): Promise<void> {
    const { cards, listed, catalogs } = this.#loops;
    // The loops' timers keep no process alive, and the hub does not listen yet.
    const hold = setInterval(() => {}, FIRST_IMPORT);
    try {
      listed.within(await this.#registerListed(true));
      await atMost(this.#needs.clock, FIRST_IMPORT, catalogs.now());
      cards.within(0);
    } finally {
      clearInterval(hold);
    }
  }

  async close(): Promise<void> {
    this.#registry.stop();
    await Promise.all(Object.values(this.#loops).map((loop) => loop.stop()));
    await Promise.all(this.#fetches);
  }

  async #refreshCards(): Promise<number> {
    const { mirror, table } = this.#registry;
    const { refresh, logger } = this.#needs;
    const room = FETCHES_AT_ONCE - this.#fetches.size;
    const due = room > 0 && mirror.bySlug.size > 0 ? await table.claim(room, refresh) : [];
    await mirror.sync();
    for (const stored of due.flatMap((slug) => mirror.bySlug.get(slug) ?? [])) {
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
    return Math.min(this.#needs.refresh, complete ? Infinity : RETRY_LISTED);
  }

  async #importCatalogs(): Promise<number> {
    const registry = this.#registry;
    const owners = new Set(this.#catalogs.map((url) => CATALOG_OWNER + url));
    for (const source of this.#oasf.keys()) owners.add(OASF_OWNER + source);
    for (const stored of [...registry.mirror.bySlug.values()])
      if (stored.agent.catalog !== undefined && !owners.has(stored.owner)) await registry.remove(stored);
    for (const catalog of this.#catalogs) {
      const owner = CATALOG_OWNER + catalog;
      // A catalog that cannot be read has not withdrawn its agents.
      const entries = await this.#tried(catalog, () => this.#needs.upstreams.readCatalog(catalog, registry.signal));
      if (!entries) continue;
      const wanted: Application[] = [];
      // Two hubs that imported each other's imports would never stop.
      for (const entry of entries.filter(({ metadata }) => metadata?.imported !== true)) {
        await this.#tried(`${catalog} ${entry.identifier}`, async () => {
          const source = sourceOf(entry);
          const held = typeof source === "string" ? undefined : entry.data;
          const url = held
            ? heldAddress(await inlineCard(held, { limits: WIRE_LIMITS }))
            : checkAddress(String(source));
          wanted.push({ owner, url, held, catalog, publisher: undefined });
        });
      }
      // Nor has an agent that misses one discovery left: it may be restarting. It stays, and is marked dead.
      if (namesBroker(catalog)) wanted.push(...registry.ownedBy(owner).map(({ agent }) => ({ ...agent, owner })));
      await this.#reconcile(owner, wanted, false);
    }
    for (const source of this.#oasf.keys()) await this.#importOasf(source);
    return this.#needs.refresh;
  }

  async #importOasf(catalog: string): Promise<void> {
    const { OasfImport } = await import("../oasf/import.ts");
    const reader = this.#oasf.get(catalog) ?? new OasfImport(catalog, this.#needs.upstreams, this.#tried.bind(this));
    this.#oasf.set(catalog, reader);
    const found = await this.#tried(catalog, () => reader.read(this.#registry.signal));
    if (!found) return;
    const owner = OASF_OWNER + catalog;
    const kept = this.#registry.ownedBy(owner).flatMap(({ agent }) => (found.keeps(agent.url) ? agent : []));
    const wanted = [...kept, ...found.agents].map(({ url, held }) => ({
      owner,
      url,
      held,
      catalog,
      publisher: undefined,
    }));
    await this.#reconcile(owner, wanted, false);
  }

  /** Makes the owner's agents those that are wanted. Says whether all of them are now registered. */
  async #reconcile(owner: string, wanted: readonly Application[], isStrict: boolean): Promise<boolean> {
    const registry = this.#registry;
    await registry.mirror.sync();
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
        if (registry.signal.aborted) return;
        if (!(await this.#tried(each.url, () => registry.register(each), isStrict))) complete = false;
      }
    };
    await Promise.all(Array.from({ length: IMPORTS_AT_ONCE }, work));
    return complete;
  }

  /** Logs a failure once, until that address works again. */
  async #tried<T>(address: string, attempt: () => Promise<T>, isStrict = false): Promise<T | undefined> {
    try {
      const result = await attempt();
      this.#failing.delete(address);
      return result;
    } catch (error) {
      if (isStrict && (error instanceof ForbiddenAddressError || error instanceof TypeError))
        throw new TypeError(`Cannot register ${address}: ${error.message}`, { cause: error });
      if (!this.#failing.has(address) && !this.#registry.signal.aborted)
        this.#needs.logger.warn(
          { address, reason: Object(error).message },
          "It could not be listed, and will be tried again",
        );
      this.#failing.set(address, true);
      return undefined;
    }
  }
}
