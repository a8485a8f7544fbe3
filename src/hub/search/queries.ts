/** The catalog, the list and the search of Agentic Resource Discovery. */

import { catalogIdentifier, type DirectoryRequest } from "../../gateway/index.ts";
import { invalidField, isObject } from "../../protocol/index.ts";
import type { HubOptions } from "../options.ts";
import type { Registry } from "../registry/registry.ts";
import { listFilter, ordered, searchFilter } from "./filters.ts";
import { best, weigh } from "./ranking.ts";
import { type AgentView, cardIn, entryOf, viewOf } from "./views.ts";
import { queryWords } from "./words.ts";

const MAX_PAGE_SIZE = 100;
const QUERY_LENGTH = 2000;

type SearchMethod = (request: DirectoryRequest) => Promise<object>;

export function queriesOf(
  { allow, name = "Holdfast hub" }: HubOptions,
  { cache, table }: Registry,
): Record<"catalog" | "list" | "records" | "search", SearchMethod> {
  async function visibleTo({ caller }: DirectoryRequest): Promise<AgentView[]> {
    await cache.sync();
    return [...cache.bySlug.values()].flatMap((stored) => viewOf(stored, caller, allow) ?? []);
  }

  async function listPage(
    request: DirectoryRequest,
    show: (view: AgentView) => object | Promise<object>,
  ): Promise<object> {
    const asked = (key: string): string => request.query.get(key) ?? "";
    const page = pager(Number(asked("pageSize")), 20, asked("pageToken"));
    const test = listFilter(asked("filter"), request.home);
    const views = ordered((await visibleTo(request)).filter(test), asked("orderBy"));
    const items = await Promise.all(views.slice(page.start, page.end).map(show));
    return { items, total: views.length, pageToken: page.next(views.length) };
  }

  /** The OASF record of the card that the gateway gives this caller. */
  async function recordOf(view: AgentView, request: DirectoryRequest): Promise<object> {
    const { recordFromCard } = await import("../../bridges/oasf/index.ts");
    const { agent } = view.stored;
    const card = await request.servedCard(agent, cardIn(view));
    return recordFromCard(card, {
      draft: true,
      authors: [card.provider?.organization || name],
      createdAt: new Date(agent.updatedAt),
      annotations: { "holdfast.slug": agent.slug, ...(agent.catalog !== undefined && { "holdfast.imported": "true" }) },
    });
  }

  return {
    async catalog(request) {
      const agents = ordered(await visibleTo(request), "").map((view) => entryOf(view, request));
      // This entry is how a reader of the catalog learns where to search.
      const registry = {
        identifier: `${catalogIdentifier(request.home, "registry")}:search`,
        displayName: name,
        type: "application/ai-registry+json",
        url: `${request.base}/`,
      };
      return { specVersion: "1.0", host: { displayName: name }, entries: [...agents, registry] };
    },

    list: (request) => listPage(request, (view) => entryOf(view, request)),

    records: (request) => listPage(request, (view) => recordOf(view, request)),

    async search(request) {
      const { caller } = request;
      const body = await request.json();
      if (!isObject(body) || !isObject(body.query))
        throw invalidField("query", 'must be like { "text": "book a flight" }');
      const { text, filter } = body.query;
      if (typeof text !== "string" || text.trim() === "" || text.length > QUERY_LENGTH)
        throw invalidField("query.text", `must be from 1 to ${QUERY_LENGTH} characters`);
      const page = pager(body.pageSize ?? 0, 10, body.pageToken ?? "");
      const test = searchFilter(filter ?? {}, request.home);
      const [matches] = await Promise.all([table.textsWith(queryWords(text)), cache.sync()]);
      const found = weigh(matches, (revision) => {
        const stored = cache.byRevision.get(revision);
        const view = stored && viewOf(stored, caller, allow);
        return view && test(view) ? view : undefined;
      });
      const items = best(found, page.end).slice(page.start);
      const results = items.map(({ view, score }) => ({
        ...entryOf(view, request),
        score: Math.ceil(100 * Math.min(score, 1)),
        source: `${request.base}/`,
      }));
      return { results, pageToken: page.next(found.length) };
    },
  };
}

/** A token counts what its caller has seen, and so says nothing of what lay between. */
function pager(
  size: unknown,
  defaultSize: number,
  token: unknown,
): { start: number; end: number; next(total: number): string | undefined } {
  if (typeof size !== "number" || !Number.isInteger(size) || size < 0)
    throw invalidField("pageSize", "must be a whole number");
  if (typeof token !== "string" || !/^\d{0,9}$/.test(token))
    throw invalidField("pageToken", "must come from an earlier page");
  const start = Number(token);
  const end = start + Math.min(size || defaultSize, MAX_PAGE_SIZE);
  return { start, end, next: (total) => (end < total ? String(end) : undefined) };
}
