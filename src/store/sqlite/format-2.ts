import { tablesOfFormat2 } from "../sql/formats.ts";

/** Brings a store from format 1 to format 2, but for its log, which `convertLog` then converts. */
export const FORMAT_2 = `
  DROP TRIGGER holdfast_tasks_deleted;
  DROP TABLE holdfast_moves;
  DROP TABLE holdfast_tallies;
  ${tablesOfFormat2({ key: "text", compact: "WITHOUT ROWID", topicTask: "task_id" })}

  CREATE TRIGGER holdfast_heads_deleted AFTER DELETE ON holdfast_heads BEGIN
    DELETE FROM holdfast_rows WHERE task_id = old.id;
    DELETE FROM holdfast_webhooks WHERE task_id = old.id;
    DELETE FROM holdfast_context_values
      WHERE context = old.context AND agent = old.agent AND caller = old.caller AND tenant = old.tenant AND NOT EXISTS (
        SELECT 1 FROM holdfast_heads
        WHERE context = old.context AND agent = old.agent AND caller = old.caller AND tenant = old.tenant
      );
    UPDATE holdfast_receipts SET caller = old.caller WHERE key = old.receipt AND value = old.id;
    UPDATE holdfast_counts SET tasks = tasks - 1
      WHERE agent = old.agent AND caller = old.caller AND tenant = old.tenant AND state = old.state;
    DELETE FROM holdfast_counts WHERE agent = old.agent AND caller = old.caller AND tenant = old.tenant AND tasks = 0;
  END;`;
