import { A2AError } from "../../client/index.ts";
import { type AgentLocation, asciiSlug, siteOf, slugWithDigest } from "../../gateway/index.ts";
import { invalidField, isObject, jsonEqual } from "../../protocol/index.ts";
import type { RegistryStore } from "../../store/index.ts";
import type { HubContext } from "../options.ts";
import { textsOf } from "../search/ranking.ts";
import { siteIn } from "./addresses.ts";
import { type AgentRecord, type CachedAgent, RegistryCache } from "./cache.ts";

/** The owner of the agents that the options name. A publisher's is its caller key, which never looks like this. */
export const OPERATOR = "hub";
const MAX_AGENTS_PER_PUBLISHER = 1000;
const MAX_SKILLS = 1000;
const MAX_NAMESAKES = 32;
const WEBHOOK_KEYS_PATH = "/.well-known/jwks.json";
const KEYS_LIMITS = { timeout: "10s", maxBytes: 512 * 1024 } as const;
const SLUG_LENGTH = 64;
const SLUG = new RegExp(`^[a-z\\d][a-z\\d-]{0,${SLUG_LENGTH - 1}}$`);

/** An agent that someone wants listed. */
export interface RegistrationRequest extends AgentLocation {
  readonly owner: string;
  /** By default the one that it has, or one made from its name. */
  readonly slug?: string;
}

type AgentFields = Omit<AgentRecord, `${string}At`>;
interface CheckedCard {
  readonly fields: Pick<AgentRecord, "card" | "signature" | "endpoints">;
  /** The site that served the card, unless a catalog held it. */
  readonly source: string | undefined;
  /** The card's address, after any redirects. */
  readonly cardUrl: string;
}

/**
 * What a registration is to the agent that has its slug at another address: the same agent at a new address, another
 * replica of it, or a different agent of the same name.
 */
type Relation = "move" | "replica" | "namesake";

const isSameName = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();

/** The hub's own "no", as against whatever an agent answered. */
export class RegistrationRefused extends A2AError {
  constructor(message: string) {
    super("PERMISSION_DENIED", message);
  }
}

export function checkSlug(slug: unknown): string {
  if (typeof slug === "string" && SLUG.test(slug)) return slug;
  throw invalidField("slug", `must be up to ${SLUG_LENGTH} lower-case letters, digits and dashes, such as billing-eu`);
}

function fieldsOf({ agent }: CachedAgent): AgentFields {
  const { url, publisher, catalog, held, card, signature, endpoints, alive, namesakes } = agent;
  return { url, publisher, catalog, held, card, signature, endpoints, alive, namesakes };
}

/** Who is registered, and the rules for changing that. */
export class Registry {
  readonly cache: RegistryCache;
  readonly table: RegistryStore;
  readonly #context: HubContext;
  readonly #reserved: ReadonlySet<string | undefined>;

  constructor(context: HubContext) {
    this.#context = context;
    this.table = context.store.registry;
    this.cache = new RegistryCache(this.table);
    this.#reserved = new Set(context.options.agents?.flatMap((each) => (typeof each === "string" ? [] : each.slug)));
  }

  ownedBy(owner: string): CachedAgent[] {
    return [...this.cache.bySlug.values()].filter((stored) => stored.owner === owner);
  }

