import { SOLE } from "./columns.ts";

/** The migrations that a store in `format` still needs, each with the format that it leads to. */
export function pendingMigrations(migrations: readonly string[], format: number): { format: number; sql: string }[] {
  if (format > migrations.length) {
    throw new Error(
      `it is in format ${format}, and this version of Holdfast knows formats up to ${migrations.length}. ` +
        "Upgrade Holdfast; the store was left as it is",
    );
  }
  return migrations.map((sql, index) => ({ format: index + 1, sql })).slice(format);
}

/** How a database spells what the two differ in. */
interface Spelling {
  /** Text that is compared byte by byte. */
  readonly key: string;
  /** Ends the definition of a table whose rows are small. */
  readonly compact: string;
  /** The first column of the index by topic. */
  readonly topicTask: string;
}

/**
 * The tables of format 2, made from those of format 1. The tasks and their log get new names, so that from here on
 * every statement of an older replica fails. `convertLog` then fills the new tables.
 */
export function tablesOfFormat2({ key, compact, topicTask }: Spelling): string {
  return `
    ALTER TABLE holdfast_tasks RENAME TO holdfast_heads;
    ALTER TABLE holdfast_heads ADD COLUMN status_row integer NOT NULL DEFAULT 0;
    ALTER TABLE holdfast_heads ADD COLUMN start integer NOT NULL DEFAULT 0;
    ALTER TABLE holdfast_heads ADD COLUMN size bigint NOT NULL DEFAULT 0;
    ALTER TABLE holdfast_heads ADD COLUMN queue ${key} NOT NULL DEFAULT '';
    DROP INDEX holdfast_tasks_due;
    CREATE INDEX holdfast_tasks_due ON holdfast_heads (agent, leased, queue, due_at) WHERE due_at IS NOT NULL;
    ALTER TABLE holdfast_heads ADD COLUMN sole integer;
    CREATE UNIQUE INDEX holdfast_tasks_sole ON holdfast_heads (context, agent, caller, tenant) WHERE ${SOLE};

    CREATE TABLE holdfast_context_values (
      context ${key} NOT NULL,
      agent   ${key} NOT NULL,
      caller  ${key} NOT NULL,
      tenant  ${key} NOT NULL,
      key     ${key} NOT NULL,
      value   text NOT NULL,
      PRIMARY KEY (context, agent, caller, tenant, key)
    );

    -- replaced_at is the position of the row that replaced this one, or the highest integer. The data comes last, so
    -- that SQLite reaches the other columns without reading it.
    CREATE TABLE holdfast_rows (
      task_id     ${key} NOT NULL,
      position    integer NOT NULL,
      topic       integer,
      key         integer NOT NULL,
      replaced_at integer NOT NULL DEFAULT 2147483647,
      size        integer NOT NULL,
      data        text NOT NULL,
      PRIMARY KEY (task_id, position)
    );
    CREATE INDEX holdfast_rows_by_topic ON holdfast_rows (${topicTask}, topic, replaced_at, key, position)
      WHERE topic IS NOT NULL;

    -- How many tasks an owner has in a state. Tasks without a caller are only listed by context, and are not counted.
    CREATE TABLE holdfast_counts (
      agent  ${key} NOT NULL,
      caller ${key} NOT NULL,
      tenant ${key} NOT NULL,
      state  integer NOT NULL,
      tasks  bigint NOT NULL,
      PRIMARY KEY (agent, caller, tenant, state)
    ) ${compact};

    -- These two exist until the old log has been converted. A table that PostgreSQL replicates needs a key.
    ALTER TABLE holdfast_log RENAME TO holdfast_old_log;
    CREATE TABLE holdfast_conversion (done bigint NOT NULL, total bigint PRIMARY KEY, last_task text);
    INSERT INTO holdfast_conversion SELECT 0, count(*), NULL FROM holdfast_heads;
  `;
}
