import pg from "pg";
import { firstSchema, OLD_TEXTS, pendingMigrations, TEXTS_OF_AN_AGENT } from "../sql/schema.ts";
import { IN_SLOTS, TALLY, talliesOf } from "../sql/tallies.ts";
import { FIRST_COMMIT_FUNCTION } from "./commit.ts";

/** Each brings a database from the format of its index to the next. */
const MIGRATIONS: readonly string[] = [
  `${firstSchema({ key: 'text COLLATE "C"', instant: "double precision", compact: "" })}

  -- Every finished task leaves dead entries in the indexes of those that are due or open.
  ALTER TABLE holdfast_tasks SET (autovacuum_vacuum_scale_factor = 0.02);

  ${FIRST_COMMIT_FUNCTION}

  -- A cascade like a foreign key's, without the check that one would add to every append.
  CREATE FUNCTION holdfast_cascade() RETURNS trigger LANGUAGE plpgsql
  SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
  BEGIN
    DELETE FROM holdfast_log WHERE task_id = ANY (ARRAY(SELECT id FROM gone));
    DELETE FROM holdfast_webhooks WHERE task_id = ANY (ARRAY(SELECT id FROM gone));
    WITH lost AS (${talliesOf(IN_SLOTS, "(SELECT *, -1 AS tasks FROM gone) AS moves")}
    ), held AS MATERIALIZED (
      -- By key, as a commit locks them. A deadlock would hold up all the writes of a replica for a second.
      SELECT locked.* FROM (SELECT DISTINCT agent, caller, tenant, span, period FROM lost ORDER BY 1, 2, 3, 4, 5) AS p,
      LATERAL (
        SELECT ${TALLY}, slot FROM holdfast_tallies
        WHERE (agent, caller, tenant, span, period) = (p.agent, p.caller, p.tenant, p.span, p.period)
        ORDER BY state, slot FOR UPDATE
      ) AS locked
    ), slots AS (
      DELETE FROM holdfast_tallies WHERE (${TALLY}, slot) IN (SELECT * FROM held) RETURNING ${TALLY}, tasks
    )
    INSERT INTO holdfast_tallies AS t (${TALLY}, slot, tasks)
    SELECT ${TALLY}, -1, sum(tasks) FROM (SELECT * FROM slots UNION ALL SELECT * FROM lost) AS moves
    GROUP BY ${TALLY} HAVING sum(tasks) <> 0 ORDER BY ${TALLY}
    ON CONFLICT (${TALLY}, slot) DO UPDATE SET tasks = t.tasks + excluded.tasks;
    RETURN NULL;
  END $$;
  CREATE TRIGGER holdfast_tasks_deleted AFTER DELETE ON holdfast_tasks
    REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION holdfast_cascade();

  -- English stems without the stop words that the built-in configuration drops, and FTS5 does not.
  CREATE TEXT SEARCH DICTIONARY holdfast_stems (TEMPLATE = snowball, LANGUAGE = english);
  CREATE TEXT SEARCH CONFIGURATION holdfast_english (COPY = pg_catalog.simple);
  ALTER TEXT SEARCH CONFIGURATION holdfast_english ALTER MAPPING FOR asciiword WITH holdfast_stems;
  CREATE TABLE holdfast_words (id bigint PRIMARY KEY, words tsvector NOT NULL);
  CREATE INDEX holdfast_words_by_word ON holdfast_words USING gin (words) WITH (fastupdate = off);

  -- The counter's row stays locked until the commit, so revisions become visible in their order.
  CREATE FUNCTION holdfast_revise() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
  DECLARE latest bigint;
  BEGIN
    UPDATE holdfast_registry SET revision = revision + 1 RETURNING revision INTO latest;
    IF TG_OP <> 'INSERT' THEN DELETE FROM holdfast_words WHERE id ${OLD_TEXTS}; END IF;
    IF TG_OP <> 'DELETE' THEN
      UPDATE holdfast_agents SET revision = latest WHERE slug = new.slug;
      INSERT INTO holdfast_words
      SELECT latest * ${TEXTS_OF_AN_AGENT} + place - 1, strip(to_tsvector('holdfast_english', words))
      FROM json_array_elements_text(new.texts::json) WITH ORDINALITY AS texts (words, place) WHERE words <> '';
    END IF;
    RETURN NULL;
  END $$;
  CREATE TRIGGER holdfast_agents_revised AFTER INSERT OR UPDATE OF record OR DELETE ON holdfast_agents
    FOR EACH ROW EXECUTE FUNCTION holdfast_revise();`,
];

/** The advisory lock that migrating replicas queue on: "Hfst". */
const MIGRATION_LOCK = 0x48667374;

/** The first with MATERIALIZED and plan_cache_mode. */
const OLDEST_VERSION = 12;

type Facts = { version: number; encoding: string; isolation: string; writable: boolean; migrated: boolean };

/** Refuses a database that cannot keep the store's promises, and brings any other to the current format. */
export async function prepareDatabase(pool: pg.Pool): Promise<void> {
  const { rows } = await pool.query<Facts>(`
    SELECT current_setting('server_version_num')::integer / 10000 AS version,
      current_setting('server_encoding') AS encoding, current_setting('transaction_isolation') AS isolation,
      current_setting('transaction_read_only') = 'off' AS writable,
      to_regclass('holdfast_migrations') IS NOT NULL AS migrated`);
  const { version = 0, encoding, isolation, writable, migrated } = rows[0] ?? {};
  if (version < OLDEST_VERSION) {
    throw new Error(`it is PostgreSQL ${version}, and Holdfast needs ${OLDEST_VERSION} or later`);
  }
  if (!writable) throw new Error("it is read-only, as a standby is. Name the primary");
  if (encoding !== "UTF8" && encoding !== "SQL_ASCII") {
    throw new Error(`its encoding is ${encoding}, which cannot hold all text. Use a database with the encoding UTF8`);
  }
  if (isolation !== "read committed") {
    throw new Error(`its isolation level is ${isolation}. Set default_transaction_isolation to 'read committed'`);
  }

  for (const { sql, format } of pendingMigrations(MIGRATIONS, migrated ? await formatOf(pool) : 0)) {
    // Sent as one message, this is one transaction that never waits for the replica.
    const migration = `
      SELECT pg_advisory_xact_lock(${MIGRATION_LOCK});
      CREATE TABLE IF NOT EXISTS holdfast_migrations (format integer PRIMARY KEY);
      INSERT INTO holdfast_migrations VALUES (${format});
      ${sql}`;
    await pool.query(migration).catch((error: unknown) => {
      const doneByAnother = error instanceof pg.DatabaseError && error.constraint === "holdfast_migrations_pkey";
      if (!doneByAnother) throw error;
    });
  }
}

async function formatOf(pool: pg.Pool): Promise<number> {
  const { rows } = await pool.query<{ format: number | null }>("SELECT max(format) AS format FROM holdfast_migrations");
  return rows[0]?.format ?? 0;
}
