import { setMaxListeners } from "node:events";
import { brokerUrl, httpUrl } from "../../bindings/network/urls.ts";
import { A2AError, invalidField } from "../../protocol/errors.ts";
import { asciiSlug, SLUG_LENGTH, withDigest } from "../../server/http/catalog.ts";
import type { RegistryStore } from "../../store/ports/index.ts";
import type { Directory, Use } from "../agents.ts";
import type { HubContext } from "../context.ts";
import { endpointsOf, siteIn, siteOf, type Whereabouts } from "../upstreams.ts";
import { type AgentRecord, Mirror, type Stored } from "./mirror.ts";
import { textsOf } from "./ranking.ts";
import { viewOf } from "./views.ts";

/** The owner of the agents that the options name. A publisher's is its caller key, which never looks like this. */
export const OPERATOR = "hub";
const AGENTS_OF_A_PUBLISHER = 1000;
const SKILLS = 1000;
const NAMESAKES = 32;
const SLUG = new RegExp(`^[a-z\\d][a-z\\d-]{0,${SLUG_LENGTH - 1}}$`);

/** An agent that someone wants listed. */
export interface Application extends Whereabouts {
  readonly owner: string;
  /** By default the one that it has, or one made from its name. */
  readonly slug?: string;
}

type Needs = Pick<HubContext, "options" | "upstreams" | "store" | "clock" | "logger"> & { readonly refresh: number };
type Facts = Omit<AgentRecord, `${string}At`>;
interface Reading {
  readonly facts: Pick<AgentRecord, "card" | "signature" | "endpoints">;
  /** The site that served the card, unless a catalog held it. */
  readonly source: string | undefined;
  /** The card's address, after any redirects. */
  readonly cardUrl: string;
}

/** What a registration is to the agent that has its slug at another address. */
type Relation = "move" | "replica" | "namesake";

const isSameName = (one: string, other: string): boolean => one.toLowerCase() === other.toLowerCase();

/** The hub's own "no", as against whatever an agent answered. */
export class Refusal extends A2AError {
  constructor(message: string) {
    super("PERMISSION_DENIED", message);
  }
}

export function checkSlug(slug: unknown): string {
  if (typeof slug === "string" && SLUG.test(slug)) return slug;
  throw invalidField("slug", `must be up to ${SLUG_LENGTH} lower-case letters, digits and dashes, such as billing-eu`);
}

/** Only this becomes an agent's address, so nothing that a stranger writes is read as a file or a bare host. */
export function checkAddress(text: string): string {
  const url = text.length <= 2048 ? (brokerUrl(text.trim()) ?? httpUrl(text.trim())) : undefined;
  if (url && !url.username && !url.password) return url.href;
  throw invalidField("url", "must be an http or https URL, or one on a NATS broker, without a password");
}

function factsOf({ agent }: Stored): Facts {
  const { url, publisher, catalog, held, card, signature, endpoints, alive, namesakes } = agent;
  return { url, publisher, catalog, held, card, signature, endpoints, alive, namesakes };
}

/** Who is registered, and the rules for changing that. */
export class Registry implements Directory {
  readonly mirror: Mirror;
  readonly table: RegistryStore;
  readonly #needs: Needs;
  readonly #closing = new AbortController();
  readonly #reserved: ReadonlySet<string | undefined>;

  constructor(needs: Needs) {
    this.#needs = needs;
    setMaxListeners(0, this.signal);
    this.table = needs.store.registry;
    this.mirror = new Mirror(this.table);
    this.#reserved = new Set(needs.options.agents?.flatMap((each) => (typeof each === "string" ? [] : each.slug)));
  }

