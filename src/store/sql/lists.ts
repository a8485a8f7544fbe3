import type { ListFilter, Store } from "../port.ts";
import { HAS_CALLER, HEAD, type HeadRow, keyOf, NOT_COMPLETED, OPEN, stateNumber, toHead } from "./columns.ts";
import { type Driver, limitTo, type Parameter, readNumber } from "./driver.ts";

/** A filter as a condition. `bind` adds a parameter and gives its name. */
interface Condition {
  /** The owner and the state alone. */
  readonly tallied: string;
  readonly where: string;
  readonly parameters: readonly Parameter[];
  bind(value: Parameter): string;
}

function conditionOf({ agent, tenant, caller, contextId, state, since }: ListFilter): Condition {
  const parameters: Parameter[] = [agent, keyOf(caller), keyOf(tenant)];
  const bind = (value: Parameter): string => `$${parameters.push(value)}`;
  let tallied = "agent = $1 AND caller = $2 AND tenant = $3";
  if (state) tallied += ` AND state = ${stateNumber(state)}`;

  // Each branch opens the way to one index: by context, by state, or by owner.
  let where = tallied;
  if (contextId !== undefined) where += ` AND context = ${bind(keyOf(contextId))}`;
  else if (state && state !== "TASK_STATE_COMPLETED") where += ` AND ${NOT_COMPLETED}`;
  else where += ` AND ${HAS_CALLER}`;
  if (since !== undefined) where += ` AND status_at >= ${bind(since)}`;
  return { tallied, where, parameters, bind };
}

/** Listing and counting one owner's tasks. */
export function listQueries(db: Driver): Pick<Store, "list" | "count"> {
  return {
    async list(query) {
      const { where, parameters, bind } = conditionOf(query);
      const { after, limit } = query;
      const page = after ? `AND (status_at, id) < (${bind(after.statusAt)}, ${bind(after.id)})` : "";
      const sql = `
        SELECT ${HEAD} FROM holdfast_tasks WHERE ${where} ${page}
        ORDER BY status_at DESC, id DESC ${limitTo(bind(limit))}`;
      return (await db.read<HeadRow>(sql, parameters)).map(toHead);
    },

    count(filter) {
      const { tallied, where, parameters } = conditionOf(filter);
      const sql =
        filter.contextId !== undefined || filter.since !== undefined
          ? `SELECT count(*) FROM holdfast_tasks WHERE ${where}`
          : `SELECT (SELECT coalesce(sum(tasks), 0) FROM holdfast_tallies WHERE ${tallied})
                  + (SELECT count(*) FROM holdfast_tasks WHERE ${tallied} AND ${OPEN})`;
      return readNumber(db, sql, parameters);
    },
  };
}
