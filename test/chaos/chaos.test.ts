import { expect, test } from "vitest";
import { hasPostgres } from "../support/stores.ts";
import { runChaos } from "./chaos.ts";
import { audit, judge } from "./verdict.ts";

test.skipIf(!hasPostgres)(
  "three replicas keep every promise through kills, pauses, a database restart, a deploy, a rollback, poison and a flood",
  { timeout: 400_000 },
  async () => {
    const { counts, violations } = await runChaos({ seed: 1, tasks: 320, faults: 10 }, AbortSignal.timeout(300_000));
    expect(violations).toEqual([]);
    expect(counts.faults).toMatchObject({ kill: 3, pause: 2, restart: 1, deploy: 1, rollback: 1, flood: 1 });
    expect(counts.ends["poison TASK_STATE_FAILED"]).toBe(1);
    for (const name of ["held", "ranOnBothVersions", "limitedAtOnce"]) expect(counts[name], name).toBeGreaterThan(0);
  },
);

const ran = (step, more = {}) => ({ ran: step, job: 1, key: step, result: step, pid: 7, version: "new", ...more });
const saw = (step, more = {}) => ({ saw: step, job: 1, result: step, pid: 8, ...more });

test("the audit tells a recorded step that runs again from one that was cut short", () => {
  const [order, seen] = [ran("order"), saw("order")];
  expect(audit([order, order, seen]).violations).toEqual([]);
  expect(audit([order, seen, order]).violations).toEqual(["job 1: order ran again after it was recorded"]);
  expect(audit([order, seen, { resumed: 7, pid: 1 }, order, order]).violations).toHaveLength(1);
  expect(audit([order, ran("order", { key: "other" })]).violations).toEqual(["job 1: order ran under two keys"]);
});

test("the audit counts the steps that overlap under a limit, but not one that lost its task", () => {
  const [a, b, c] = [1, 2, 3].map((job) => {
    const its = { job, result: `result ${job}`, pid: job };
    return { ran: ran("model", its), left: { left: "model", ...its }, saw: saw("model", its) };
  });
  const ends = [b.left, c.left, b.saw, c.saw];
  expect(audit([a.ran, b.ran, a.left, c.ran, a.saw, ...ends]).violations).toEqual([]);
  expect(audit([a.ran, b.ran, c.ran, a.left, ...ends]).violations).toEqual([]);
  expect(audit([a.ran, b.ran, c.ran, a.left, a.saw, ...ends]).violations).toEqual([
    "3 steps ran at once under a limit of 2",
  ]);
});

function verdictOn(task, job, deeds = undefined) {
  return [...judge({ acknowledged: new Set(["id"]), refused: new Set(), followed: task, ...job }, task, task, deeds)];
}

test("only a poison task may be given up", () => {
  const message = { parts: [{ text: "The agent's process stopped 6 times in a row" }] };
  const task = { status: { state: "TASK_STATE_FAILED", message } };
  expect(verdictOn(task, { kind: "poison" })).toEqual([]);
  for (const kind of ["steps", "flood", "plain"]) expect(verdictOn(task, { kind })).toHaveLength(1);
});

test.each([
  ["old", "notify check order", undefined],
  ["new", "audit order notify", undefined],
  ["new", "audit order", "skipped a step that both versions have"],
  ["new", "audit notify order", "took one patch and not the other at the same point"],
  ["old", "audit order notify", "was patched at a point that it had passed"],
  ["new", "audit check order notify", "was not patched, though only new code ran it"],
])("the verdict on %s code that ran %s", (version, names, fault) => {
  const steps = names.split(" ");
  const { deeds } = audit(steps.flatMap((step) => [ran(step, { version }), saw(step)]));
  const data = Object.fromEntries(steps.map((step) => [step, step]));
  const task = { status: { state: "TASK_STATE_COMPLETED" }, artifacts: [{ parts: [{ data }] }] };
  expect(verdictOn(task, { kind: "steps" }, deeds.get(1))[0]).toBe(fault);
});
