/** The catalog, the list and the search of Agentic Resource Discovery. */
import type { HttpRequest } from "../../bindings/http/server.ts";
import type { CatalogEntry } from "../../client/discovery/catalog-entry.ts";
import { isObject } from "../../protocol/decode.ts";
import { invalidField } from "../../protocol/errors.ts";
import type { Caller } from "../../security/scheme.ts";
import { identifierOf } from "../../server/http/catalog.ts";
import type { HubContext } from "../context.ts";
import { listFilter, ordered, searchFilter } from "./filters.ts";
import { best, weigh } from "./ranking.ts";
import type { Registry } from "./registry.ts";
import { entryOf, type View, viewOf } from "./views.ts";
import { queryWords } from "./words.ts";

const PAGE = 100;
const QUERY_LENGTH = 2000;

export interface Finding {
  readonly name: string;
  catalog(request: HttpRequest, caller: Caller | undefined): Promise<CatalogEntry[]>;
  list(request: HttpRequest, caller: Caller | undefined): Promise<object>;
  /** The list, as OASF records. */
  records(request: HttpRequest, caller: Caller | undefined): Promise<object>;
  search(request: HttpRequest, caller: Caller | undefined, body: unknown): Promise<object>;
}

export function finding(hub: HubContext, { mirror, table }: Registry): Finding {
  const { options, base } = hub;
  const { allow, name = "Holdfast hub" } = options;

  async function visibleTo(caller: Caller | undefined): Promise<View[]> {
    await mirror.sync();
    return [...mirror.bySlug.values()].flatMap((stored) => viewOf(stored, caller, allow) ?? []);
  }

  function entriesOf(views: readonly View[], request: HttpRequest): CatalogEntry[] {
    const [home, reached] = [base(), base(request)];
    return views.map((view) => entryOf(view, home, reached));
  }

  async function listed(
    request: HttpRequest,
    caller: Caller | undefined,
    show: (views: View[]) => object[] | Promise<object[]>,
  ): Promise<object> {
    const asked = (key: string): string => request.query?.get(key) ?? "";
    const page = pager(Number(asked("pageSize")), 20, asked("pageToken"));
    const test = listFilter(asked("filter"), base());
    const views = ordered((await visibleTo(caller)).filter(test), asked("orderBy"));
    const items = await show(views.slice(page.start, page.end));
    return { items, total: views.length, pageToken: page.next(views.length) };
  }

  return {
    name,

    async catalog(request, caller) {
      // This entry is how a reader of the catalog learns where to search.
      const identifier = `${identifierOf(base(), "registry")}:search`;
      const registry = {
        identifier,
        displayName: name,
        type: "application/ai-registry+json",
        url: `${base(request)}/`,
      };
      return [...entriesOf(ordered(await visibleTo(caller), ""), request), registry];
    },

    list: (request, caller) => listed(request, caller, (views) => entriesOf(views, request)),

    async records(request, caller) {
      const { recordOf } = await import("../oasf/export.ts");
      return listed(request, caller, (views) => Promise.all(views.map((view) => recordOf(hub, view, request, name))));
    },

    async search(request, caller, body) {
      if (!isObject(body) || !isObject(body.query))
        throw invalidField("query", 'must be like { "text": "book a flight" }');
      const { text, filter } = body.query;
      if (typeof text !== "string" || text.trim() === "" || text.length > QUERY_LENGTH)
        throw invalidField("query.text", `must be from 1 to ${QUERY_LENGTH} characters`);
      const page = pager(body.pageSize ?? 0, 10, body.pageToken ?? "");
      const test = searchFilter(filter ?? {}, base());
      const [matches] = await Promise.all([table.textsWith(queryWords(text)), mirror.sync()]);
      const found = weigh(matches, (revision) => {
        const stored = mirror.byRevision.get(revision);
        const view = stored && viewOf(stored, caller, allow);
        return view && test(view) ? view : undefined;
      });
      const items = best(found, page.end).slice(page.start);
      const reached = base(request);
      const results = items.map(({ view, score }) => ({
        ...entryOf(view, base(), reached),
        score: Math.ceil(100 * Math.min(score, 1)),
        source: `${reached}/`,
      }));
      return { results, pageToken: page.next(found.length) };
    },
  };
}

/** A token counts what its caller has seen, and so says nothing of what lay between. */
function pager(
  size: unknown,
  usual: number,
  token: unknown,
): { start: number; end: number; next(total: number): string | undefined } {
  if (typeof size !== "number" || !Number.isInteger(size) || size < 0)
    throw invalidField("pageSize", "must be a whole number");
  if (typeof token !== "string" || !/^\d{0,9}$/.test(token))
    throw invalidField("pageToken", "must come from an earlier page");
  const start = Number(token);
  const end = start + Math.min(size || usual, PAGE);
  return { start, end, next: (total) => (end < total ? String(end) : undefined) };
}