  /** Fetches and checks the card, and lists the agent. A write that loses to another is judged again. */
  async register(request: RegistrationRequest): Promise<CachedAgent> {
    const { owner, url, publisher, catalog, held } = request;
    const checked = await this.#read(request);
    for (;;) {
      await this.cache.sync();
      const slug = this.#slugFor(request, checked);
      const old = this.cache.bySlug.get(slug);
      const { fields } = checked;
      if (owner !== OPERATOR) this.#checkClaim(request, slug, checked);
      else await this.#evictOthersAt(fields.endpoints, old);
      if (old && publisher !== undefined && old.agent.url !== url) {
        const relation = await this.#relationTo(old, request, checked);
        if (relation === "replica") return old;
        if (relation === "namesake") {
          if (!(await this.#rememberNamesake(old, url))) continue;
          throw new RegistrationRefused(
            `The slug "${slug}" belongs to another agent of yours, at ${old.agent.url}. Give this one another name or slug. If it is to replace that one, unregister "${slug}" first.`,
          );
        }
      }
      const namesakes = old?.owner === owner ? old.agent.namesakes?.filter((it) => it !== url) : undefined;
      const record = { url, publisher, catalog, held, ...fields, alive: true, namesakes };
      if (!(await this.#put(slug, owner, record, old))) continue;
      const stored = this.cache.bySlug.get(slug);
      if (stored?.owner === owner) return stored;
    }
  }

  /** Fetches the card again. An agent whose card is gone, or would now be refused, keeps its old one and is marked. */
  async refresh(stored: CachedAgent): Promise<void> {
    const { agent, owner } = stored;
    const { slug, card, signature, endpoints } = agent;
    let outcome = { card, signature, endpoints, alive: false };
    try {
      const checked = await this.#read(agent);
      if (owner !== OPERATOR) this.#checkClaim({ ...agent, owner }, slug, checked);
      outcome = { ...checked.fields, alive: true };
    } catch (error) {
      if (this.#context.signal.aborted) return;
      if (agent.alive)
        this.#context.logger.warn({ agent: slug, reason: Object(error).message }, "An agent is marked dead");
    }
    await this.#put(slug, owner, { ...fieldsOf(stored), ...outcome }, stored);
  }

  /** Says whether it was still as given. */
  async remove({ agent, revision }: CachedAgent): Promise<boolean> {
    const removed = await this.table.remove(agent.slug, revision);
    if (removed) this.#context.logger.info({ audit: true, agent: agent.slug }, "An agent was removed");
    await this.cache.sync();
    return removed;
  }

  /** With `owner`, only if the agent is that owner's. Says whether there was one. */
  async removeSlug(slug: string, owner?: string): Promise<boolean> {
    await this.cache.sync();
    const stored = this.cache.bySlug.get(slug);
    if (!stored || stored.owner !== (owner ?? stored.owner)) return false;
    return (await this.remove(stored)) || this.removeSlug(slug, owner);
  }

  /** The operator's agent takes its endpoints from any publisher or catalog that has them. */
  async #evictOthersAt(endpoints: readonly string[], own: CachedAgent | undefined): Promise<void> {
    for (const other of this.cache.at(endpoints)) {
      if (other !== own && other.owner !== OPERATOR) await this.remove(other);
    }
  }

  async #read(location: AgentLocation): Promise<CheckedCard> {
    const found = await this.#context.upstreams.readCard(location);
    const { card, endpoints } = found;
    const refuse = (problem: string): A2AError => new A2AError("INVALID_AGENT_RESPONSE", `The card ${problem}`);
    if (card.name.trim() === "") throw refuse("has no name");
    if (endpoints.length === 0) throw refuse("has no interface with a usable address");
    if (card.skills.length > MAX_SKILLS) throw refuse(`has more than ${MAX_SKILLS} skills`);
    if (new Set(card.skills.map(({ id }) => id)).size < card.skills.length) throw refuse("has two skills of one id");
    const source = location.held ? undefined : siteOf(found.url);
    return { fields: { card, endpoints, signature: found.signature.status }, source, cardUrl: found.url.href };
  }

  /** Asks the address that has the slug now. Only an agent that has left it has moved. */
  async #relationTo({ agent }: CachedAgent, request: RegistrationRequest, checked: CheckedCard): Promise<Relation> {
    const present = await this.#read(agent).catch(() => undefined);
    this.#context.signal.throwIfAborted();
    if (!present || !isSameName(present.fields.card.name, agent.card.name)) {
      // A restart of one agent must not hand its callers to another that has been asking for its slug.
      const isNamesake = request.slug === undefined && agent.namesakes?.includes(request.url);
      return isNamesake ? "namesake" : "move";
    }
    if (present.cardUrl === checked.cardUrl) return "move";
    if (present.fields.endpoints.some((it) => checked.fields.endpoints.includes(it))) return "replica";
    const [ours, theirs] = await Promise.all([this.#keyIdsOf(agent), this.#keyIdsOf(request)]);
    this.#context.signal.throwIfAborted();
    const isReplica = isSameName(agent.card.name, checked.fields.card.name) && ours.some((id) => theirs.includes(id));
    return isReplica ? "replica" : "namesake";
  }

  /** The ids of the keys that sign an agent's webhooks. Its replicas share them, since they are kept in its store. */
  async #keyIdsOf(agent: AgentLocation): Promise<string[]> {
    const url = new URL(agent.url);
    url.pathname = url.pathname.replace(/\/\.well-known\/[^/]+$|\/$/, "") + WEBHOOK_KEYS_PATH;
    const jwks = await this.#context.upstreams.readJson(url, agent, KEYS_LIMITS).catch(() => undefined);
    if (!Array.isArray(jwks?.keys)) return [];
    return jwks.keys.flatMap((key: unknown) => (isObject(key) && typeof key.kid === "string" ? key.kid : []));
  }

  /** Says whether the agent was still as given. */
  async #rememberNamesake(stored: CachedAgent, url: string): Promise<boolean> {
    const { slug, publisher, namesakes = [] } = stored.agent;
    if (namesakes.includes(url)) return true;
    const fields = { ...fieldsOf(stored), namesakes: [...namesakes, url].slice(-MAX_NAMESAKES) };
    const written = await this.#put(slug, stored.owner, fields, stored);
    if (written) this.#context.logger.warn({ agent: slug, publisher, url }, "A second agent was refused this slug");
    return written;
  }

  #slugFor({ owner, url, catalog, slug }: RegistrationRequest, { fields: { card, endpoints } }: CheckedCard): string {
    if (slug !== undefined) return slug;
    // To a publisher, its own name at a new address may be a move. A list names agents that are there side by side.
    const isList = owner === OPERATOR || catalog !== undefined;
    const own = this.cache.at(endpoints).find((it) => it.owner === owner && (!isList || it.agent.url === url));
    if (own) return own.agent.slug;
    // No other slug has a dot, so a catalog cannot take a name that a publisher or a policy counts on.
    const prefix = catalog === undefined ? "" : `${asciiSlug(new URL(catalog).host || "file")}.`;
    const named = asciiSlug(card.name);
    const holder = this.cache.bySlug.get(prefix + named);
    if (!isList) {
      // Different names can make one slug, as "C++ Helper" and "C# Helper" do.
      const apart = slugWithDigest(named, card.name.toLowerCase());
      const isOfOtherName = holder?.owner === owner && !isSameName(holder.agent.card.name, card.name);
      return isOfOtherName || this.cache.bySlug.get(apart)?.owner === owner ? apart : named;
    }
    const isTaken = holder
      ? holder.agent.url !== url && (holder.owner === owner || catalog !== undefined)
      : this.#reserved.has(prefix + named);
    return prefix + (isTaken ? slugWithDigest(named, url) : named);
  }

  #checkClaim(
    { owner, publisher }: RegistrationRequest,
    slug: string,
    { fields: { endpoints }, source }: CheckedCard,
  ): void {
    const holder = this.cache.bySlug.get(slug);
    if (holder ? holder.owner !== owner : this.#reserved.has(slug))
      throw new RegistrationRefused(`The slug "${slug}" belongs to someone else. Choose another slug or name.`);
    // A second slug for one agent would be a way around the policy for the first.
    if (this.cache.at(endpoints).some((other) => other !== holder))
      throw new RegistrationRefused("The card leads to an agent that is registered under another slug");
    // One path has many spellings, and only a server knows which of them are different agents.
    const sites = endpoints.filter((it) => !holder?.agent.endpoints.includes(it)).map(siteIn);
    const isForeign = (other: CachedAgent): boolean =>
      other.owner !== owner && siteOf(new URL(other.agent.url)) !== source;
    if (sites.some((site) => site !== source && this.cache.hasOn(site, isForeign)))
      throw new RegistrationRefused(
        "The card leads to the server of someone else's agent, so it must be served from there",
      );
    if (!holder && publisher !== undefined && this.ownedBy(owner).length >= MAX_AGENTS_PER_PUBLISHER)
      throw new RegistrationRefused(`A publisher may register ${MAX_AGENTS_PER_PUBLISHER} agents. Remove one first.`);
  }

  async #put(slug: string, owner: string, fields: AgentFields, old: CachedAgent | undefined): Promise<boolean> {
    const now = Date.now();
    const before = old?.owner === owner ? old.agent : undefined;
    const same = (key: string): boolean => jsonEqual(Object(fields)[key], Object(before)[key]);
    if (before && Object.keys(fields).every(same)) return true;
    const record: AgentRecord = {
      ...fields,
      createdAt: before?.createdAt ?? now,
      updatedAt: before && same("card") ? before.updatedAt : now,
    };
    const dueIn = fields.held ? null : this.#context.refresh;
    const row = { slug, owner, record: JSON.stringify(record), texts: textsOf(fields.card), dueIn };
    const written = await this.table.put(row, old?.revision);
    if (written && fields.publisher !== undefined && before?.url !== fields.url)
      this.#context.logger.info({ audit: true, agent: slug, publisher: fields.publisher }, "An agent was registered");
    await this.cache.sync();
    return written;
  }
}
