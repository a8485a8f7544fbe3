import { defineAgent } from "holdfast-a2a";
import { expect, test } from "vitest";
import { LEASE, World } from "./world.ts";

/** A plain task that is at work on the first of two replicas, and the places that cannot reach the store. */
async function atWork() {
  const cut = new Set<number>();
  let signal: AbortSignal;
  const world = new World({
    link: ({ world, from, land }) =>
      cut.has(world.replicas.indexOf(from)) ? Promise.reject(new Error("Cut")) : land(),
    agent: (world) =>
      defineAgent({
        name: "slow",
        description: "Takes its time",
        run(task) {
          signal = task.signal;
          return world.wait(20 * LEASE);
        },
      }),
  });
  const { id } = await world.at(0).client.send("go", { returnImmediately: true });
  const state = async () => (await world.at(1).client.getTask({ id })).status.state;
  return { clock: world.clock, cut, state, aborted: () => signal.aborted };
}

test("a plain task outlasts an outage of many leases, though another replica is back first", async () => {
  const { clock, cut, state, aborted } = await atWork();
  cut.add(0).add(1);
  await clock.advance(8 * LEASE);
  cut.delete(1);
  await clock.advance(LEASE / 3);
  cut.delete(0);
  await clock.advance(12 * LEASE);
  expect([await state(), aborted()]).toEqual(["TASK_STATE_COMPLETED", false]);
});

test("a plain task whose replica alone is cut off fails, and its handler is stopped in the end", async () => {
  const { clock, cut, state, aborted } = await atWork();
  cut.add(0);
  await clock.advance(2 * LEASE);
  expect(await state()).toBe("TASK_STATE_FAILED");
  await clock.advance(11 * LEASE);
  expect(aborted()).toBe(true);
});

test("a task that lost its process fails, though every look for queued tasks goes wrong", async () => {
  const world = new World({
    link: ({ land }) => land(),
    agent: (world) => defineAgent({ name: "slow", description: "Takes its time", run: () => world.wait(20 * LEASE) }),
  });
  const { id } = await world.at(0).client.send("go", { returnImmediately: true });
  const { due } = world.store;
  world.store.due = (query) => (query.leased ? due(query) : Promise.reject(new Error("The index is corrupt")));
  world.at(0).replace({ cut: true });
  await world.clock.advance(4 * LEASE);
  expect((await world.at(1).client.getTask({ id })).status.state).toBe("TASK_STATE_FAILED");
});

test("a message whose claim landed unheard is answered when it is sent again", async () => {
  let commits = 0;
  const world = new World({
    async link({ method, land }) {
      const result = await land();
      if (method === "commit" && ++commits === 1) throw new Error("The answer was lost");
      return result;
    },
    agent: () => defineAgent({ name: "quick", description: "Replies", reply: () => "hello", run() {} }),
  });
  // Without an epoch it counts as a store that processes share.
  Object.assign(world.store, { epoch: undefined });
  const message = { messageId: crypto.randomUUID(), role: "ROLE_USER" as const, parts: [{ text: "hi" }] };
  await world
    .at(0)
    .client.sendMessage({ message })
    .catch(() => {});
  expect(commits).toBeGreaterThan(1);
  expect((await world.at(1).client.sendMessage({ message })).message.parts).toEqual([{ text: "hello" }]);
});
