import { describe, expect, test } from "vitest";
import type { Caller } from "./caller.ts";
import { FAULTS, GLITCHES, LATENCY, sound } from "./faults.ts";
import { SEEDS, storm, sweep, verify } from "./search.ts";
import { simulate } from "./simulate.ts";
import { durable, limited, looping, plain } from "./workflows.ts";
import { LEASE, type Link } from "./world.ts";

const LOST_ITS_PROCESS = "FAILED The agent('s process stopped| was shut down) while it was working.*";

/** Holds a commit back while the first caller does something at the other replica. */
function overtakenBy(action: "pay" | "cancel") {
  return (callers: readonly Caller[]): Link =>
    async ({ world, other, land }) => {
      void callers[0][action](world.replicas.indexOf(other));
      await world.wait(LATENCY);
      return land();
    };
}

describe.each([
  ["durable", durable],
  ["looping", looping],
  ["limited", limited],
  ["plain", plain],
])("a %s workflow keeps every promise", (_, workflow) => {
  const survives = workflow.durable ? ["COMPLETED"] : ["COMPLETED", LOST_ITS_PROCESS];

  describe.each([
    ["alone", { workflow }],
    ["beside another task", { workflow, tasks: 2 }],
    ["in a queue", { workflow, tasks: 3, limits: { running: 1 } }],
  ])("%s, when at any one commit", (_, base) => {
    test.each(Object.entries(FAULTS))("%s", async (name, fault) => {
      expect(await sweep(base, () => fault, ...(name in GLITCHES ? ["COMPLETED"] : survives))).toContain("COMPLETED");
    });
  });

  test("when a cancel overtakes any one commit", async () => {
    expect(await sweep({ workflow }, overtakenBy("cancel"), "COMPLETED", "CANCELED")).toContain("CANCELED");
  });

  test("when it is canceled in the middle of long work", async () => {
    await verify("", { workflow, link: () => sound, work: 3 * LEASE, cancelAt: () => LEASE / 2 }, "CANCELED");
  });

  test("when its deadline passes while any one commit is held up", async () => {
    const slow = FAULTS["its answer comes after the lease has run out"];
    const late = "FAILED .* passed its deadline.";
    await sweep({ workflow, deadline: LEASE / 2, payAt: () => 0 }, () => slow, late, ...survives);
  });

  test("in seeded storms of faults, answers, signals, cancels and deadlines", { timeout: SEEDS * 1000 }, async () => {
    const ends = new Set<string>();
    for (let seed = 1; seed <= SEEDS; seed++) {
      const allowed = [...survives, "CANCELED", "FAILED .* passed its deadline."];
      for (const end of await verify(`seed ${seed}`, storm(workflow, seed), ...allowed)) ends.add(end);
    }
    expect(ends.size).toBeGreaterThanOrEqual(3);
  });
});

test("a signal that overtakes any one commit wakes its task", async () => {
  await sweep({ workflow: durable, payAt: () => 2 * LEASE }, overtakenBy("pay"), "COMPLETED");
});

test("a run that stays in memory gives what replays give, with fewer calls of its handler", async () => {
  const calls = [];
  for (const suspendedBytes of [2 ** 20, 0]) {
    looping.calls = 0;
    await verify("", { workflow: looping, link: () => sound, limits: { suspendedBytes } }, "COMPLETED");
    calls.push(looping.calls);
  }
  expect(calls[0]).toBeLessThanOrEqual(3);
  expect(calls[1]).toBeGreaterThanOrEqual(7);
});

test("one seed gives one run", async () => {
  const { trace } = await simulate(storm(durable, 1));
  expect((await simulate(storm(durable, 1))).trace).toEqual(trace);
  expect((await simulate(storm(durable, 2))).trace).not.toEqual(trace);
});
