import type { NewRow, Page, Range, Row, Selection, Topic } from "../ports/index.ts";

interface LogRow extends Row {
  readonly topic: Topic | undefined;
  /** The earlier rows of its topic and key are replaced up to this position. It is 0 if the row replaces none. */
  replacesUpTo: number;
}

/** Most logs stay this short, and an index would take more memory than their rows. */
const SHORT = 8;

/** One task's rows. */
export class Log {
  #rows: LogRow[] = [];
  #index: TopicIndex | undefined;

  /** Adds the rows of one change to a log that ends at `end`. */
  append(rows: readonly NewRow[], end: number): void {
    let position = end;
    const added = rows.map(({ count, key, data, topic, replaces }) => {
      position += count;
      return { position, key, data, topic, replacesUpTo: replaces ? end : 0 };
    });
    if (this.#index) {
      for (const row of added) this.#rows.push(row);
      this.#index.add(added);
    } else {
      this.#rows = this.#rows.concat(added);
      if (this.#rows.length > SHORT) this.#index = new TopicIndex().add(this.#rows);
    }
  }

  page(range: Required<Range>): Omit<Page, "head"> {
    const rows: Row[] = [];
    let size = 0;
    for (let index = countUpTo(this.#rows, range.after); rows.length < range.rows; index++) {
      const row = this.#rows[index];
      if (!row) break;
      size += row.data.length;
      if (size > range.size) return { rows, nextSize: row.data.length };
      rows.push(toRow(row));
    }
    return { rows };
  }

  select(position: number, statusRow: number, { topics, lastMessages = Infinity }: Selection): Row[] {
    const current = this.#index?.current(position, topics, lastMessages) ?? currentRows(this.#rows, position, topics);
    const rows = lastMessages < current.length ? withLastMessages(current, lastMessages) : current;
    const status = statusRow > 0 ? this.#rows[countUpTo(this.#rows, statusRow) - 1] : undefined;
    if (status && !rows.includes(status)) rows.splice(countUpTo(rows, statusRow), 0, status);
    return rows.map(toRow);
  }
}

/** The rows up to `position` that have one of the topics and had not been replaced by then. */
function currentRows(rows: readonly LogRow[], position: number, topics: readonly Topic[]): LogRow[] {
  let current: LogRow[] = [];
  for (const row of rows) {
    const { topic, key, replacesUpTo } = row;
    if (row.position > position) break;
    if (!topic || !topics.includes(topic)) continue;
    if (replacesUpTo > 0)
      current = current.filter((old) => old.topic !== topic || old.key !== key || old.position > replacesUpTo);
    current.push(row);
  }
  return current;
}

function withLastMessages(rows: readonly LogRow[], count: number): LogRow[] {
  let surplus = rows.filter(({ topic }) => topic === "message").length - count;
  return rows.filter(({ topic }) => topic !== "message" || surplus-- <= 0);
}

/** Finds what `currentRows` does, without visiting the rows that are left out. */
class TopicIndex {
  /** By topic and then by key, in the order in which the keys first came. */
  readonly #rows = new Map<Topic, Map<number, LogRow[]>>();

  add(rows: readonly LogRow[]): this {
    for (const row of rows) {
      if (!row.topic) continue;
      const byKey = this.#rows.get(row.topic) ?? new Map<number, LogRow[]>();
      const sameKey = byKey.get(row.key) ?? [];
      // Handed on, so that the latest row of a key says where its current rows begin.
      row.replacesUpTo ||= sameKey.at(-1)?.replacesUpTo ?? 0;
      sameKey.push(row);
      this.#rows.set(row.topic, byKey.set(row.key, sameKey));
    }
    return this;
  }

  current(position: number, topics: readonly Topic[], lastMessages: number): LogRow[] {
    const current: LogRow[] = [];
    for (const [topic, byKey] of this.#rows) {
      if (!topics.includes(topic)) continue;
      for (const rows of byKey.values()) {
        const end = countUpTo(rows, position);
        const latest = rows[end - 1];
        // This key came later, and so did all that follow it.
        if (!latest) break;
        const start = Math.max(countUpTo(rows, latest.replacesUpTo), topic === "message" ? end - lastMessages : 0);
        for (const row of rows.slice(start, end)) current.push(row);
      }
    }
    return current.sort((a, b) => a.position - b.position);
  }
}

/** How many of the rows are at or before a position. A binary search. */
function countUpTo(rows: readonly Row[], position: number): number {
  let low = 0;
  let high = rows.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((rows[middle]?.position ?? Infinity) > position) high = middle;
    else low = middle + 1;
  }
  return low;
}

function toRow({ position, key, data }: Row): Row {
  return { position, key, data };
}
