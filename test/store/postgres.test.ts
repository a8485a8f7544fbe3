import pg from "pg";
import { describe, expect, inject, it, onTestFinished, vi } from "vitest";
import { openStore } from "../../dist/store/open.js";
import type { Store } from "../../dist/store/port.js";
import { createDatabase, runSql, startPostgres } from "../support/postgres.ts";
import { freshStoreUrl, hasPostgres } from "../support/stores.ts";
import { created, dueHooks, existing, HOUR, id, open, progress, range, row, webhook } from "./fixtures.ts";

const PATIENTLY = { timeout: 20_000 };
const failureOf = (url: string) => openStore(url).then(String, (error) => error.message);

/** Waits until `count` sessions on this database meet a condition. */
async function untilSessions(url: string, count: number, condition: string) {
  const sql = `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND ${condition}`;
  await expect.poll(() => runSql(url, sql), PATIENTLY).toHaveLength(count);
}
const LISTENING = "query LIKE 'LISTEN%' AND state = 'idle'";

function hintsOf(store: Store) {
  const heard: string[] = [];
  store.watch?.((ids) => heard.push(...ids));
  return heard;
}

/** Starts both writes while task 1 is locked, so that the second has begun before the first commits. */
async function overlap(url: string, first: () => Promise<unknown>, second: () => Promise<unknown>) {
  const holder = new pg.Client(url);
  await holder.connect();
  await holder.query("BEGIN; SELECT 1 FROM holdfast_tasks FOR UPDATE");
  const writes = [first()];
  await untilSessions(url, 1, "wait_event_type = 'Lock'");
  writes.push(second());
  await untilSessions(url, 2, "wait_event_type = 'Lock'");
  await Promise.all([holder.end(), ...writes]);
}

describe.skipIf(!hasPostgres)("the PostgreSQL store", () => {
  it.for([
    ["add", "append"],
    ["idle", "append"],
    ["append", "idle"],
  ] as const)("leaves a webhook due when %s and %s overlap", async ([first, second]) => {
    const url = await freshStoreUrl("postgres");
    const store = await open(url);
    await store.commit([created(1, first === "add" ? {} : { webhook: webhook() })]);
    const writes = {
      add: () => store.commit([{ taskId: id(1), webhook: webhook() }]),
      append: () => store.commit([{ taskId: id(1), append: row() }]),
      idle: () => store.updateWebhooks([progress(1)]),
    };
    await overlap(url, writes[first], writes[second]);
    expect(await dueHooks(store)).toMatchObject([{ position: 1 }]);
  });

  it("leaves nothing of a task that grows while it is being removed", async () => {
    const url = await freshStoreUrl("postgres");
    const store = await open(url);
    await store.commit([created(1)]);
    await overlap(
      url,
      () => store.commit([{ taskId: id(1), append: row(), webhook: webhook() }]),
      () => store.remove({ agent: "shop", caller: "ada" }, 9),
    );
    expect(await runSql(url, "SELECT 1 FROM holdfast_log UNION ALL SELECT 1 FROM holdfast_webhooks")).toEqual([]);
  });

  it("tells other processes of changes, but not of new tasks or renewed leases", async () => {
    const url = await freshStoreUrl("postgres");
    const [a, b] = [await open(url), await open(url)];
    const [heardByA, heardByB] = [hintsOf(a), hintsOf(b)];
    await untilSessions(url, 2, LISTENING);
    await a.commit(range(502).map((n) => created(n)));
    await a.commit([
      { taskId: id(500), renew: HOUR },
      { taskId: id(501), ifFence: 9, append: row() },
    ]);
    await a.commit(range(500).map((n) => ({ taskId: id(n), append: row() })));
    await expect.poll(() => heardByB.toSorted(), PATIENTLY).toEqual(range(500).map(id));
    await b.commit([{ taskId: id(501), append: row() }]);
    await expect.poll(() => heardByA, PATIENTLY).toEqual([id(501)]);
    await Promise.all([a.close(), b.close()]);
    await untilSessions(url, 0, "application_name = 'holdfast'");
  });

  it("keeps its commits through a crash of a server that is set not to wait for them, and carries on", async () => {
    const server = await startPostgres({ synchronous_commit: "off", wal_writer_delay: "10s" });
    onTestFinished(() => server.close());
    const [a, b] = [await open(server.url), await open(server.url)];
    const heard = hintsOf(b);
    await a.commit([created(1)]);
    await server.stop({ crash: true });
    await expect(a.commit([created(2)])).rejects.toThrow();
    const { port } = new URL(server.url);
    expect(await failureOf(server.url)).toBe(
      `Cannot open the store postgresql://postgres@127.0.0.1:${port}/postgres: connect ECONNREFUSED 127.0.0.1:${port}.`,
    );
    await server.restart();
    expect(await vi.waitFor(() => existing(a, 9), PATIENTLY)).toEqual([1]);
    await untilSessions(server.url, 1, LISTENING);
    await a.commit([{ taskId: id(1), append: row() }]);
    await expect.poll(() => heard, PATIENTLY).toEqual([id(1)]);
  });

  it("closes while it is still connecting to listen", async () => {
    const url = await freshStoreUrl("postgres");
    const store = await open(url);
    hintsOf(store);
    await store.close();
    await untilSessions(url, 0, "application_name = 'holdfast'");
  });

  it("refuses a newer format", async () => {
    const url = await freshStoreUrl("postgres");
    await open(url.replace("postgresql", "POSTGRES"));
    await runSql(url, "INSERT INTO holdfast_migrations VALUES (2)");
    expect(await failureOf(url)).toMatch(/format 2.*Upgrade Holdfast/);
  });

  it("refuses a database that could not keep its promises", async () => {
    const latin = await createDatabase(inject("postgres"), "ENCODING LATIN1 TEMPLATE template0");
    expect(await failureOf(latin)).toContain("its encoding is LATIN1");
    const strict = `${await freshStoreUrl("postgres")}?options=-c default_transaction_isolation%3Dserializable`;
    expect(await failureOf(strict.replace(" ", "%20"))).toContain("its isolation level is serializable");
  });

  it("never shows a password", async () => {
    const { host, password } = new URL(inject("postgres"));
    expect((await open(freshStoreUrl("postgres"))).location).not.toContain(password);
    for (const [url, cause] of [
      [`postgres://postgres:secret@${host}/postgres`, "password authentication failed"],
      [`postgres://${host}/postgres?user=postgres&password=secret@`, "password authentication failed"],
      [`postgres://postgres:secret@${host}x/postgres`, "malformed"],
      [`postgres://${host}/secret@${host}/postgres`, "malformed"],
      [`postgres://${host}#secret@${host}/postgres`, "malformed"],
    ]) {
      const message = await failureOf(url);
      expect(message).toContain(cause);
      expect(message).not.toContain("secret");
    }
  });
});
