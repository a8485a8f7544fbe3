import { execFile } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import Database from "better-sqlite3";
import { describe, expect, it, onTestFinished } from "vitest";
import { openStore } from "../../dist/store/open.js";
import { sqlStore } from "../../dist/store/sql/store.js";
import { changeApplier } from "../../dist/store/sqlite/commit.js";
import { logReader } from "../../dist/store/sqlite/log.js";
import { DIALECT, statementRunner } from "../../dist/store/sqlite/statements.js";
import { temporaryFolder } from "../support/stores.ts";
import {
  ASKING,
  ada,
  COMPLETED,
  created,
  dueHooks,
  existing,
  finished,
  id,
  open,
  progress,
  range,
  receipt,
  WHOLE,
} from "./fixtures.ts";

async function storeFile() {
  const path = join(temporaryFolder(), "tasks.db");
  await (await openStore(`sqlite:${path}`)).close();
  return path;
}

function connect(path: string) {
  const db = new Database(path);
  onTestFinished(() => void db.close());
  return db;
}

/** Runs a program that has `store` open on the file. */
function inProcess(path: string, code: string) {
  const module = JSON.stringify(new URL("../../dist/store/open.js", import.meta.url));
  const program = `const store = await (await import(${module})).openStore(process.argv[1]); ${code}`;
  return promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, `sqlite:${path}`]);
}

describe("a store's URL", () => {
  it("has its scheme in any letter case", async () => {
    const path = join(temporaryFolder(), "Tasks.db");
    expect((await open("MEMORY:")).location).toBe("memory:");
    expect((await open(`SQLite://${path}`)).location).toBe(`sqlite:${path}`);
  });

  it.for(["", "tasks.db", "sqlite:", "sqlite::memory:", "memory:x", "postgres:x", "mysql://me:secret@127.0.0.1/x"])(
    "cannot be %j",
    async (url) => {
      await expect(openStore(url)).rejects.toThrow(
        new Error("Cannot open the store: its URL must be memory:, sqlite:PATH or postgresql://USER@HOST/DATABASE."),
      );
    },
  );
});

