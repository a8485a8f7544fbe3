import { setTimeout as sleep } from "node:timers/promises";
import type { Job } from "./caller.ts";
import { LIMITS } from "./fleet.ts";
import { openGate } from "./gate.ts";
import type { Traffic } from "./traffic.ts";
import { until } from "./until.ts";

/** How many of its messages the flooding caller has on their way, or is trying again. */
const SENDERS = 20;
/** The others' tasks must end before this many of the flood's have. First come, first served would take twice as many. */
const MOST_AHEAD = LIMITS.queued / 2;
const TRICKLE = 300;

/**
 * One caller takes every place and keeps the queue full, and its tasks end only as they are let go. Then `sendWave` sends the
 * others' tasks, which must get past them.
 */
export async function flood(traffic: Traffic, gate: string, sendWave: () => Job[]): Promise<void> {
  const { signal } = traffic.setting;
  const jobs: Job[] = [];
  const topUp = () => {
    const unanswered = jobs.filter((job) => job.acknowledged.size === 0 && traffic.unfinished.has(job));
    for (let count = unanswered.length; count < SENDERS; count++)
      jobs.push(traffic.send({ kind: "flood", caller: "flooder" }));
    return unanswered.length === SENDERS && unanswered.every(({ refused }) => refused.has("message"));
  };
  await until(() => topUp() || jobs.length > 4 * LIMITS.queued, signal);
  if (!jobs.some(({ refused }) => refused.has("message"))) traffic.errors.push("a flood was never refused");

  const wave = sendWave();
  const waiting = () => wave.filter((job) => traffic.unfinished.has(job)).length;
  for (let ended = 0; ended < MOST_AHEAD && waiting() > 0; ended++) {
    openGate(gate, jobs[ended].job + 1);
    topUp();
    await sleep(TRICKLE, undefined, { signal });
  }
  if (waiting() > 0) traffic.errors.push(`${waiting()} tasks of other callers did not get past a flood`);
  openGate(gate, traffic.jobs.length);
}
