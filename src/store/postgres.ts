import pg from "pg";
import type { Applied, HubStore } from "./ports/index.ts";
import { connect, targetOf } from "./postgres/connection.ts";
import { Hints } from "./postgres/hints.ts";
import { logReader } from "./postgres/log.ts";
import { prepareDatabase } from "./postgres/migrations.ts";
import { qualify } from "./postgres/schema.ts";
import type { OpenOptions } from "./progress.ts";
import type { FlatChange } from "./sql/changes.ts";
import { UNDER_WAY } from "./sql/columns.ts";
import type { Parameter, Queries } from "./sql/driver.ts";
import { cannotOpen, sqlStore } from "./sql/store.ts";

/** A deadlock, and two replicas making the same task, or a sole one in the same context. Either undoes the statement, and a second try settles it. */
const RETRIED = new Set(["40P01", "23505"]);
const ATTEMPTS = 5;
const COMMIT = "SELECT * FROM holdfast_commit($1, $2, $3, $4)";
/** A batch with more characters than this is halved, to stay far below the limits on one string and one parameter. */
const STATEMENT_SIZE = 48 * 2 ** 20;
/** One more column to return, which makes its statement wait for the disk where the server is set not to. */
const SYNCED =
  "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";
/**
 * A commit on a connection that hangs holds up every renewal of this replica, so it is given up in time for the default
 * lease. One that is large, or follows a slow one, gets the usual timeout: the server may only be busy.
 */
const PROMPT = { timeout: 5000, size: 2 ** 20, after: 1000 };

type AppliedRow = [place: number, position: number, fence: number, hooked: number];

/**
 * A store that replicas share. Each operation is a single statement outside any transaction, so a paused replica holds
 * no lock, and nothing but `watch` depends on a session.
 */
export async function postgresStore(url: string, options: OpenOptions): Promise<HubStore> {
  const target = targetOf(url);
  const { location } = target;
  const database = await connect(target).catch((error: unknown) => {
    throw cannotOpen(location, error);
  });
  const { pool } = database;
  const schema = await prepareDatabase(pool, target.schema, options).catch(async (error: unknown) => {
    await pool.end();
    throw cannotOpen(location, error);
  });
  const hints = new Hints(database, schema);
  let lastCommitTook = 0;
  const underWay = new Set<Promise<unknown>>();

  /** Ending the pool would leave a statement that still waits for a connection unanswered. */
  function tracked<T>(work: Promise<T>): Promise<T> {
    underWay.add(work);
    return work.finally(() => underWay.delete(work));
  }

  async function query<Row extends unknown[]>(
    text: string,
    parameters: readonly Parameter[],
    timeout?: number,
  ): Promise<Row[]> {
    const statement = {
      text: qualify(text, schema),
      values: [...parameters],
      rowMode: "array" as const,
      query_timeout: timeout,
    };
    for (let attempt = 1; ; attempt++) {
      try {
        return (await pool.query<Row>(statement)).rows;
      } catch (error) {
        if (!(error instanceof pg.DatabaseError && RETRIED.has(error.code ?? "")) || attempt === ATTEMPTS) throw error;
      }
    }
  }

  async function write<Row extends unknown[]>(text: string, parameters: readonly Parameter[]): Promise<Row[]> {
    const rows = await query<Row>(`${text}, ${SYNCED}`, parameters);
    for (const row of rows) row.pop();
    return rows;
  }

  async function commit(changes: readonly FlatChange[]): Promise<(Applied | undefined)[]> {
    const size = sizeOf(changes);
    if (changes.length > 1 && size > STATEMENT_SIZE) {
      const half = changes.length >> 1;
      return [...(await commit(changes.slice(0, half))), ...(await commit(changes.slice(half)))];
    }
    const existing = changes.flatMap(({ task_id, agent }) => (agent === undefined && task_id) || []);
    const timeout = size < PROMPT.size && lastCommitTook < PROMPT.after ? PROMPT.timeout : undefined;
    const sentAt = performance.now();
    const rows = await query<AppliedRow>(COMMIT, [existing, ...toJson(changes)], timeout).finally(() => {
      lastCommitTook = performance.now() - sentAt;
    });
    const results = changes.map((): Applied | undefined => undefined);
    for (const [place, position, fence, hooked] of rows) results[place] = { position, fence, hooked: hooked === 1 };
    changes.forEach((change, place) => {
      if (results[place] && change.task_id && concernsOthers(change)) hints.changed(change.task_id);
    });
    return results;
  }

  const read: Queries["read"] = (sql, parameters) => tracked(query(sql, parameters));
  const store = sqlStore({
    location,
    now: "floor(date_part('epoch', now()) * 1000)",
    lock: "FOR UPDATE",
    elements: "json_array_elements",
    textsWithWords: `
      SELECT array_to_json(ARRAY(SELECT id FROM holdfast_words WHERE words @@ plainto_tsquery('holdfast_english', word)))::text
      FROM unnest($1::text[]) AS word`,
    underWay: [UNDER_WAY],
    among: (column, parameter) => `${column} = ANY (${parameter})`,
    merged: (selects, first) => `${selects.map((select) => `(${select} ${first})`).join(" UNION ALL ")} ${first}`,
    read,
    ...logReader(read),
    write: (sql, parameters) => tracked(write(sql, parameters)),
    commit: (changes) => tracked(commit(changes)),
    async close() {
      while (underWay.size > 0) await Promise.allSettled(underWay);
      await hints.close();
      await pool.end();
    },
  });
  return { ...store, watch: (listener) => hints.watch(listener) };
}

/** Nobody follows a task that is only now made, and a renewed lease is no news. */
function concernsOthers({ agent, entries, state, leased, webhook }: FlatChange): boolean {
  return agent === undefined && (entries ?? state ?? leased ?? webhook) !== undefined;
}

/** The changes, their rows, and those that replace others, if any. Apart, the server parses a row's data least often. */
function toJson(changes: readonly FlatChange[]): [changes: string, rows: string, replacements: string | null] {
  const rows: object[] = [];
  const replacements: object[] = [];
  for (const { task_id: task, rows: appended = [] } of changes) {
    for (const [entries, topic, key, replaces, data] of appended) {
      rows.push({ task, entries, topic, key, size: data.length, data });
      if (replaces) replacements.push({ task, entries, topic, key });
    }
  }
  return [
    JSON.stringify(changes.map((change) => ({ ...change, rows: undefined }))),
    JSON.stringify(rows),
    replacements.length > 0 ? JSON.stringify(replacements) : null,
  ];
}

function sizeOf(changes: readonly FlatChange[]): number {
  let size = 0;
  for (const { added = 0, receipt_value = "", config = "" } of changes) {
    size += added + receipt_value.length + config.length;
  }
  return size;
}
