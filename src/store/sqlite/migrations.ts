import { firstSchema } from "../sql/schema.ts";

/** Each brings a database from the format of its index to the next. */
export const MIGRATIONS: readonly string[] = [
  `${firstSchema({ key: "text", instant: "integer", compact: "WITHOUT ROWID" })}

  CREATE TRIGGER holdfast_tasks_deleted AFTER DELETE ON holdfast_tasks BEGIN
    DELETE FROM holdfast_log WHERE task_id = old.id;
    DELETE FROM holdfast_webhooks WHERE task_id = old.id;
    UPDATE holdfast_tallies SET tasks = tasks - 1
      WHERE (agent, caller, tenant, state) = (old.agent, old.caller, old.tenant, old.state);
    DELETE FROM holdfast_tallies WHERE (agent, caller, tenant) = (old.agent, old.caller, old.tenant) AND tasks = 0;
  END;`,
];
