import type { ListFilter, ListStore } from "../ports/index.ts";
import {
  contextOf,
  headOf,
  IN_CONTEXT,
  type InContextRow,
  keyOf,
  NOT_COMPLETED,
  OPEN,
  SETTLED,
  STANDING,
  STATES,
  type StandingRow,
  stateNumber,
  UNDER_WAY,
} from "./columns.ts";
import { type Driver, limitTo, type Parameter, readNumber } from "./driver.ts";

/** A filter as a condition. `bind` adds a parameter and gives its name. */
interface Condition {
  readonly where: string;
  readonly parameters: readonly Parameter[];
  bind(value: Parameter): string;
}

function conditionOf({ agent, tenant, caller, contextId, state, since }: ListFilter): Condition {
  const parameters: Parameter[] = [agent, keyOf(caller), keyOf(tenant)];
  const bind = (value: Parameter): string => `$${parameters.push(value)}`;
  let where = "agent = $1 AND caller = $2 AND tenant = $3";
  if (state) where += ` AND state = ${stateNumber(state)}`;
  if (contextId !== undefined) where += ` AND context = ${bind(keyOf(contextId))}`;
  if (since !== undefined) where += ` AND status_at >= ${bind(since)}`;
  return { where, parameters, bind };
}

/** The condition that opens the way to the index with an owner's settled tasks: the one by state, or the one by owner. */
function settled({ state }: ListFilter): string {
  return state && state !== "TASK_STATE_COMPLETED" ? NOT_COMPLETED : SETTLED;
}

/** Listing and counting tasks. */
export function listQueries(db: Driver): ListStore {
  const unfinished = `SELECT agent, count(*) FROM holdfast_heads WHERE ${OPEN} GROUP BY agent`;
  const byState = `SELECT state, count(*) FROM holdfast_heads WHERE ${OPEN} AND agent = $1 GROUP BY state`;
  const pending = "SELECT count(*) FROM holdfast_webhooks WHERE agent = $1 AND due_at IS NOT NULL";

  return {
    async list(query) {
      const { where, parameters, bind } = conditionOf(query);
      const { after, contextId, state } = query;
      const [beyond, direction] = query.oldestFirst ? [">", "ASC"] : ["<", "DESC"];
      const page = after ? `AND (status_at, id) ${beyond} (${bind(after.statusAt)}, ${bind(after.id)})` : "";
      const latest = `ORDER BY status_at ${direction}, id ${direction} ${limitTo(bind(query.limit))}`;
      const matching = `FROM holdfast_heads WHERE ${where} ${page}`;
      if (contextId !== undefined) {
        const rows = await db.read<StandingRow>(`SELECT ${STANDING} ${matching} ${latest}`, parameters);
        return rows.map((row) => headOf(row, query, contextId));
      }
      const from = (index: string): string => `SELECT ${IN_CONTEXT} ${matching} AND ${index}`;
      const sql = state ? `${from(settled(query))} ${latest}` : db.merged([SETTLED, ...db.underWay].map(from), latest);
      return (await db.read<InContextRow>(sql, parameters)).map((row) => headOf(row, query, contextOf(row)));
    },

    count(filter) {
      const { where, parameters } = conditionOf(filter);
      return readNumber(db, counting(filter, where), parameters);
    },

    async unfinished() {
      const rows = await db.read<[string, number | string]>(unfinished, []);
      return new Map(rows.map(([agent, count]) => [agent, Number(count)]));
    },

    async census(agent) {
      const rows = await db.read<[number, number | string]>(byState, [agent]);
      const states = new Map(rows.map(([state, count]) => [STATES[state] ?? "TASK_STATE_UNSPECIFIED", Number(count)]));
      return { states, webhooks: await readNumber(db, pending, [agent]) };
    },
  };
}

/** All of an owner's tasks may be millions, so they have counters. Those of a context or since an instant are counted. */
function counting(filter: ListFilter, where: string): string {
  const matching = `SELECT count(*) FROM holdfast_heads WHERE ${where}`;
  if (filter.contextId !== undefined) return matching;
  if (filter.since === undefined) return `SELECT coalesce(sum(tasks), 0) FROM holdfast_counts WHERE ${where}`;
  if (filter.state) return `${matching} AND ${settled(filter)}`;
  return `SELECT (${matching} AND ${SETTLED}) + (${matching} AND ${UNDER_WAY})`;
}