  /** Aborts when the hub closes. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  get(slug: string): Stored["agent"] | undefined {
    return this.mirror.bySlug.get(slug)?.agent;
  }

  isOpenTo(slug: string, caller: Use["caller"]): boolean {
    const stored = this.mirror.bySlug.get(slug);
    return stored !== undefined && viewOf(stored, caller, this.#needs.options.allow) !== undefined;
  }

  mayUse(use: Required<Use>): boolean {
    const { allow } = this.#needs.options;
    return !allow || allow(use) === true;
  }

  watch(listener: Parameters<Directory["watch"]>[0]): () => void {
    this.mirror.listeners.add(listener);
    return () => void this.mirror.listeners.delete(listener);
  }

  ownedBy(owner: string): Stored[] {
    return [...this.mirror.bySlug.values()].filter((stored) => stored.owner === owner);
  }

  /** Fetches and checks the card, and lists the agent. A write that loses to another is judged again. */
  async register(application: Application): Promise<Stored> {
    const { owner, url, publisher, catalog, held } = application;
    const reading = await this.#read(application);
    for (;;) {
      await this.mirror.sync();
      const slug = this.#slugFor(application, reading);
      const old = this.mirror.bySlug.get(slug);
      const { facts } = reading;
      if (owner !== OPERATOR) this.#checkClaim(application, slug, reading);
      else
        for (const rival of this.mirror.at(facts.endpoints))
          if (rival !== old && rival.owner !== OPERATOR) await this.remove(rival);
      if (old && publisher !== undefined && old.agent.url !== url) {
        const relation = await this.#relationTo(old, application, reading);
        if (relation === "replica") return old;
        if (relation === "namesake") {
          if (!(await this.#rememberNamesake(old, url))) continue;
          throw new Refusal(
            `The slug "${slug}" belongs to another agent of yours, at ${old.agent.url}. Give this one another name or slug. If it is to replace that one, unregister "${slug}" first.`,
          );
        }
      }
      const namesakes = old?.owner === owner ? old.agent.namesakes?.filter((it) => it !== url) : undefined;
      const record = { url, publisher, catalog, held, ...facts, alive: true, namesakes };
      if (!(await this.#put(slug, owner, record, old))) continue;
      const stored = this.mirror.bySlug.get(slug);
      if (stored?.owner === owner) return stored;
    }
  }

  /** Fetches the card again. An agent whose card is gone, or would now be refused, keeps its old one and is marked. */
  async refresh(stored: Stored): Promise<void> {
    const { agent, owner } = stored;
    const { slug, card, signature, endpoints } = agent;
    let outcome = { card, signature, endpoints, alive: false };
    try {
      const reading = await this.#read(agent);
      if (owner !== OPERATOR) this.#checkClaim({ ...agent, owner }, slug, reading);
      outcome = { ...reading.facts, alive: true };
    } catch (error) {
      if (this.signal.aborted) return;
      if (agent.alive)
        this.#needs.logger.warn({ agent: slug, reason: Object(error).message }, "An agent is marked dead");
    }
    await this.#put(slug, owner, { ...factsOf(stored), ...outcome }, stored);
  }

  /** Says whether it was still as given. */
  async remove({ agent, revision }: Stored): Promise<boolean> {
    const removed = await this.table.remove(agent.slug, revision);
    if (removed) this.#needs.logger.info({ audit: true, agent: agent.slug }, "An agent was removed");
    await this.mirror.sync();
    return removed;
  }

  /** With `owner`, only if the agent is that owner's. Says whether there was one. */
  async removeSlug(slug: string, owner?: string): Promise<boolean> {
    await this.mirror.sync();
    const stored = this.mirror.bySlug.get(slug);
    if (!stored || stored.owner !== (owner ?? stored.owner)) return false;
    return (await this.remove(stored)) || this.removeSlug(slug, owner);
  }

  stop(): void {
    this.#closing.abort(new A2AError("UNAVAILABLE", "The hub is closing"));
  }

  async #read(place: Whereabouts): Promise<Reading> {
    const found = await this.#needs.upstreams.readCard(place, this.signal);
    const { card } = found;
    const endpoints = endpointsOf(found);
    const refuse = (problem: string): A2AError => new A2AError("INVALID_AGENT_RESPONSE", `The card ${problem}`);
    if (card.name.trim() === "") throw refuse("has no name");
    if (endpoints.length === 0) throw refuse("has no interface with a usable address");
    if (card.skills.length > SKILLS) throw refuse(`has more than ${SKILLS} skills`);
    if (new Set(card.skills.map(({ id }) => id)).size < card.skills.length) throw refuse("has two skills of one id");
    const source = place.held ? undefined : siteOf(found.url);
    return { facts: { card, endpoints, signature: found.signature.status }, source, cardUrl: found.url.href };
  }

  /** Asks the address that has the slug now. Only an agent that has left it has moved. */
  async #relationTo({ agent }: Stored, application: Application, reading: Reading): Promise<Relation> {
    const present = await this.#read(agent).catch(() => undefined);
    this.signal.throwIfAborted();
    if (!present || !isSameName(present.facts.card.name, agent.card.name)) {
      // A restart of one agent must not hand its callers to another that has been asking for its slug.
      const isNamesake = application.slug === undefined && agent.namesakes?.includes(application.url);
      return isNamesake ? "namesake" : "move";
    }
    if (present.cardUrl === reading.cardUrl) return "move";
    if (present.facts.endpoints.some((it) => reading.facts.endpoints.includes(it))) return "replica";
    const keyIdsOf = (place: Whereabouts): Promise<string[]> =>
      this.#needs.upstreams.readKeyIds(place, this.signal).catch(() => []);
    const [ours, theirs] = await Promise.all([keyIdsOf(agent), keyIdsOf(application)]);
    this.signal.throwIfAborted();
    const isReplica = isSameName(agent.card.name, reading.facts.card.name) && ours.some((id) => theirs.includes(id));
    return isReplica ? "replica" : "namesake";
  }

  /** Says whether the agent was still as given. */
  async #rememberNamesake(stored: Stored, url: string): Promise<boolean> {
    const { slug, publisher, namesakes = [] } = stored.agent;
    if (namesakes.includes(url)) return true;
    const facts = { ...factsOf(stored), namesakes: [...namesakes, url].slice(-NAMESAKES) };
    const written = await this.#put(slug, stored.owner, facts, stored);
    if (written) this.#needs.logger.warn({ agent: slug, publisher, url }, "A second agent was refused this slug");
    return written;
  }

  #slugFor({ owner, url, catalog, slug }: Application, { facts: { card, endpoints } }: Reading): string {
    if (slug !== undefined) return slug;
    // To a publisher, its own name at a new address may be a move. A list names agents that are there side by side.
    const isList = owner === OPERATOR || catalog !== undefined;
    const own = this.mirror.at(endpoints).find((it) => it.owner === owner && (!isList || it.agent.url === url));
    if (own) return own.agent.slug;
    // No other slug has a dot, so a catalog cannot take a name that a publisher or a policy counts on.
    const prefix = catalog === undefined ? "" : `${asciiSlug(new URL(catalog).host || "file")}.`;
    const named = asciiSlug(card.name);
    const holder = this.mirror.bySlug.get(prefix + named);
    if (!isList) {
      // Different names can make one slug, as "C++ Helper" and "C# Helper" do.
      const apart = withDigest(named, card.name.toLowerCase());
      const isOfOtherName = holder?.owner === owner && !isSameName(holder.agent.card.name, card.name);
      return isOfOtherName || this.mirror.bySlug.get(apart)?.owner === owner ? apart : named;
    }
    const isTaken = holder
      ? holder.agent.url !== url && (holder.owner === owner || catalog !== undefined)
      : this.#reserved.has(prefix + named);
    return prefix + (isTaken ? withDigest(named, url) : named);
  }

