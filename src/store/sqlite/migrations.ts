import { SETTLED } from "../sql/columns.ts";
import { firstSchema, OLD_TEXTS, TEXTS_OF_AN_AGENT } from "../sql/schema.ts";
import { MOVE } from "../sql/tallies.ts";

const NEXT_REVISION = "UPDATE holdfast_registry SET revision = revision + 1;";
const DROP_WORDS = `DELETE FROM holdfast_words WHERE rowid ${OLD_TEXTS};`;
const ADD_WORDS = `
  UPDATE holdfast_agents SET revision = (SELECT revision FROM holdfast_registry) WHERE slug = new.slug;
  INSERT INTO holdfast_words (rowid, words)
    SELECT revision * ${TEXTS_OF_AN_AGENT} + key, value FROM holdfast_registry, json_each(new.texts) WHERE value <> '';`;

/** Each brings a database from the format of its index to the next. */
export const MIGRATIONS: readonly string[] = [
  `${firstSchema({ key: "text", instant: "integer", compact: "WITHOUT ROWID" })}

  -- What the tallies do not hold yet. A constraint here would give each statement that adds a row a journal of its own.
  CREATE TABLE holdfast_moves (agent text, caller text, tenant text, state integer, status_at integer, tasks integer);

  -- The key of the receipt that made the task. While the task is there to find it by, that receipt names no caller,
  -- which keeps it out of the index by caller and spares each send the write of a page.
  ALTER TABLE holdfast_tasks ADD COLUMN receipt text;

  CREATE TRIGGER holdfast_tasks_deleted AFTER DELETE ON holdfast_tasks BEGIN
    DELETE FROM holdfast_log WHERE task_id = old.id;
    DELETE FROM holdfast_webhooks WHERE task_id = old.id;
    UPDATE holdfast_receipts SET caller = old.caller WHERE key = old.receipt AND value = old.id;
    INSERT INTO holdfast_moves (${MOVE})
      SELECT * FROM (SELECT old.agent, old.caller AS caller, old.tenant, old.state AS state, old.status_at, -1)
      WHERE ${SETTLED};
  END;

  CREATE VIRTUAL TABLE holdfast_words USING fts5 (words, tokenize = 'porter ascii', detail = none, columnsize = 0);
  CREATE TRIGGER holdfast_agents_added AFTER INSERT ON holdfast_agents BEGIN ${NEXT_REVISION} ${ADD_WORDS} END;
  CREATE TRIGGER holdfast_agents_changed AFTER UPDATE OF record ON holdfast_agents BEGIN
    ${NEXT_REVISION} ${DROP_WORDS} ${ADD_WORDS}
  END;
  CREATE TRIGGER holdfast_agents_deleted AFTER DELETE ON holdfast_agents BEGIN ${NEXT_REVISION} ${DROP_WORDS} END;`,
];
