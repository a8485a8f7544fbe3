import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import pg from "pg";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openHubStore, openStore } from "../../dist/store/open.js";
import { MIGRATIONS, prepareDatabase } from "../../dist/store/postgres/migrations.js";
import { runSql } from "../support/postgres.ts";
import { freshStoreUrl, hasPostgres } from "../support/stores.ts";
import { created, existing, finished, HOUR, id, open, row, WHOLE } from "./fixtures.ts";

const FORMAT_1 = readFileSync(new URL("../formats/stores/format-1.sql", import.meta.url), "utf8");
const failureOf = (url: string) => openStore(url).then(String, (error) => error.message);
const withPath = (url: string, path: string) => `${url}?options=${encodeURIComponent(`-c search_path=${path}`)}`;
const count = async (url: string, table: string) => (await runSql(url, `SELECT FROM ${table}`)).length;

async function newRole(url: string, name = `role_${randomBytes(6).toString("hex")}`) {
  await runSql(url, `CREATE ROLE ${name} LOGIN PASSWORD 'secret'`);
  return { name, url: Object.assign(new URL(url), { username: name, password: "secret" }).href };
}

/** A database that gives everything new to a role, as Supabase does. */
async function generousDatabase() {
  const url = await freshStoreUrl("postgres");
  const anon = await newRole(url);
  for (const kind of ["TABLES", "SEQUENCES", "FUNCTIONS"]) {
    await runSql(url, `ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON ${kind} TO ${anon.name}`);
  }
  return { url, anon };
}

/** The objects that a role has any privilege on. */
async function reachOf(role: { url: string }) {
  const rows = await runSql(
    role.url,
    `SELECT relname AS name FROM pg_class WHERE relname LIKE 'holdfast%' AND CASE relkind
      WHEN 'r' THEN has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER, REFERENCES')
      WHEN 'S' THEN has_sequence_privilege(oid, 'USAGE, SELECT, UPDATE') END
    UNION SELECT proname FROM pg_proc WHERE proname LIKE 'holdfast%' AND has_function_privilege(oid, 'EXECUTE')`,
  );
  return rows.map(({ name }) => name);
}

describe.skipIf(!hasPostgres)("a PostgreSQL store's schema", () => {
  it.for(["staging", `It's "odd" $$ \\ %s $1`])("keeps %s apart from public", async (schema) => {
    const url = await freshStoreUrl("postgres");
    const production = await open(url);
    await production.commit([finished(1)]);
    const stagingUrl = `${url}?schema=${encodeURIComponent(schema)}`;
    const [staging] = await Promise.all([open(stagingUrl), open(stagingUrl), open(stagingUrl)]);
    await staging.commit([finished(1), created(2)]);
    expect(await staging.remove({ agent: "shop", finishedBefore: HOUR }, 9)).toBe(1);
    expect([await existing(production, 9), await existing(staging, 9)]).toEqual([[1], [2]]);
    expect(await count(url, "holdfast_rows")).toBe(1);

    const hub = await openHubStore(stagingUrl);
    onTestFinished(() => hub.close());
    await hub.registry.put({ slug: "a", owner: "", record: "", texts: ["ships"], dueIn: null }, undefined);
    expect(await hub.registry.textsWith(["shipping"])).toEqual([[{ revision: 1, text: 0 }]]);
    expect(await count(url, "holdfast_words")).toBe(0);
  });

  it("is the first on the search path, even if that does not exist yet", async () => {
    const url = await freshStoreUrl("postgres");
    await (await open(withPath(url, "Staging,public"))).commit([created(1)]);
    await open(url);
    await (await open(withPath(url, '"staging",public'))).commit([created(2)]);
    expect([await count(url, "staging.holdfast_heads"), await count(url, "public.holdfast_heads")]).toEqual([2, 0]);
  });

  it("must be chosen when only a later schema on the path has a store", async () => {
    const url = await freshStoreUrl("postgres");
    await open(url);
    expect(await failureOf(withPath(url, "staging,public"))).toMatch(/schema=public.*schema=staging\.$/);
    await runSql(url, "CREATE SCHEMA postgres");
    expect(await failureOf(url)).toMatch(/schema=public.*schema=postgres\.$/);
  });

  it("does not hide a store that was made while schema= was ignored", async () => {
    const url = await freshStoreUrl("postgres");
    await runSql(url, FORMAT_1);
    await open(`${url}?schema=public`);
    expect(await failureOf(`${url}?schema=app`)).toMatch(/schema=public.*schema=app&new_store=true/);
    await (await open(`${url}?schema=app&new_store=true`)).commit([created(1)]);
    expect(await existing(await open(`${url}?schema=app`), 9)).toEqual([1]);
  });

  it("may be renamed", async () => {
    const url = await freshStoreUrl("postgres");
    await open(`${url}?schema=live`);
    await runSql(url, "ALTER SCHEMA live RENAME TO copy");
    await open(`${url}?schema=live`);
    await (await open(`${url}?schema=copy`)).commit([created(1)]);
    expect([await count(url, "copy.holdfast_heads"), await count(url, "live.holdfast_heads")]).toEqual([1, 0]);
  });

  it("has hints of its own", async () => {
    const url = await freshStoreUrl("postgres");
    const [production, a, b] = [await open(url), await open(`${url}?schema=a`), await open(`${url}?schema=a`)];
    const heard: string[] = [];
    b.watch((ids) => heard.push(...ids));
    await Promise.all([production.commit([created(1)]), a.commit([created(2)])]);
    await vi.waitFor(async () => {
      await production.commit([{ taskId: id(1), append: row() }]);
      await a.commit([{ taskId: id(2), append: row() }]);
      expect(heard.length).toBeGreaterThan(3);
    }, 20_000);
    expect(heard).not.toContain(id(1));
  });
});

