/** Fills a store with many tasks quickly, by copying in SQL the rows that a real server wrote for a hundred. */
import { randomBytes } from "node:crypto";
import Database from "better-sqlite3";
import pg from "pg";
import { IN_BATCHES, IN_SLOTS, type Tallies, tallying } from "../../src/store/sql/tallies.ts";
import { echoText, sendRequest } from "../load/json-rpc.ts";
import { ask, withKeeper } from "./keeper.ts";

/** The tasks of one context: one waits for an answer, two have failed, and the others are completed. */
export const CONTEXT = { tasks: 100, waiting: 1, failed: 2 };
/** Short of a day, so that every receipt is still live. */
const SPREAD_MS = 23 * 3_600_000;
const COPIES_AT_ONCE = 20_000;

/** One caller's tasks, numbered from the oldest, and evenly spread in time. */
export class Archive {
  readonly size: number;
  readonly #start = Date.now() - SPREAD_MS;

  constructor(contexts: number) {
    this.size = contexts * CONTEXT.tasks;
  }

  statusAt(index: number): number {
    return this.#start + Math.floor((index * SPREAD_MS) / this.size);
  }

  id(index: number): string {
    const time = this.statusAt(index).toString(16).padStart(12, "0");
    return `${time.slice(0, 8)}-${time.slice(8)}-7000-8000-${index.toString(16).padStart(12, "0")}`;
  }

  /** In no order, like ids that callers choose. */
  contextId(index: number): string {
    const scattered = Math.imul(Math.floor(index / CONTEXT.tasks), 0x9e3779b1) >>> 0;
    return `${scattered.toString(16).padStart(8, "0")}-0000-4000-8000-000000000000`;
  }
}

interface Connection {
  /** The function that turns a JSON array into rows. */
  readonly elements: string;
  /** The values of a copied task's columns that only this database has. */
  readonly more: string;
  readonly tallies: Tallies;
  /** Leaves the store as it would be after a quiet night. */
  readonly settle: readonly string[];
  run(sql: string, json?: string): Promise<Record<string, unknown>[]>;
  close(): unknown;
}

async function connectTo(store: string): Promise<Connection> {
  if (store.startsWith("sqlite:")) {
    const db = new Database(store.slice("sqlite:".length));
    db.exec("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000");
    return {
      elements: "json_each",
      more: ", c.receipt",
      tallies: IN_BATCHES,
      settle: ["PRAGMA synchronous = FULL", "PRAGMA journal_mode = WAL"],
      async run(sql, json) {
        const statement = db.prepare<unknown[], Record<string, unknown>>(sql);
        if (statement.reader) return statement.all();
        statement.run(...(json ? [{ 1: json }] : []));
        return [];
      },
      close: () => db.close(),
    };
  }
  const client = new pg.Client(store);
  await client.connect();
  return {
    elements: "json_array_elements",
    more: "",
    tallies: IN_SLOTS,
    settle: ["VACUUM ANALYZE", "CHECKPOINT"],
    run: async (sql, json) => (await client.query(sql, json ? [json] : [])).rows,
    close: () => client.end(),
  };
}

/** Has a server write the tasks of one context, and gives their ids. */
function writeOriginals(store: string): Promise<string[]> {
  return withKeeper({ store, auth: true }, (keeper) =>
    keeper.times(CONTEXT.tasks, async (caller, index) => {
      if (index < CONTEXT.waiting) return ask(caller);
      const text = index < CONTEXT.waiting + CONTEXT.failed ? "fail now" : echoText();
      return (await caller.call<{ task: { id: string } }>("SendMessage", sendRequest(text))).task.id;
    }),
  );
}

const copying = ({ more, tallies }: Connection): string[] => [
  `INSERT INTO holdfast_tasks
   SELECT c.id, agent, tenant, caller, c.context, state, c.at, position, fence, leased, due_at, hooked, spelling${more}
   FROM copies AS c CROSS JOIN holdfast_tasks AS t WHERE t.id = c.original`,
  `INSERT INTO holdfast_log
   SELECT c.id, l.position, replace(replace(replace(outline, t.id, c.id), t.context, c.context), c.was, c.stamp), bulk
   FROM copies AS c CROSS JOIN holdfast_tasks AS t CROSS JOIN holdfast_log AS l
   WHERE t.id = c.original AND l.task_id = c.original`,
  `INSERT INTO holdfast_receipts
   SELECT c.receipt, agent, caller, c.at + 86400000, c.id
   FROM copies AS c CROSS JOIN (SELECT * FROM holdfast_receipts LIMIT 1) AS r`,
  tallying(
    tallies,
    `(SELECT agent, caller, tenant, state, c.at AS status_at, 1 AS tasks
      FROM copies AS c CROSS JOIN holdfast_tasks AS t WHERE t.id = c.original) AS moves`,
    "0",
  ),
  "DROP TABLE copies",
];

export async function fill(store: string, archive: Archive): Promise<void> {
  const originals = await writeOriginals(store);
  const db = await connectTo(store);
  try {
    const heads = await db.run("SELECT id, status_at FROM holdfast_tasks");
    const stamps = new Map(heads.map(({ id, status_at }) => [id, new Date(Number(status_at)).toISOString()]));
    for (let first = 0; first < archive.size; first += COPIES_AT_ONCE) {
      const keys = randomBytes(COPIES_AT_ONCE * 17).toString("base64url");
      const copies = Array.from({ length: Math.min(COPIES_AT_ONCE, archive.size - first) }, (_, offset) => {
        const index = first + offset;
        const [original, at] = [originals[index % CONTEXT.tasks], archive.statusAt(index)];
        const times = [at, stamps.get(original), new Date(at).toISOString()];
        return [original, archive.id(index), archive.contextId(index), keys.substr(offset * 22, 22), ...times];
      });
      await db.run(
        `CREATE TEMP TABLE copies AS
         SELECT value ->> 0 AS original, value ->> 1 AS id, value ->> 2 AS context, value ->> 3 AS receipt,
           CAST(value ->> 4 AS bigint) AS at, value ->> 5 AS was, value ->> 6 AS stamp
         FROM ${db.elements}($1)`,
        JSON.stringify(copies),
      );
      for (const sql of copying(db)) await db.run(sql);
    }
    await db.run(`DELETE FROM holdfast_tasks WHERE id IN ('${originals.join("', '")}')`);
    for (const sql of db.settle) await db.run(sql);
  } finally {
    await db.close();
  }
}
