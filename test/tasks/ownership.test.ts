import { textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { byName, collect, echo, eventually, served } from "../support/served.ts";
import { describeStores } from "../support/stores.ts";

const asking = { ...echo, auth: byName, run: (task) => task.needInput("?") };
const remembering = { ...echo, run: async (task) => `${(await task.earlierTasks()).length}` };
const message = (fields = {}) => ({ messageId: "1", role: "ROLE_USER", parts: [{ text: "a" }], ...fields });

async function expectHidden(client, { id, contextId }, tenant?: string) {
  const webhook = { tenant, taskId: id, id: "w" };
  const calls = await Promise.allSettled([
    client.getTask({ tenant, id }),
    client.cancelTask({ tenant, id }),
    collect(client.subscribeToTask({ tenant, id })),
    client.sendMessage({ tenant, message: message({ taskId: id }) }),
    client.createTaskPushNotificationConfig({ ...webhook, url: "http://127.0.0.1/" }),
    client.getTaskPushNotificationConfig(webhook),
    client.listTaskPushNotificationConfigs({ tenant, taskId: id }),
    client.deleteTaskPushNotificationConfig(webhook),
  ]);
  for (const call of calls)
    expect(call.reason).toMatchObject({ code: "TASK_NOT_FOUND", message: `Task "${id}" was not found` });
  expect(await client.listTasks({ tenant, contextId })).toMatchObject({ tasks: [], totalSize: 0 });
}

describeStores("Ownership", (freshUrl) => {
  const start = async (agents) => served(agents, { store: await freshUrl() });

  test("hides a task from other callers, tenants and agents", async () => {
    const server = await start([asking, { ...asking, name: "other" }]);
    const at = (token, slug) => server.client({ token }, `${server.url}/${slug}`);
    const alice = await at("alice", "echo");
    const { task } = await alice.sendMessage({ tenant: "acme", message: message() });
    await expectHidden(await at("bob", "echo"), task, "acme");
    await expectHidden(await at("alice", "other"), task, "acme");
    await expectHidden(alice, task, "globex");
    await expectHidden(alice, task);
    expect(await alice.getTask({ tenant: "acme", id: task.id })).toEqual(task);
  });

  test("keeps apart two callers who pick the same contextId", async () => {
    const server = await start({ ...remembering, auth: byName });
    const say = async (token) => textOf(await (await server.client({ token })).send("a", { contextId: "chat" }));
    expect([await say("alice"), await say("bob"), await say("alice")]).toEqual(["0", "0", "1"]);
  });

  test("shows strangers only a context that cannot be guessed", async () => {
    const client = await (await start(remembering)).client();
    const guessable = await client.send("a", { contextId: "chat" });
    expect(textOf(guessable)).toContain("could be guessed");
    const { contextId } = await client.send("a");
    const total = async (filter) => (await client.listTasks(filter)).totalSize;
    expect([await total({}), await total({ contextId: "chat" }), await total({ contextId })]).toEqual([0, 0, 1]);
  });

  test("lets one caller be forgotten, with running tasks, followers and receipts", async () => {
    const signals = [];
    const run = (task) => (task.text === "hang" ? new Promise(() => signals.push(task.signal)) : "done");
    const server = await start({ ...asking, run });
    const [alice, bob] = [await server.client({ token: "alice" }), await server.client({ token: "bob" })];
    const [done, kept] = [await alice.send("a", { messageId: "1" }), await bob.send("a")];
    const blocked = alice.send("hang");
    await eventually(() => expect(signals).toHaveLength(1));

    expect(await server.forget({ id: "alice" })).toBe(2);
    expect((await blocked).status.state).toBe("TASK_STATE_CANCELED");
    await expectHidden(alice, await blocked);
    expect(signals[0].aborted).toBe(true);
    await expectHidden(alice, done);
    expect((await alice.send("a", { messageId: "1" })).id).not.toBe(done.id);
    expect(await bob.getTask({ id: kept.id })).toEqual(kept);
  });
});
