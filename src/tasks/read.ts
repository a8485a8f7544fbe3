/** Reading a log in pages, so that no read holds much more than one row that it does not keep. */
import type { Head, LogStore, Page, Range, Row } from "../store/ports/index.ts";
import { DamagedRecord } from "./damage.ts";
import { TaskRecord } from "./record.ts";
import { decodeRow } from "./rows.ts";

type PageLimits = Omit<Range, "after">;

/** For a reader who passes rows on, and of whom there may be thousands. */
export const SMALL_PAGE: PageLimits = { rows: 64, size: 256 * 1024 };
/** For a reader who wants all the rest. */
const LARGE_PAGE: PageLimits = { rows: 4096, size: 4 * 2 ** 20 };

/** The rows after a position: as many as fit into the limits, but at least one if there is any. */
export async function readPage(
  store: LogStore,
  id: string,
  after: number,
  limits: PageLimits = SMALL_PAGE,
): Promise<Page | undefined> {
  const page = await store.read(id, { after, ...limits });
  if (page?.rows.length !== 0 || page.nextSize === undefined) return page;
  return store.read(id, { after, rows: 1, size: page.nextSize });
}

/** Whether the log has no rows past this page. */
export function isLastPage({ head, rows, nextSize }: Page): boolean {
  return nextSize === undefined && (rows.at(-1)?.position ?? head.position) >= head.position;
}

/** The pages after a position, up to the end of the log. There are no more once the task has been deleted. */
export async function* pagesAfter(store: LogStore, id: string, position: number): AsyncGenerator<Page> {
  for (let after = position; ; ) {
    const page = await readPage(store, id, after, LARGE_PAGE);
    if (!page) return;
    yield page;
    if (isLastPage(page)) return;
    after = page.rows.at(-1)?.position ?? after;
  }
}

/** A task's head and its record. A record that a run shares may be further than the head. */
export interface Loaded {
  readonly head: Head;
  readonly record: TaskRecord;
}

/**
 * Makes a task's record of the rows that follow its head's `start`, or adds those that follow `known` to that.
 * @param first The first page of them.
 */
export async function readRecord(store: LogStore, first: Page, known?: TaskRecord): Promise<Loaded | undefined> {
  const { id, start } = first.head;
  const before = { id, position: start, statusRow: 0 };
  const topics = ["message", "artifact", "metadata", "link"] as const;
  const [shown = []] = start > 0 && !known ? await store.select([before], { topics }) : [];
  let record = known;
  let page: Page | undefined = first;
  while (page) {
    const { head, rows }: Page = page;
    try {
      if (!record && shown.length + rows.length > 0) record = begin(first.head, shown, rows);
      for (const row of rows) if (record && row.position > record.position) record.add(decodeRow(row));
      if (isLastPage(page)) {
        if (record && record.position >= head.position) return { head, record };
        throw new Error("Entries are missing");
      }
    } catch (error) {
      return { head, record: new DamagedRecord(head, error) };
    }
    page = await readPage(store, id, record?.position ?? start, LARGE_PAGE);
  }
  return undefined;
}

/** Adds to a record what its log has gained. */
export async function catchUp(store: LogStore, record: TaskRecord): Promise<Loaded | undefined> {
  const page = await readPage(store, record.id, record.position);
  return page && readRecord(store, page, record);
}

/** A record up to the head's `start` or, where that is 0, of the first of `rows`. */
function begin(head: Head, shown: readonly Row[], rows: readonly Row[]): TaskRecord {
  const decoded = (head.start > 0 ? shown : rows.slice(0, 1)).map(decodeRow);
  const [row] = decoded;
  const entry = row?.entries[0];
  if (!row || !entry || !("turn" in entry)) throw new Error("The first message is missing");
  const record = new TaskRecord(head.id, head.contextId, head, entry.turn);
  if (head.start > 0) record.skipTo(head.start, decoded);
  else record.add(row);
  return record;
}
