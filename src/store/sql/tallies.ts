import { FIRST_SETTLED_STATE, OPEN, SETTLED, TERMINAL, UNDER_WAY } from "./columns.ts";

/**
 * A task is counted once for each of these spans: in its 4 seconds, 4 minutes, 5 hours and 12 days. So a count
 * from any instant on adds up about a hundred periods, and looks only at the tasks of the first seconds.
 */
export const SPANS = [12, 18, 24, 30] as const;

/** The one span of a settled task that is not counted by period. */
export const ALL_TIME = 62;

/** How a database keeps its tallies. */
export interface Tallies {
  /** Whether commits leave their moves in `holdfast_moves` for a while. */
  readonly lag: boolean;
  /** The states that are counted by period, and all the others. */
  readonly timed: string;
  readonly untimed: string;
}

/** By writers side by side, none of which can tell that a period is empty. A task that waits would leave such ones behind. */
export const IN_SLOTS: Tallies = { lag: false, timed: TERMINAL, untimed: OPEN };
/** By one writer, who takes many moves at once, and deletes the periods that they empty. */
export const IN_BATCHES: Tallies = { lag: true, timed: `state >= ${FIRST_SETTLED_STATE}`, untimed: UNDER_WAY };

/** The key of a tally, but for its slot. */
export const TALLY = "agent, caller, tenant, span, period, state";

/** The columns of a move: `tasks` have come to a state at an instant, or left it if that number is negative. */
export const MOVE = "agent, caller, tenant, state, status_at, tasks";

const EACH_SPAN = `(${[...SPANS, ALL_TIME].map((span) => `SELECT ${span} AS span`).join(" UNION ALL ")}) AS spans`;

/** The query for what a table of moves adds to each tally, as `TALLY` and `tasks`. */
export function talliesOf({ timed }: Tallies, moves: string): string {
  return `
    SELECT agent, caller, tenant, span, CAST(status_at AS bigint) >> span AS period, state, sum(tasks) AS tasks
    FROM ${moves} CROSS JOIN ${EACH_SPAN}
    WHERE ${SETTLED} AND (${timed}) = (span <> ${ALL_TIME}) GROUP BY 1, 2, 3, 4, 5, 6`;
}

/** The statement that adds a table of moves to one slot of the tallies. It takes their locks in the order of their keys. */
export function tallying(tallies: Tallies, moves: string, slot: string): string {
  return `
    INSERT INTO holdfast_tallies AS t (${TALLY}, slot, tasks)
    SELECT ${TALLY}, ${slot}, tasks FROM (${talliesOf(tallies, moves)}) AS sums WHERE tasks <> 0 ORDER BY ${TALLY}
    ON CONFLICT (${TALLY}, slot) DO UPDATE SET tasks = t.tasks + excluded.tasks`;
}

/** The first period of a span that begins at or after `instant`. */
export function periodFrom(instant: number, span: number): number {
  return Math.ceil(instant / 2 ** span);
}