describe.skipIf(!hasPostgres)("a PostgreSQL store's privileges", () => {
  it("give other roles nothing by default", async () => {
    const { url, anon } = await generousDatabase();
    await open(url);
    expect(await reachOf(anon)).toEqual([]);
  });

  it("close a store of format 1, but for the grants that were made on purpose", async () => {
    const { url, anon } = await generousDatabase();
    const replica = await newRole(url);
    await runSql(url, FORMAT_1);
    await runSql(url, `GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO ${replica.name}`);
    expect(await reachOf(anon)).toContain("holdfast_settings");
    expect(await failureOf(replica.url)).toContain("Start Holdfast once as the role postgres");
    await Promise.all([open(url), open(url)]);
    expect(await reachOf(anon)).toEqual([]);
    expect(await (await open(replica.url)).commit([created(1)])).toMatchObject([{ position: 1 }]);
  });

  it("go from the tables of format 1 to those that take their place", async () => {
    const url = await freshStoreUrl("postgres");
    const analyst = await newRole(url);
    await runSql(url, FORMAT_1);
    await runSql(url, `GRANT SELECT ON holdfast_tasks, holdfast_log, holdfast_tallies TO ${analyst.name}`);
    await open(url);
    expect((await reachOf(analyst)).sort()).toEqual([
      "holdfast_context_values",
      "holdfast_counts",
      "holdfast_heads",
      "holdfast_rows",
    ]);
  });

  it("stay with the owner when a superuser migrates the store", async () => {
    const url = await freshStoreUrl("postgres");
    const owner = await newRole(url);
    await runSql(url, `GRANT CREATE ON SCHEMA public TO ${owner.name}`);
    await runSql(owner.url, FORMAT_1);
    await open(url);
    const store = await open(owner.url);
    await store.commit([created(1)]);
    expect((await store.read(id(1), WHOLE))?.rows).toHaveLength(1);
  });

  it("close a store of format 1 to anon, even where the default privileges have since been withdrawn", async () => {
    const url = await freshStoreUrl("postgres");
    const anon = await newRole(url, "anon");
    await runSql(url, FORMAT_1);
    await runSql(url, "GRANT ALL ON ALL TABLES IN SCHEMA public TO anon");
    await open(url);
    expect(await reachOf(anon)).toEqual([]);
  });

  it("keep later grants through a start and a migration, and extend those on every table", async () => {
    const { url, anon } = await generousDatabase();
    const [replica, backup] = [await newRole(url), await newRole(url)];
    expect(await failureOf(`${replica.url}?schema=mine`)).toContain("a role that may create tables");
    await open(url);
    await runSql(
      url,
      `GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO ${replica.name};
      GRANT SELECT ON ALL TABLES IN SCHEMA public TO ${backup.name};
      GRANT SELECT ON holdfast_counts TO ${anon.name}`,
    );
    expect(await failureOf(replica.url)).toContain("GRANT EXECUTE ON FUNCTION holdfast_");
    await runSql(url, `GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO ${replica.name}`);
    await open(url);
    expect(await (await open(replica.url)).commit([created(1)])).toMatchObject([{ position: 1 }]);

    const pool = new pg.Pool({ connectionString: url });
    onTestFinished(() => pool.end());
    const next = `CREATE TABLE holdfast_more (id serial);
      CREATE FUNCTION holdfast_add() RETURNS void LANGUAGE sql AS $$ INSERT INTO holdfast_more DEFAULT VALUES $$;`;
    await prepareDatabase(pool, {}, { migrations: [...MIGRATIONS, next] });
    await runSql(replica.url, "SELECT holdfast_add()");
    expect(await count(backup.url, "holdfast_more, holdfast_more_id_seq")).toBe(1);
    expect(await reachOf(backup)).not.toContain("holdfast_add");
    expect(await reachOf(anon)).toEqual(["holdfast_counts"]);
  });
});
