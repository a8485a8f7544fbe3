// Judges a run by what callers, receivers and the ledger saw. Nothing here reads the engine's journal.
import { isDeepStrictEqual } from "node:util";
import { isTerminal, type Task, textOf } from "holdfast-a2a";
import type { Job } from "./caller.ts";
import type { Line } from "./ledger.ts";

export interface Deeds {
  /** The idempotency keys that orders were placed under. */
  readonly orders: Set<string>;
  /** The result that the handler was first given for each step. */
  readonly recorded: Map<string, string>;
  readonly started: Set<string>;
}

export function audit(ledger: readonly Line[]) {
  const deeds = new Map<number, Deeds>();
  const violations: string[] = [];
  const counts = { stepRuns: 0, rerunsOfUnrecordedSteps: 0, stepsFrozenAtTheirStart: 0 };
  const justResumed = new Set<number>();
  for (const line of ledger) {
    if ("resumed" in line) {
      justResumed.add(line.resumed);
      continue;
    }
    // No lease can stop a process that was frozen between its check and the step's first line. That is one line a pause.
    const frozen = justResumed.delete(line.pid);
    const its = deeds.get(line.job) ?? { orders: new Set(), recorded: new Map(), started: new Set() };
    deeds.set(line.job, its);
    if ("saw" in line) {
      if (!its.recorded.has(line.saw)) its.recorded.set(line.saw, line.result);
      if (its.recorded.get(line.saw) !== line.result) violations.push(`job ${line.job}: ${line.saw} had two results`);
      continue;
    }
    counts.stepRuns++;
    if (line.ran === "order") its.orders.add(line.key);
    if (!its.recorded.has(line.ran)) counts.rerunsOfUnrecordedSteps += Number(its.started.has(line.ran));
    else if (frozen) counts.stepsFrozenAtTheirStart++;
    else violations.push(`job ${line.job}: ${line.ran} ran again after it was recorded`);
    its.started.add(line.ran);
  }
  return { deeds, violations, counts };
}

/** What is wrong with one job, given its task as stored and as its webhook was told. */
export function* judge(job: Job, stored: Task | undefined, posted: Task | undefined, deeds: Deeds | undefined) {
  if (job.acknowledged.size !== 1) yield `was acknowledged as ${job.acknowledged.size} tasks`;
  if (!stored) return yield "is lost";
  const { state, message } = stored.status;
  if (!isTerminal(state)) return yield `is stuck in ${state}`;
  const same = (seen: Task | undefined) =>
    isDeepStrictEqual([seen?.status, seen?.artifacts], [stored.status, stored.artifacts]);
  if (!same(job.followed)) yield "ended otherwise for its follower";
  if (job.webhook && !same(posted)) yield "ended otherwise for its webhook";
  if (deeds && deeds.orders.size > 1) yield "was ordered twice";
  if ((state === "TASK_STATE_CANCELED") !== (job.canceled === true)) yield `is ${state}, against what cancel said`;

  const excuse = job.kind === "plain" ? /process stopped while/ : /process stopped \d+ times in a row/;
  if (state === "TASK_STATE_FAILED" && !excuse.test(textOf(message))) yield `failed: ${textOf(message)}`;
  if (state !== "TASK_STATE_COMPLETED") return;
  const result =
    job.kind === "plain"
      ? { order: [...(deeds?.orders ?? [])][0] }
      : { quote: deeds?.recorded.get("quote"), order: deeds?.recorded.get("order") };
  if (!isDeepStrictEqual(stored.artifacts?.at(-1)?.parts[0]?.data, result)) yield "has a result that no step gave";
}
