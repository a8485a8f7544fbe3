/** What each kind of task costs PostgreSQL, by the database's own counters. */
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { createDatabase, startPostgres } from "../../test/support/postgres.ts";
import { Child } from "../child.ts";
import type { LoadCalls } from "../load/main.ts";
import type { WorkloadName } from "../load/workloads.ts";
import type { ServerCalls } from "../measure.ts";
import type { Finding, Trial } from "../trials.ts";

const SECONDS = 2;

/** `operations` are those that the workload counts for one task. */
const TASKS: readonly { name: string; work: WorkloadName; operations?: number }[] = [
  { name: "a blocking send", work: "send" },
  { name: "a stream of 100", work: "stream100" },
  { name: "a durable task of 10 steps", work: "steps", operations: 10 },
  { name: "a question and its answer", work: "question" },
  { name: "a send with a webhook", work: "webhooks" },
];

/** A commit is a transaction that wrote, and so took an id. Other statements cost no sync. */
const COUNTERS = `
  SELECT (SELECT sum(calls) FROM pg_stat_statements WHERE query NOT LIKE '%pg_stat_statements%')::float8 AS statements,
    pg_snapshot_xmax(pg_current_snapshot())::text::float8 AS commits,
    (pg_current_wal_insert_lsn() - '0/0')::float8 AS wal,
    ARRAY(SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()) AS processes`;

interface Counters {
  statements: number;
  commits: number;
  wal: number;
  processes: number[];
}

/** Microseconds so far. A process that has ended, or a system without /proc, gives none. */
function cpuOf(pid: number): number {
  try {
    return Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "latin1"), 10) / 1000;
  } catch {
    return 0;
  }
}

/** What the database spends during `work`, divided by the number that `work` gives. */
async function costOf(db: pg.Client, work: () => Promise<number>): Promise<string> {
  const read = async (): Promise<Counters> => (await db.query(COUNTERS)).rows[0];
  const before = await read();
  const cpuBefore = new Map(before.processes.map((pid) => [pid, cpuOf(pid)]));
  const count = await work();
  const after = await read();
  const cpu = after.processes.reduce((sum, pid) => sum + Math.max(0, cpuOf(pid) - (cpuBefore.get(pid) ?? 0)), 0);
  const each = (name: "statements" | "commits" | "wal"): number => (after[name] - before[name]) / count;
  return [
    `${each("statements").toFixed(2)} statements`,
    `${each("commits").toFixed(2)} commits`,
    `${(each("wal") / 1000).toFixed(1)} kB of WAL`,
    `${(cpu / count / 1000).toFixed(2)} ms of CPU`,
  ].join(", ");
}

export const postgresCosts: Trial = {
  name: "PostgreSQL's costs",
  needsPostgres: true,
  async run({ scale }): Promise<Finding[]> {
    const seconds = SECONDS * scale;
    const postgres = await startPostgres({ shared_preload_libraries: "pg_stat_statements" });
    const db = new pg.Client(postgres.url);
    const findings: Finding[] = [];
    const note = async (name: string, work: () => Promise<number>): Promise<void> =>
      void findings.push({ name: `PostgreSQL, ${name}`, measured: await costOf(db, work) });
    try {
      await db.connect();
      await db.query("CREATE EXTENSION pg_stat_statements");
      for (const { name, work, operations = 1 } of TASKS) {
        const [server, load] = [new Child<ServerCalls>("servers/holdfast.js"), new Child<LoadCalls>("load/main.js")];
        const run = async (): Promise<number> => (await load.call("run", seconds)).operations / operations;
        try {
          const urls = [await server.call("start", { store: await createDatabase(postgres.url), work })];
          for (const connections of [64, 1]) {
            await load.call("prepare", { work, urls, connections });
            await load.call("run", seconds / 2);
            await note(`${name}, ${connections === 1 ? "alone" : `${connections} at once`}`, run);
          }
          if (work === "send") await note("a second of an idle replica", () => sleep(seconds * 1000, seconds));
        } finally {
          await Promise.all([load.stop(), server.stop()]);
        }
      }
      return findings;
    } finally {
      await db.end();
      await postgres.close();
    }
  },
};