  #checkClaim({ owner, publisher }: Application, slug: string, { facts: { endpoints }, source }: Reading): void {
    const holder = this.mirror.bySlug.get(slug);
    if (holder ? holder.owner !== owner : this.#reserved.has(slug))
      throw new Refusal(`The slug "${slug}" belongs to someone else. Choose another slug or name.`);
    // A second slug for one agent would be a way around the policy for the first.
    if (this.mirror.at(endpoints).some((other) => other !== holder))
      throw new Refusal("The card leads to an agent that is registered under another slug");
    // One path has many spellings, and only a server knows which of them are different agents.
    const sites = endpoints.filter((it) => !holder?.agent.endpoints.includes(it)).map(siteIn);
    const isForeign = (other: Stored): boolean => other.owner !== owner && siteOf(new URL(other.agent.url)) !== source;
    if (sites.some((site) => site !== source && this.mirror.hasOn(site, isForeign)))
      throw new Refusal("The card leads to the server of someone else's agent, so it must be served from there");
    if (!holder && publisher !== undefined && this.ownedBy(owner).length >= AGENTS_OF_A_PUBLISHER)
      throw new Refusal(`A publisher may register ${AGENTS_OF_A_PUBLISHER} agents. Remove one first.`);
  }

  async #put(slug: string, owner: string, facts: Facts, old: Stored | undefined): Promise<boolean> {
    const now = this.#needs.clock.now();
    const before = old?.owner === owner ? old.agent : undefined;
    const same = (key: string): boolean => JSON.stringify(Object(facts)[key]) === JSON.stringify(Object(before)[key]);
    if (before && Object.keys(facts).every(same)) return true;
    const record: AgentRecord = {
      ...facts,
      createdAt: before?.createdAt ?? now,
      updatedAt: before && same("card") ? before.updatedAt : now,
    };
    const dueIn = facts.held ? null : this.#needs.refresh;
    const row = { slug, owner, record: JSON.stringify(record), texts: textsOf(facts.card), dueIn };
    const written = await this.table.put(row, old?.revision);
    if (written && facts.publisher !== undefined && before?.url !== facts.url)
      this.#needs.logger.info({ audit: true, agent: slug, publisher: facts.publisher }, "An agent was registered");
    await this.mirror.sync();
    return written;
  }
}
