import type { Context, ContextStore } from "../ports/index.ts";
import { keyOf, SOLE } from "./columns.ts";
import type { Driver, Parameter } from "./driver.ts";

function keysOf({ contextId, agent, caller, tenant }: Context): Parameter[] {
  return [keyOf(contextId), agent, keyOf(caller), keyOf(tenant)];
}

/** A context's sole task and its values. A trigger deletes those with its last task. */
export function contextQueries(db: Driver): ContextStore {
  const inContext = "context = $1 AND agent = $2 AND caller = $3 AND tenant = $4";
  const soleTask = `SELECT id FROM holdfast_heads WHERE ${inContext} AND ${SOLE}`;
  const get = `SELECT value FROM holdfast_context_values WHERE ${inContext} AND key = $5`;
  const ofTask = "FROM holdfast_heads WHERE id = $1 AND fence = $2";
  const set = `
    WITH task AS MATERIALIZED (SELECT context, agent, caller, tenant ${ofTask} ${db.lock})
    INSERT INTO holdfast_context_values (context, agent, caller, tenant, key, value) SELECT *, $3, $4 FROM task WHERE true
    ON CONFLICT (context, agent, caller, tenant, key) DO UPDATE SET value = excluded.value RETURNING 1`;
  const remove = `
    DELETE FROM holdfast_context_values
    WHERE (context, agent, caller, tenant) = (SELECT context, agent, caller, tenant ${ofTask} ${db.lock}) AND key = $3
    RETURNING 1`;

  return {
    soleTask: async (context) => (await db.read<[string]>(soleTask, keysOf(context)))[0]?.[0],
    contextValue: async (context, key) => (await db.read<[string]>(get, [...keysOf(context), keyOf(key)]))[0]?.[0],
    async setContextValue({ id, fence }, key, value) {
      if (value !== undefined) return (await db.write(set, [id, fence, keyOf(key), value])).length > 0;
      const removed = await db.write(remove, [id, fence, keyOf(key)]);
      return removed.length > 0 || (await db.read(`SELECT 1 ${ofTask}`, [id, fence])).length > 0;
    },
  };
}
