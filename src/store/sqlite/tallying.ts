import type Database from "better-sqlite3";
import { IN_BATCHES, SPANS, TALLY, talliesOf, tallying } from "../sql/tallies.ts";

/** Tallied together, a caller's moves share their writes. Until then, every count reads them all. */
export const MOVES_AT_ONCE = 512;

/** Gives the function that tallies the moves once there are so many, to be called within a write transaction. */
export function tallier(db: Database.Database): (atLeast?: number) => void {
  // Rows are numbered from 1 again when the table has been emptied.
  const waiting = db.prepare<[], number | null>("SELECT max(rowid) FROM holdfast_moves").pluck();
  const summed = (where: string): string => `(
    SELECT agent, caller, tenant, state, min(status_at) AS status_at, sum(tasks) AS tasks FROM holdfast_moves
    WHERE ${where} GROUP BY caller, status_at >> ${SPANS[0]}, state, agent, tenant)`;
  const steps = [
    tallying(IN_BATCHES, summed("true"), "0"),
    `DELETE FROM holdfast_tallies
     WHERE (${TALLY}) IN (SELECT ${TALLY} FROM (${talliesOf(IN_BATCHES, summed("tasks < 0"))})) AND tasks = 0`,
    "DELETE FROM holdfast_moves",
  ].map((sql) => db.prepare(sql));

  return (atLeast = MOVES_AT_ONCE) => {
    if ((waiting.get() ?? 0) >= atLeast) for (const step of steps) step.run();
  };
}
