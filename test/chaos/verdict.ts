// Judges a run by what callers, receivers and the ledger saw. Nothing here reads the engine's journal.
import { isDeepStrictEqual } from "node:util";
import { isTerminal, type Task, textOf } from "holdfast-a2a";
import type { Job } from "./caller.ts";
import { MODEL_LIMIT } from "./durable-agent.ts";
import type { Line, Version } from "./ledger.ts";

export interface Deeds {
  /** The idempotency key of each step that began. */
  readonly keys: Map<string, string>;
  /** The result that the handler was first given for each step. */
  readonly recorded: Map<string, string>;
  /** For each result, the code that ran its step. */
  readonly ranBy: Map<string, Version | undefined>;
}

export function audit(ledger: readonly Line[]) {
  const deeds = new Map<number, Deeds>();
  /** The processes that a task has killed. */
  const poisoned = new Set<number>();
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
    const its = deeds.get(line.job) ?? { keys: new Map(), recorded: new Map(), ranBy: new Map() };
    deeds.set(line.job, its);
    if ("poisoned" in line) poisoned.add(line.pid);
    if ("saw" in line) {
      if (!its.recorded.has(line.saw)) its.recorded.set(line.saw, line.result);
      if (its.recorded.get(line.saw) !== line.result) violations.push(`job ${line.job}: ${line.saw} had two results`);
    }
    if (!("ran" in line)) continue;
    counts.stepRuns++;
    if (!its.recorded.has(line.ran)) counts.rerunsOfUnrecordedSteps += Number(its.keys.has(line.ran));
    else if (frozen) counts.stepsFrozenAtTheirStart++;
    else violations.push(`job ${line.job}: ${line.ran} ran again after it was recorded`);
    if ((its.keys.get(line.ran) ?? line.key) !== line.key)
      violations.push(`job ${line.job}: ${line.ran} ran under two keys`);
    its.keys.set(line.ran, line.key);
    its.ranBy.set(line.result, line.version);
  }
  const limitedAtOnce = mostAtOnce(ledger, deeds);
  if (limitedAtOnce > MODEL_LIMIT.max)
    violations.push(`${limitedAtOnce} steps ran at once under a limit of ${MODEL_LIMIT.max}`);
  const ranOnBothVersions = [...deeds.values()].filter(({ ranBy }) => new Set(ranBy.values()).size > 1).length;
  const more = { limitedAtOnce, ranOnBothVersions, killedByPoison: poisoned.size };
  return { deeds, poisoned, violations, counts: { ...counts, ...more } };
}

/**
 * The most steps that ran at once under the limit, on all replicas. An attempt loses its slot when its task changes hands, at a
 * moment that the ledger cannot show. So only attempts whose result was recorded count: those had their slot from start to end.
 */
function mostAtOnce(ledger: readonly Line[], deeds: ReadonlyMap<number, Deeds>): number {
  const running = new Set<string>();
  let most = 0;
  for (const line of ledger) {
    if ("left" in line) running.delete(line.result);
    if ("ran" in line && deeds.get(line.job)?.recorded.get("model") === line.result) running.add(line.result);
    most = Math.max(most, running.size);
  }
  return most;
}

/** The only failures that there may be. */
const FAILURES: Partial<Record<Job["kind"], RegExp>> = {
  plain: /(process stopped|was shut down) while it was working/,
  poison: /process stopped \d+ times in a row/,
};

/** What is wrong with one job, given its task as stored and as its webhook was told. */
export function* judge(job: Job, stored: Task | undefined, posted: Task | undefined, deeds: Deeds | undefined) {
  for (const call of job.refused) if (call !== "message") yield `had its ${call} refused for want of room`;
  if (job.acknowledged.size !== 1) yield `was acknowledged as ${job.acknowledged.size} tasks`;
  if (!stored) return yield "is lost";
  const { state, message } = stored.status;
  if (!isTerminal(state)) return yield `is stuck in ${state} ${textOf(message)}`;
  const same = (seen: Task | undefined) =>
    isDeepStrictEqual([seen?.status, seen?.artifacts], [stored.status, stored.artifacts]);
  if (!same(job.followed)) yield "ended otherwise for its follower";
  if (job.webhook && !same(posted)) yield "ended otherwise for its webhook";
  if ((state === "TASK_STATE_CANCELED") !== (job.canceled === true)) yield `is ${state}, against what cancel said`;
  if (state === "TASK_STATE_CANCELED") return;
  if (state !== "TASK_STATE_COMPLETED") {
    if (!FAILURES[job.kind]?.test(textOf(message))) yield `is ${state}: ${textOf(message)}`;
    return;
  }
  const result = job.kind === "plain" ? { order: deeds?.keys.get("order") } : Object.fromEntries(deeds?.recorded ?? []);
  if (!isDeepStrictEqual(stored.artifacts?.at(-1)?.parts[0]?.data, result)) yield "has a result that no step gave";
  if (deeds && job.kind !== "plain" && job.kind !== "flood") yield* judgePatches(deeds);
}

/** A task takes the old way past a patch only if old code led it there, and otherwise the new way. */
function* judgePatches({ recorded, ranBy, keys }: Deeds) {
  const steps = [...recorded.keys()];
  const isByOldCode = (step: string) => ranBy.get(recorded.get(step) ?? "") === "old";
  const isAdded = recorded.has("audit");
  const isMoved = steps.indexOf("notify") > steps.indexOf("order");
  if (!recorded.has("notify") || !recorded.has("order")) yield "skipped a step that both versions have";
  if (isAdded !== isMoved) yield "took one patch and not the other at the same point";
  if (isAdded && isByOldCode("notify")) yield "was patched at a point that it had passed";
  if (![...ranBy.values()].includes("old") && (!isAdded || keys.has("check")))
    yield "was not patched, though only new code ran it";
}
