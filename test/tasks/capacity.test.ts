import { textOf } from "holdfast-a2a";
import { expect, test, vi } from "vitest";
import { memoryStore } from "../../dist/store/memory.js";
import { Follower } from "../../dist/tasks/feeds.js";
import { BINDINGS, collect, echo, gate, served } from "../support/served.ts";
import { describeStores } from "../support/stores.ts";

describeStores("Under pressure", (freshUrl, kind) => {
  test("tasks past the cap wait, and those past the queue are told to retry", async () => {
    const work = gate();
    const started = [];
    const run = async (task) => {
      started.push(task.text);
      await work.opened;
    };
    const limits = { running: 1, queued: 2 };
    const client = await (await served({ ...echo, run }, { store: await freshUrl(), limits })).client();
    const messageId = crypto.randomUUID();
    const states = [];
    for (const text of "abc")
      states.push((await client.send(text, { returnImmediately: true, messageId })).status.state);
    expect(states).toEqual(["TASK_STATE_WORKING", "TASK_STATE_SUBMITTED", "TASK_STATE_SUBMITTED"]);
    await expect(client.send("d")).rejects.toMatchObject({ code: "UNAVAILABLE", retryAfter: 1 });

    const repeated = client.send("c", { messageId });
    work.open();
    expect((await repeated).status.state).toBe("TASK_STATE_COMPLETED");
    expect(started.toSorted()).toEqual(["a", "b", "c"]);
  });

  test.each(kind === "memory" ? BINDINGS : ["JSONRPC"])(
    "a follower that stalls on %s slows nobody and misses nothing",
    async (binding) => {
      const work = gate();
      const chunks = Array.from({ length: 200 }, (_, n) => `${n}`.padEnd(64 * 1024, "."));
      async function* run() {
        await work.opened;
        yield* chunks;
      }
      const server = await served({ ...echo, run }, { store: await freshUrl() });
      const brisk = (await server.client()).stream("go");
      const { id } = (await brisk.next()).value.task;
      const stalled = (await server.client({ binding })).subscribeToTask({ id });
      await stalled.next();
      work.open();
      for (const stream of [brisk, stalled]) {
        const events = await collect(stream);
        const text = events.map(({ artifactUpdate }) => (artifactUpdate ? textOf(artifactUpdate.artifact) : ""));
        expect(text.join("") === chunks.join("")).toBe(true);
        expect(events.at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
      }
    },
  );
});

test("A task that is counted in the queue before its write is answered takes only one place", async () => {
  const store = memoryStore();
  const { commit } = store;
  const counts = vi.spyOn(store, "queues");
  vi.spyOn(store, "commit").mockImplementation(async (...batch) => {
    const applied = await commit.apply(store, batch);
    // The second count begins after the first has ended.
    counts.mockClear();
    await vi.waitUntil(() => counts.mock.calls.length >= 2, { timeout: 20_000 });
    return applied;
  });
  const work = gate();
  const server = await served({ ...echo, run: () => work.opened }, { store, limits: { running: 1, queued: 2 } });
  const client = await server.client();
  const states = [];
  for (const text of "abc") states.push((await client.send(text, { returnImmediately: true })).status.state);
  expect(states).toEqual(["TASK_STATE_WORKING", "TASK_STATE_SUBMITTED", "TASK_STATE_SUBMITTED"]);
  await expect(client.send("d")).rejects.toMatchObject({ code: "UNAVAILABLE" });
  vi.restoreAllMocks();
});

test("A follower that does not read holds a bounded part of what it is offered", async () => {
  const follower = new Follower("task", undefined, 0, false);
  for (let position = 1; position <= 10_000; position++) follower.offer({ position, entries: [{}], size: 1024 });
  expect((await follower.next()).length).toBeLessThanOrEqual(256);
});
