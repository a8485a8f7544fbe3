import { NOT_COMPLETED, TERMINAL, TERMINAL_STATES } from "./columns.ts";

/**
 * A terminal task is counted once for each of these spans: in its 4 seconds, its 17 minutes and its 3 days. So a count
 * from any instant on adds up a few hundred periods, and looks only at the tasks of the first seconds.
 */
export const SPANS = [12, 20, 28] as const;

/** A task that waits for its caller is counted in this span alone. It will move on, and leave no empty periods behind. */
export const ALL_TIME = 62;
const WAITING_STATES = [6, 8];

export const TALLIED_STATES: readonly number[] = [...TERMINAL_STATES, ...WAITING_STATES];
export const UNTALLIED = `state IN (0, 1, 2) AND ${NOT_COMPLETED}`;

/** The key of a tally, but for its slot. */
export const TALLY = "agent, caller, tenant, span, period, state";

/** A table with a row for each `span`. */
export const EACH_SPAN = `(${[...SPANS, ALL_TIME].map((span) => `SELECT ${span} AS span`).join(" UNION ALL ")}) AS spans`;

/** Whether a `state` counts in a `span`. */
export const COUNTS = `CASE span WHEN ${ALL_TIME} THEN state IN (${WAITING_STATES.join(", ")}) ELSE ${TERMINAL} END`;

/** The period of a `status_at`, beside `EACH_SPAN`. */
export const PERIOD = "CAST(status_at AS bigint) >> span";

/** `COUNTS`, for a state that is tallied. */
export function spansOf(state: number): readonly number[] {
  return WAITING_STATES.includes(state) ? [ALL_TIME] : SPANS;
}

/** `PERIOD`, for an instant in whole milliseconds. */
export function periodOf(instant: number, span: number): number {
  return Math.floor(instant / 2 ** span);
}

/** The first period of a span that begins at or after `instant`. */
export function periodFrom(instant: number, span: number): number {
  return Math.ceil(instant / 2 ** span);
}
