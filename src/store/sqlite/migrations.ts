import { firstSchema, OLD_TEXTS, TEXTS_OF_AN_AGENT } from "../sql/schema.ts";
import { ALL_TIME, SPANS } from "../sql/tallies.ts";

const NEXT_REVISION = "UPDATE holdfast_registry SET revision = revision + 1;";
const DROP_WORDS = `DELETE FROM holdfast_words WHERE rowid ${OLD_TEXTS};`;
const ADD_WORDS = `
  UPDATE holdfast_agents SET revision = (SELECT revision FROM holdfast_registry) WHERE slug = new.slug;
  INSERT INTO holdfast_words (rowid, words)
    SELECT revision * ${TEXTS_OF_AN_AGENT} + key, value FROM holdfast_registry, json_each(new.texts) WHERE value <> '';`;

function untally(span: number): string {
  const its = `(agent, caller, tenant, span) = (old.agent, old.caller, old.tenant, ${span})
    AND period = old.status_at >> ${span}`;
  return `
    UPDATE holdfast_tallies SET tasks = tasks - 1 WHERE ${its} AND state = old.state;
    DELETE FROM holdfast_tallies WHERE ${its} AND tasks = 0;`;
}

/** Each brings a database from the format of its index to the next. */
export const MIGRATIONS: readonly string[] = [
  `${firstSchema({ key: "text", instant: "integer", compact: "WITHOUT ROWID" })}

  CREATE TRIGGER holdfast_tasks_deleted AFTER DELETE ON holdfast_tasks BEGIN
    DELETE FROM holdfast_log WHERE task_id = old.id;
    DELETE FROM holdfast_webhooks WHERE task_id = old.id;
    ${[...SPANS, ALL_TIME].map(untally).join("")}
  END;

  CREATE VIRTUAL TABLE holdfast_words USING fts5 (words, tokenize = 'porter ascii', detail = none, columnsize = 0);
  CREATE TRIGGER holdfast_agents_added AFTER INSERT ON holdfast_agents BEGIN ${NEXT_REVISION} ${ADD_WORDS} END;
  CREATE TRIGGER holdfast_agents_changed AFTER UPDATE OF record ON holdfast_agents BEGIN
    ${NEXT_REVISION} ${DROP_WORDS} ${ADD_WORDS}
  END;
  CREATE TRIGGER holdfast_agents_deleted AFTER DELETE ON holdfast_agents BEGIN ${NEXT_REVISION} ${DROP_WORDS} END;`,
];
