import { defineAgent } from "holdfast-a2a";
import { expect, test } from "vitest";
import { sound } from "./faults.ts";
import { LEASE, World } from "./world.ts";

test.each([true, false])("a task whose log is damaged (leased: %s) holds up no other", async (leased) => {
  const world = new World({
    link: sound,
    limits: { running: 1 },
    agent: (world) => defineAgent({ name: "slow", description: "Takes a moment", run: () => world.wait(10) }),
  });
  await world.store.commit([
    {
      taskId: crypto.randomUUID(),
      create: { agent: "slow", tenant: "", caller: "", contextId: "context" },
      status: { state: "TASK_STATE_SUBMITTED", at: 0 },
      append: { count: 1, outline: "{", bulk: "" },
      assign: { leased, dueIn: 0 },
    },
  ]);
  await world.clock.advance(1);
  const { client } = world.at(0);
  const tasks = await Promise.all([1, 2, 3].map(() => client.send("go", { returnImmediately: true })));
  await world.clock.advance(2 * LEASE);
  for (const { id } of tasks) expect((await client.getTask({ id })).status.state).toBe("TASK_STATE_COMPLETED");
  expect(world.trace.length).toBeLessThan(200);
});
