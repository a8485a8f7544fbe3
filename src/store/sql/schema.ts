import { HAS_CALLER, NOT_COMPLETED, SETTLED, TERMINAL } from "./columns.ts";
import { TALLY } from "./tallies.ts";

/** How a database spells the types of the schema. */
export interface Types {
  /** Text that is compared byte by byte. */
  readonly key: string;
  /** Milliseconds since 1970. */
  readonly instant: string;
  /** Ends the definition of a table whose rows are small. */
  readonly compact: string;
}

/** A text's id in the word index is its agent's revision times this, plus its place among the agent's texts. */
export const TEXTS_OF_AN_AGENT = 4096;
/** The range of those ids, in a trigger. */
export const OLD_TEXTS = `BETWEEN old.revision * ${TEXTS_OF_AN_AGENT} AND (old.revision + 1) * ${TEXTS_OF_AN_AGENT} - 1`;

/** The tables and indexes of format 1. A later format is a new migration, never an edit here. */
export function firstSchema({ key, instant, compact }: Types): string {
  return `
    CREATE TABLE holdfast_tasks (
      id        ${key} PRIMARY KEY,
      agent     ${key} NOT NULL,
      tenant    ${key} NOT NULL,
      caller    ${key} NOT NULL,
      context   ${key} NOT NULL,
      state     integer NOT NULL,
      status_at ${instant} NOT NULL,
      position  integer NOT NULL,
      fence     integer NOT NULL,
      leased    integer NOT NULL,
      due_at    ${instant},
      hooked    integer NOT NULL,
      spelling  text
    ) ${compact};
    CREATE INDEX holdfast_tasks_by_context ON holdfast_tasks (context, agent, caller, tenant, status_at, id);
    CREATE INDEX holdfast_tasks_by_owner ON holdfast_tasks (agent, caller, tenant, status_at, id, state)
      WHERE ${SETTLED};
    CREATE INDEX holdfast_tasks_by_state ON holdfast_tasks (state, agent, caller, tenant, status_at, id)
      WHERE ${NOT_COMPLETED};
    CREATE INDEX holdfast_tasks_due ON holdfast_tasks (agent, leased, due_at) WHERE due_at IS NOT NULL;
    CREATE INDEX holdfast_tasks_finished ON holdfast_tasks (agent, status_at) WHERE ${TERMINAL};

    CREATE TABLE holdfast_log (
      task_id  ${key} NOT NULL,
      position integer NOT NULL,
      outline  text NOT NULL,
      bulk     text NOT NULL,
      PRIMARY KEY (task_id, position)
    );

    -- How many tasks each caller has in a state and a period of 2^span ms, which is status_at >> span. That is the sum
    -- over slots, which let writers count without waiting in line.
    CREATE TABLE holdfast_tallies (
      agent  ${key} NOT NULL,
      caller ${key} NOT NULL,
      tenant ${key} NOT NULL,
      span   integer NOT NULL,
      period bigint NOT NULL,
      state  integer NOT NULL,
      slot   integer NOT NULL,
      tasks  bigint NOT NULL,
      PRIMARY KEY (${TALLY}, slot)
    ) ${compact};

    CREATE TABLE holdfast_receipts (
      key        ${key} NOT NULL PRIMARY KEY,
      agent      ${key} NOT NULL,
      caller     ${key} NOT NULL,
      expires_at ${instant} NOT NULL,
      value      text NOT NULL
    );
    CREATE INDEX holdfast_receipts_by_expiry ON holdfast_receipts (expires_at);
    CREATE INDEX holdfast_receipts_by_caller ON holdfast_receipts (agent, caller) WHERE ${HAS_CALLER};

    CREATE TABLE holdfast_webhooks (
      task_id       ${key} NOT NULL,
      id            ${key} NOT NULL,
      agent         ${key} NOT NULL,
      position      integer NOT NULL,
      fence         integer NOT NULL,
      failures      integer NOT NULL,
      failing_since ${instant} NOT NULL,
      due_at        ${instant},
      origin        text NOT NULL,
      config        text NOT NULL,
      spelling      text,
      PRIMARY KEY (task_id, id)
    );
    CREATE INDEX holdfast_webhooks_due ON holdfast_webhooks (agent, due_at) WHERE due_at IS NOT NULL;
    CREATE INDEX holdfast_webhooks_by_origin ON holdfast_webhooks (agent, origin, due_at) WHERE due_at IS NOT NULL;

    CREATE TABLE holdfast_settings (key ${key} NOT NULL PRIMARY KEY, value text NOT NULL);

    -- A hub's registry. Triggers give each write the next revision, and index its texts, a JSON array, word by word.
    CREATE TABLE holdfast_agents (
      slug     ${key} NOT NULL PRIMARY KEY,
      owner    ${key} NOT NULL,
      revision bigint NOT NULL DEFAULT 0,
      due_at   ${instant},
      record   text NOT NULL,
      texts    text NOT NULL
    );
    CREATE INDEX holdfast_agents_by_revision ON holdfast_agents (revision);
    CREATE INDEX holdfast_agents_due ON holdfast_agents (due_at) WHERE due_at IS NOT NULL;
    CREATE TABLE holdfast_registry (revision bigint NOT NULL);
    INSERT INTO holdfast_registry VALUES (0);
  `;
}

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
