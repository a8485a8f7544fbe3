import { defineAgent, textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { sound } from "./faults.ts";
import { LEASE, type Link, World } from "./world.ts";

const [id, contextId] = [crypto.randomUUID(), crypto.randomUUID()];
const url = "https://hooks.test/";

/** Two replicas, and a task whose only row is no JSON. */
async function worldWith(state, assign, link: Link = sound) {
  const world = new World({
    link,
    limits: { running: 1 },
    agent: (world) => defineAgent({ name: "slow", description: "Takes a moment", run: () => world.wait(10) }),
  });
  await world.store.commit([
    {
      taskId: id,
      create: { agent: "slow", tenant: "", caller: "", contextId },
      status: { state, at: 0 },
      append: [{ count: 1, topic: "message", key: 0, data: "{" }],
      assign,
      webhook: { id: "w", receiver: url, config: JSON.stringify({ url }) },
    },
  ]);
  await world.clock.advance(LEASE);
  const due = (leased) => world.store.due({ agent: "slow", leased, horizon: LEASE, limit: 9 });
  return { world, client: world.at(0).client, due: async () => [...(await due(true)), ...(await due(false))] };
}

test.each([true, false])("a due task whose log is damaged (leased: %s) fails, and says why", async (leased) => {
  const { world, client, due } = await worldWith("TASK_STATE_WORKING", { leased, dueIn: 0 });
  expect(await due()).toEqual([]);
  const task = await client.getTask({ id });
  expect([task.status.state, textOf(task)]).toEqual(["TASK_STATE_FAILED", expect.stringContaining("damaged")]);
  expect((await client.listTasks({ contextId })).tasks).toEqual([task]);
  await expect.poll(() => world.posts.map(({ event }) => event.statusUpdate.status)).toEqual([task.status]);
});

test("a waiting task whose log is damaged fails when it is next read", async () => {
  const { client } = await worldWith("TASK_STATE_INPUT_REQUIRED", { leased: false, dueIn: null });
  expect((await client.getTask({ id })).status.state).toBe("TASK_STATE_FAILED");
});

test("a completed task whose log is damaged is an error to get, and spoils no list", async () => {
  const { client, due } = await worldWith("TASK_STATE_COMPLETED", { leased: false, dueIn: 0 });
  expect(await due()).toEqual([]);
  await expect(client.getTask({ id })).rejects.toMatchObject({ code: "INTERNAL" });
  await expect(client.getTask({ id, tenant: "another" })).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
  expect((await client.listTasks({ contextId })).tasks.map(textOf)).toEqual([expect.stringContaining("damaged")]);
});

test.each([true, false])("a task that the store cannot read (leased: %s) holds up no other", async (leased) => {
  const link: Link = async ({ land }) => {
    const result = await land();
    if (result?.head?.id === id) throw new Error("The page is corrupt");
    return result;
  };
  const { world, client } = await worldWith("TASK_STATE_SUBMITTED", { leased, dueIn: 0 }, link);
  const tasks = await Promise.all([1, 2, 3].map(() => client.send("go", { returnImmediately: true })));
  await world.clock.advance(2 * LEASE);
  for (const { id } of tasks) expect((await client.getTask({ id })).status.state).toBe("TASK_STATE_COMPLETED");
  expect(world.trace.length).toBeLessThan(300);
});

test.each(["{", "null", "{}"])("a webhook whose stored config is %s holds up no other", async (config) => {
  const world = new World({
    link: sound,
    agent: (world) => defineAgent({ name: "slow", description: "Takes a moment", run: () => world.wait(10) }),
  });
  const { client } = world.at(0);
  const { id: taskId } = await client.send("go", { returnImmediately: true });
  await world.store.commit([{ taskId, webhook: { id: "a", receiver: url, config } }]);
  await client.createTaskPushNotificationConfig({ taskId, id: "b", url });
  await world.clock.advance(LEASE);
  await expect.poll(() => world.posts.at(-1)?.event.statusUpdate?.status.state).toBe("TASK_STATE_COMPLETED");
  expect((await world.store.webhooks(taskId)).find(({ id }) => id === "a").failures).toBeGreaterThan(0);
  expect((await client.listTaskPushNotificationConfigs({ taskId })).configs.map(({ id }) => id)).toEqual(["b"]);
});
