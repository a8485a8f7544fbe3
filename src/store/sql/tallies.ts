import { SETTLED, TERMINAL } from "./columns.ts";

/**
 * A terminal task is counted once for each of these spans: in its 4 seconds, 4 minutes, 5 hours and 12 days. So a count
 * from any instant on adds up about a hundred periods, and looks only at the tasks of the first seconds.
 */
export const SPANS = [12, 18, 24, 30] as const;

/** A task that waits for its caller is counted in this span alone. It will move on, and leave no empty periods behind. */
export const ALL_TIME = 62;

/** The key of a tally, but for its slot. */
export const TALLY = "agent, caller, tenant, span, period, state";

/** The columns of a move: `tasks` have come to a state at an instant, or left it if that number is negative. */
export const MOVE = "agent, caller, tenant, state, status_at, tasks";

const EACH_SPAN = `(${[...SPANS, ALL_TIME].map((span) => `SELECT ${span} AS span`).join(" UNION ALL ")}) AS spans`;

/** The query for what a table of moves adds to each tally, as `TALLY` and `tasks`. */
export function talliesOf(moves: string): string {
  return `
    SELECT agent, caller, tenant, span, CAST(status_at AS bigint) >> span AS period, state, sum(tasks) AS tasks
    FROM ${moves} CROSS JOIN ${EACH_SPAN}
    WHERE ${SETTLED} AND (${TERMINAL}) = (span <> ${ALL_TIME}) GROUP BY 1, 2, 3, 4, 5, 6`;
}

/** The statement that adds a table of moves to one slot of the tallies. It takes their locks in the order of their keys. */
export function tallying(moves: string, slot: string): string {
  return `
    INSERT INTO holdfast_tallies AS t (${TALLY}, slot, tasks)
    SELECT ${TALLY}, ${slot}, tasks FROM (${talliesOf(moves)}) AS sums WHERE tasks <> 0 ORDER BY ${TALLY}
    ON CONFLICT (${TALLY}, slot) DO UPDATE SET tasks = t.tasks + excluded.tasks`;
}

/** The first period of a span that begins at or after `instant`. */
export function periodFrom(instant: number, span: number): number {
  return Math.ceil(instant / 2 ** span);
}
