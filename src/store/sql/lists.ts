import type { ListFilter, Store } from "../port.ts";
import { HAS_CALLER, HEAD, type HeadRow, keyOf, NOT_COMPLETED, OPEN, stateNumber, toHead } from "./columns.ts";
import { type Driver, limitTo, type Parameter, readNumber } from "./driver.ts";
import { ALL_TIME, periodFrom, SPANS, UNTALLIED } from "./tallies.ts";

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
      const condition = conditionOf(filter);
      const terms = filter.contextId === undefined ? termsOfCount(condition, filter.since) : [counted(condition.where)];
      return readNumber(db, `SELECT ${terms.map((term) => `(${term})`).join(" + ")}`, condition.parameters);
    },
  };
}

function counted(where: string): string {
  return `SELECT count(*) FROM holdfast_tasks WHERE ${where}`;
}

/** Queries whose sum is an owner's count. The tasks that no tally covers are counted one by one. */
function termsOfCount({ tallied, where, bind }: Condition, since: number | undefined): string[] {
  const summed = (span: number, periods = ""): string =>
    `SELECT coalesce(sum(tasks), 0) FROM holdfast_tallies WHERE ${tallied} AND span = ${span} ${periods}`;
  if (since === undefined) return [counted(`${tallied} AND ${UNTALLIED}`), summed(ALL_TIME), summed(SPANS[2])];

  const edge = bind(periodFrom(since, SPANS[0]) * 2 ** SPANS[0]);
  const periods = SPANS.map((span, index) => {
    const wider = SPANS[index + 1];
    const until = wider ? `AND period < ${bind(periodFrom(since, wider) * 2 ** (wider - span))}` : "";
    return summed(span, `AND period >= ${bind(periodFrom(since, span))} ${until}`);
  });
  const open = counted(`${tallied} AND ${OPEN} AND status_at >= ${edge}`);
  return [counted(`${where} AND status_at < ${edge}`), open, ...periods];
}
