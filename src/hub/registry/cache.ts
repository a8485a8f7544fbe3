import { hash } from "node:crypto";
import type { AgentRow, RegistryStore } from "../../store/index.ts";
import type { RegisteredAgent } from "../options.ts";
import { siteIn } from "./addresses.ts";

/** What a row's `record` holds. */
export interface AgentRecord extends Omit<RegisteredAgent, "slug" | "id"> {
  readonly createdAt: number;
  /** The addresses of other agents that asked for its slug while it was running. They do not get it when it stops. */
  readonly namesakes?: readonly string[];
}

export interface CachedAgent {
  readonly agent: RegisteredAgent & AgentRecord;
  readonly owner: string;
  readonly revision: number;
  /** This and the next two are what a search reads of every match, kept side by side for its speed. */
  readonly alive: boolean;
  readonly nameWords: number;
  /** The ids of its skills. */
  readonly skills: readonly string[];
}

type ChangeListener = (slug: string) => void;

/** This replica's copy of the registry, so that neither a call nor a policy waits for the database. */
export class RegistryCache {
  readonly bySlug = new Map<string, CachedAgent>();
  readonly byRevision = new Map<number, CachedAgent>();
  readonly #listeners = new Set<ChangeListener>();
  readonly #byEndpoint = new Map<string, Set<CachedAgent>>();
  readonly #table: RegistryStore;
  #revision = 0;
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(table: RegistryStore) {
    this.#table = table;
  }

  /** Tells of each agent that is added, changed or removed, on any replica. Gives the way to stop. */
  watch(listener: ChangeListener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** The agents whose calls go to any of these. */
  at(endpoints: readonly string[]): CachedAgent[] {
    return [...new Set(endpoints.flatMap((endpoint) => [...(this.#byEndpoint.get(endpoint) ?? [])]))];
  }

  /** Whether calls go to this site for an agent that passes the test. A site may have thousands, so none is copied. */
  hasOn(site: string, test: (stored: CachedAgent) => boolean): boolean {
    for (const stored of this.#byEndpoint.get(site) ?? []) if (test(stored)) return true;
    return false;
  }

  /** Resolves once it has every write that was committed before the call. */
  sync(): Promise<void> {
    if (this.#next) return this.#next;
    this.#next = this.#last.then(() => {
      this.#next = undefined;
      return this.#read();
    });
    this.#last = this.#next.catch(() => {});
    return this.#next;
  }

  async #read(): Promise<void> {
    const revision = await this.#table.revision();
    if (revision === this.#revision) return;
    // The counter only goes back when the database is restored from a backup.
    for (const row of await this.#table.since(revision < this.#revision ? 0 : this.#revision)) {
      if (this.bySlug.get(row.slug)?.revision !== row.revision) this.#set(row.slug, cachedAgentOf(row));
    }
    if ((await this.#table.count()) < this.bySlug.size) {
      const slugs = new Set(await this.#table.slugs());
      for (const slug of this.bySlug.keys()) if (!slugs.has(slug)) this.#set(slug, undefined);
    }
    this.#revision = revision;
  }

  #set(slug: string, stored: CachedAgent | undefined): void {
    const old = this.bySlug.get(slug);
    if (old) {
      this.bySlug.delete(slug);
      this.byRevision.delete(old.revision);
      for (const endpoint of indexKeysOf(old)) {
        const sharing = this.#byEndpoint.get(endpoint);
        if (sharing?.delete(old) && sharing.size === 0) this.#byEndpoint.delete(endpoint);
      }
    }
    if (stored) {
      this.bySlug.set(slug, stored);
      this.byRevision.set(stored.revision, stored);
      for (const endpoint of indexKeysOf(stored))
        this.#byEndpoint.set(endpoint, (this.#byEndpoint.get(endpoint) ?? new Set()).add(stored));
    }
    for (const listener of this.#listeners) listener(slug);
  }
}

const indexKeysOf = ({ agent }: CachedAgent): string[] => [...agent.endpoints, ...agent.endpoints.map(siteIn)];

function cachedAgentOf({ slug, owner, revision, record }: AgentRow): CachedAgent {
  const fields: AgentRecord = JSON.parse(record);
  // Tasks are stored under this id, so its form is part of the store's format.
  const digest = hash("sha256", JSON.stringify([owner, fields.url]), "base64url").slice(0, 22);
  // With a spread, V8 gives each agent a shape of its own, which slows a search that reads thousands.
  const agent = Object.assign(fields, { slug, id: `${slug}:${digest}` });
  const { name, skills } = agent.card;
  return {
    agent,
    owner,
    revision,
    alive: agent.alive,
    nameWords: name.split(" ").length,
    skills: skills.map(({ id }) => id),
  };
}
