/** Listing and searching the console's hub. Only an entry that passes through here can be called. */
import { type CatalogEntry, type RegistryOptions, readCatalog, searchAgents } from "../index.ts";
import { type Agents, listedId } from "./agents.ts";
import type { AgentEntry, HubPage, HubQuery, Listing } from "./api.ts";

const PAGE_SIZE = 25;

interface Visit {
  readonly visitor: string;
  readonly signal: AbortSignal;
}

/** The hub, with the part of `connect`'s options that a registry takes. */
function hubFor(agents: Agents, visitor: string): { url: URL; options: RegistryOptions } {
  const { url, options } = agents.hub(visitor);
  const { token, headers, tls, allowHosts, fetch, resolve, timeout, nats } = options;
  return { url, options: { token, headers, tls, allowHosts, fetch, resolve, timeout, nats } };
}

export async function browse(agents: Agents, query: HubQuery, { visitor, signal }: Visit): Promise<HubPage> {
  const { url, options } = hubFor(agents, visitor);
  const { text, tag, skill, accepts, produces, page } = query;
  const shown = (entries: CatalogEntry[]): Listing[] => entries.flatMap((entry) => listing(agents, entry, visitor));
  if (text) {
    const filter = { tags: tag, capabilities: skill, inputModes: accepts, outputModes: produces };
    const found = await searchAgents(url, text, { ...options, signal, filter, pageSize: PAGE_SIZE, pageToken: page });
    return { listings: shown(found.results.slice(0, PAGE_SIZE)), next: found.pageToken };
  }
  const entries = (await readCatalog(url, { ...options, signal }))
    .filter(({ tags, capabilities }) => has(tags, tag) && has(capabilities, skill))
    .sort((a, b) => a.displayName.localeCompare(b.displayName));
  const start = Number(page) || 0;
  const end = start + PAGE_SIZE;
  const next = end < entries.length ? String(end) : undefined;
  return { listings: shown(entries.slice(start, end)), total: entries.length, next };
}

export async function findListed(agents: Agents, id: string, { visitor, signal }: Visit): Promise<AgentEntry | null> {
  const known = agents.entry(id, visitor);
  if (known) return known;
  const { url, options } = hubFor(agents, visitor);
  const entry = (await readCatalog(url, { ...options, signal })).find((each) => listedId(each) === id);
  return (entry && agents.admit(entry, visitor)) ?? null;
}

function has(values: readonly string[] | undefined, wanted: string | undefined): boolean {
  return !wanted || (values ?? []).some((value) => value.toLowerCase() === wanted.toLowerCase());
}

function listing(agents: Agents, entry: CatalogEntry, visitor: string): Listing | [] {
  const admitted = agents.admit(entry, visitor);
  if (!admitted) return [];
  const { description, version, tags, capabilities, metadata } = entry;
  const state = { isDown: metadata?.alive === false, isSigned: metadata?.signature === "verified" };
  return { ...admitted, ...state, description, version, tags: tags ?? [], skills: capabilities ?? [] };
}