describe("the SQLite store", () => {
  it.skipIf(process.platform === "win32")("makes its folder and files, for their owner alone", async () => {
    const folder = join(temporaryFolder(), "a", "b");
    await (await open(`sqlite:${folder}/t.db`)).commit([created(1)]);
    const modes = [".", ...readdirSync(folder)].map((name) => [name, statSync(join(folder, name)).mode & 0o777]);
    expect(Object.fromEntries(modes)).toEqual({ ".": 0o700, "t.db": 0o600, "t.db-wal": 0o600, "t.db-shm": 0o600 });
  });

  it.skipIf(process.platform === "win32")("closes a file that others could read", async () => {
    const folder = temporaryFolder();
    await (await open(`sqlite:${folder}/t.db`)).commit([created(1)]);
    const files = readdirSync(folder).map((name) => join(folder, name));
    for (const file of files) chmodSync(file, 0o644);
    await open(`sqlite:${folder}/t.db`);
    expect(files.map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600, 0o600]);
  });

  it("keeps what was committed by processes that started together and were killed", async () => {
    const path = join(temporaryFolder(), "tasks.db");
    const write = (n: number) => `await store.commit([${JSON.stringify(created(n))}]); process.kill(process.pid, 9);`;
    await Promise.all(range(4).map((n) => expect(inProcess(path, write(n))).rejects.toMatchObject({ stderr: "" })));
    expect(await existing(await open(`sqlite:${path}`), 9)).toEqual([0, 1, 2, 3]);
  });

  it("does not keep a process alive", async () => {
    const { stdout } = await inProcess(await storeFile(), `console.log(await store.swapSetting("k", undefined, "v"))`);
    expect(stdout).toContain("true");
  });

  it("reads while a write waits", async () => {
    const path = await storeFile();
    const store = await open(`sqlite:${path}`);
    await store.commit([created(1)]);
    const other = connect(path).exec("BEGIN IMMEDIATE");
    const write = store.commit([created(2)]);
    expect(await existing(store, 9)).toEqual([1]);
    other.exec("COMMIT");
    await write;
    expect(await existing(store, 9)).toEqual([1, 2]);
  });

  it("keeps nothing of a caller who is removed", async () => {
    const path = await storeFile();
    const [store, db] = [await open(`sqlite:${path}`), connect(path)];
    const rowsOf = (table: string) => db.prepare(`SELECT count(*) FROM holdfast_${table}`).pluck().get();
    await store.commit(range(9).map((n) => created(n, { receipt: { ...receipt(`${n}`), value: id(n) } })));
    await store.commit([finished(9), { taskId: id(1), status: { state: ASKING, at: 1 } }]);
    await store.commit([{ taskId: id(1), status: { state: COMPLETED, at: 2 } }]);
    await store.remove(ada, 9999);
    expect(["heads", "rows", "counts", "receipts"].map(rowsOf)).toEqual([0, 0, 0, 0]);
  });

  const sql = (text: string) => (path: string) => new Database(path).exec(text).close();
  it.for([
    ["newer", sql("PRAGMA user_version = 99"), /format 99.*Upgrade Holdfast/],
    ["foreign", sql("PRAGMA application_id = 0; PRAGMA journal_mode = DELETE"), /another program's database/],
    ["cut short", (path: string) => truncateSync(path, 6000), /damaged/],
    ["no database", (path: string) => writeFileSync(path, "shopping list\n".repeat(99)), /not a SQLite database/],
  ] as const)("refuses a file that is %s, and leaves it as it was", async ([, spoil, message]) => {
    const path = await storeFile();
    spoil(path);
    const before = readFileSync(path);
    await expect(openStore(`sqlite:${path}`)).rejects.toThrow(message);
    expect(readFileSync(path).equals(before)).toBe(true);
  });

  it("says why a path cannot be used", async () => {
    const folder = temporaryFolder();
    await expect(openStore(`sqlite:${folder}`)).rejects.toThrow(
      `Cannot open the store sqlite:${folder}: it is a folder`,
    );
    await expect(openStore(`sqlite:${await storeFile()}/a/t.db`)).rejects.toThrow("not a directory");
  });

  // Permissions do not bind root.
  it.runIf(process.getuid?.())("says that a folder is read-only", async () => {
    const folder = temporaryFolder();
    chmodSync(folder, 0o500);
    await expect(openStore(`sqlite:${folder}/t.db`)).rejects.toThrow("permission denied");
  });

  it("answers every query from the index that was made for it", async () => {
    const path = await storeFile();
    await (await open(`sqlite:${path}`)).commit([created(1)]);
    const explainer = connect(path);
    let plan = "";
    // It is given each statement that runs, with its values.
    const verbose = (sql) => {
      for (const step of explainer.prepare(`EXPLAIN QUERY PLAN ${sql}`).all()) plan += `${step.detail}\n`;
    };
    const db = new Database(path, { verbose });
    onTestFinished(() => void db.close());
    const [log, apply, explain] = [logReader(db), changeApplier(db), statementRunner(explainer)];
    const read = async (text, parameters) => {
      for (const step of explain<string[]>(`EXPLAIN QUERY PLAN ${text}`, parameters)) plan += `${step[3]}\n`;
      return [];
    };
    const store = sqlStore({
      ...DIALECT,
      ...log,
      select: async (...selection) => log.select(...selection),
      location: "",
      read,
      write: read,
      commit: async (changes) => changes.map((change) => apply(change, 0)),
      async close() {},
    });
    const head = { id: id(1), position: 1, statusRow: 1 };
    const replacement = { taskId: id(1), append: [{ count: 1, topic: "artifact", key: 1, replaces: true, data: "" }] };
    const page = { ...ada, after: { statusAt: 1, id: id(1) }, since: 0, limit: 9 };
    for (const [query, index] of [
      [() => store.heads([id(1)]), "PRIMARY KEY (id=?)"],
      [() => store.read(id(1), WHOLE), "holdfast_rows_1 (task_id=? AND position>?)"],
      [() => store.select([head], { topics: [] }), "holdfast_rows_1 (task_id=? AND position=?)"],
      [() => store.select([head], { topics: ["artifact"] }), "by_topic (task_id=? AND topic=? AND replaced_at>?)"],
      [
        () => store.select([head], { topics: ["message"], lastMessages: 1 }),
        "by_topic (task_id=? AND topic=? AND replaced_at>?)",
      ],
      [() => store.commit([replacement]), "by_topic (task_id=? AND topic=? AND replaced_at=? AND key=?"],
      [() => store.list(page), "by_owner (agent=? AND caller=? AND tenant=? AND status_at>? AND (status_at,id)<(?,?))"],
      [() => store.list(page), "by_state (state=? AND agent=? AND caller=? AND tenant=? AND status_at>?"],
      [() => store.list({ ...page, state: COMPLETED }), "by_owner"],
      [() => store.list({ ...page, state: ASKING }), "by_state (state=? AND agent=? AND caller=? AND tenant=?"],
      [() => store.list({ ...page, contextId: "c", state: ASKING }), "by_context"],
      [() => store.count(ada), "holdfast_counts USING PRIMARY KEY (agent=? AND caller=? AND tenant=?)"],
      [() => store.count(page), "by_owner (agent=? AND caller=? AND tenant=? AND status_at>?)"],
      [() => store.count(page), "by_state (state=? AND agent=? AND caller=? AND tenant=? AND status_at>?)"],
      [() => store.queues({ agent: "shop", horizon: 0, limit: 9 }), "tasks_due (agent=? AND leased=? AND queue>?)"],
      [() => store.unfinished(), "by_state (state=?)"],
      [() => dueHooks(store), "webhooks_due (agent=? AND due_at>? AND due_at<?)"],
      [() => store.updateWebhooks([progress(1)]), "holdfast_webhooks_1 (task_id=?"],
      [() => store.remove({ agent: "shop", finishedBefore: 1 }, 9), "finished (agent=? AND status_at<?)"],
      [() => store.outstanding(ada), "by_state (state=? AND agent=? AND caller=?)"],
      [() => store.outstanding(ada), "tasks_due (agent=?"],
      [() => store.remove(ada, 9), "by_state (state=? AND agent=? AND caller=?)"],
      [() => store.remove(ada, 9), "by_owner (agent=? AND caller=?)"],
      [() => store.remove(ada, 9), "receipts_by_caller"],
      [() => store.sweepReceipts(9), "by_expiry (expires_at<?)"],
    ] as const) {
      plan = "";
      await query();
      expect.soft(plan).toContain(index);
      expect.soft(plan).not.toMatch(/SCAN (holdfast|old)|TEMP B-TREE FOR .*ORDER BY/);
    }
  });
});
