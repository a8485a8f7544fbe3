import pg from "pg";
import type { Applied } from "./port.ts";
import { NOW } from "./postgres/commit.ts";
import { connectionTo } from "./postgres/connection.ts";
import { Hints } from "./postgres/hints.ts";
import { prepareDatabase } from "./postgres/migrations.ts";
import type { FlatChange } from "./sql/changes.ts";
import type { Parameter } from "./sql/driver.ts";
import { cannotOpen, type SqlStore, sqlStore } from "./sql/store.ts";

/** A deadlock, and two replicas making the same task. Either undoes the statement, and a second try settles it. */
const RETRIED = new Set(["40P01", "23505"]);
const ATTEMPTS = 5;
/** A batch with more characters than this is halved, to stay far below the limits on one string and one parameter. */
const STATEMENT_SIZE = 48 * 2 ** 20;

type AppliedRow = [place: number, position: number, fence: number, hooked: number];

/**
 * A store that replicas share. Each operation is a single statement outside any transaction, so a paused replica holds
 * no lock, and nothing but `watch` depends on a session.
 */
export async function postgresStore(url: string): Promise<SqlStore> {
  const { config, location } = connectionTo(url);
  const pool = new pg.Pool(config);
  // An idle connection has broken. The pool has dropped it, and makes another when one is needed.
  pool.on("error", () => {});
  try {
    await prepareDatabase(pool);
  } catch (error) {
    await pool.end();
    throw cannotOpen(location, error);
  }
  const hints = new Hints(pool, config);
  const underWay = new Set<Promise<unknown>>();

  /** Ending the pool would leave a statement that still waits for a connection unanswered. */
  function tracked<T>(work: Promise<T>): Promise<T> {
    underWay.add(work);
    return work.finally(() => underWay.delete(work));
  }

  async function query<Row extends unknown[]>(text: string, parameters: readonly Parameter[]): Promise<Row[]> {
    for (let attempt = 1; ; attempt++) {
      try {
        return (await pool.query<Row>({ text, values: [...parameters], rowMode: "array" })).rows;
      } catch (error) {
        if (!(error instanceof pg.DatabaseError && RETRIED.has(error.code ?? "")) || attempt === ATTEMPTS) throw error;
      }
    }
  }

  async function commit(changes: readonly FlatChange[]): Promise<(Applied | undefined)[]> {
    if (changes.length > 1 && sizeOf(changes) > STATEMENT_SIZE) {
      const half = changes.length >> 1;
      return [...(await commit(changes.slice(0, half))), ...(await commit(changes.slice(half)))];
    }
    const existing = changes.flatMap(({ task_id, agent }) => (agent === undefined && task_id) || []);
    const rows = await query<AppliedRow>("SELECT * FROM holdfast_commit($1, $2)", [existing, JSON.stringify(changes)]);
    const results = changes.map((): Applied | undefined => undefined);
    for (const [place, position, fence, hooked] of rows) results[place] = { position, fence, hooked: hooked === 1 };
    changes.forEach((change, place) => {
      if (results[place] && change.task_id && concernsOthers(change)) hints.changed(change.task_id);
    });
    return results;
  }

  const store = sqlStore({
    location,
    now: NOW,
    lock: "FOR UPDATE",
    elements: "json_array_elements",
    textsWithWords: `
      SELECT array_to_json(ARRAY(SELECT id FROM holdfast_words WHERE words @@ plainto_tsquery('holdfast_english', word)))::text
      FROM unnest($1::text[]) AS word`,
    among: (column, parameter) => `${column} = ANY (${parameter})`,
    read: (sql, parameters) => tracked(query(sql, parameters)),
    write: (sql, parameters) => tracked(query(sql, parameters)),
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

function sizeOf(changes: readonly FlatChange[]): number {
  let size = 0;
  for (const { outline = "", bulk = "", receipt_value = "", config = "" } of changes) {
    size += outline.length + bulk.length + receipt_value.length + config.length;
  }
  return size;
}
