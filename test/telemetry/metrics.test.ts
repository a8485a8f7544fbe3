import { expect, test } from "vitest";
import { calling } from "../../dist/telemetry/calls.js";
import { byName, echo, eventually, gate, served } from "../support/served.ts";
import { describeStores } from "../support/stores.ts";
import { series, spans } from "./sdk.ts";

const byState = async (name) =>
  Object.fromEntries((await series(name)).map((each) => [each["a2a.task.state"].slice(11), each.value]));

describeStores("the gauges", (freshUrl) => {
  test("count an agent's open tasks, its queue and its webhooks", async () => {
    const { open, opened } = gate();
    const agent = { ...echo, run: (task) => (task.text === "ask" ? task.needInput("Well?") : opened) };
    const server = await served(agent, { store: await freshUrl(), limits: { running: 1 }, allowHosts: ["127.0.0.1"] });
    const client = await server.client();
    const asked = await client.send("ask");
    const tasks = [];
    for (const text of ["a", "b", "c"]) tasks.push(await client.send(text, { returnImmediately: true }));
    await client.createTaskPushNotificationConfig({ taskId: asked.id, url: `${server.url}/no-such-hook` });
    expect(await byState("holdfast.tasks.open")).toEqual({
      SUBMITTED: 2,
      WORKING: 1,
      INPUT_REQUIRED: 1,
      AUTH_REQUIRED: 0,
    });
    expect(await series("holdfast.queue.depth")).toEqual([{ "gen_ai.agent.name": "echo", value: 2 }]);
    expect(await series("holdfast.webhooks.backlog")).toMatchObject([{ value: 0 }]);

    await client.cancelTask({ id: asked.id });
    open();
    await eventually(async () =>
      expect(await byState("holdfast.tasks.ended")).toEqual({ CANCELED: 1, COMPLETED: 3, FAILED: 0 }),
    );
    expect(Object.values(await byState("holdfast.tasks.open"))).toEqual([0, 0, 0, 0]);
    expect(await series("holdfast.webhooks.backlog")).toMatchObject([{ value: 1 }]);
  });

  test("count the tasks that are held", async () => {
    let hasChanged = false;
    const run = (task) => (hasChanged ? "done" : task.ask("Well?"));
    const client = await (await served({ ...echo, durable: true, run }, { store: await freshUrl() })).client();
    const task = await client.send("go");
    hasChanged = true;
    await client.send("yes", { task, returnImmediately: true });
    await eventually(async () => expect(await series("holdfast.tasks.held")).toMatchObject([{ value: 1 }]));
    await client.cancelTask({ id: task.id });
    expect(await series("holdfast.tasks.held")).toMatchObject([{ value: 0 }]);
  });
});

test("whatever callers name, their operations share a series", async () => {
  const client = await (await served(echo)).client();
  for (let n = 0; n < 5; n++) {
    await client.getTask({ id: `task-${n}`, tenant: `tenant-${n}` }).catch(() => {});
    await client.send("hi", { contextId: `context-${n}` });
  }
  const shared = { "a2a.protocol.version": "1.0", value: 5 };
  expect(await series("a2a.server.operation.duration")).toEqual([
    { ...shared, "a2a.method.name": "GetTask", "error.type": "TASK_NOT_FOUND" },
    { ...shared, "a2a.method.name": "SendMessage", "a2a.operation.return_immediately": false },
  ]);
  expect(await series("a2a.client.operation.duration")).toMatchObject(
    Array(2).fill({ ...shared, "server.address": "127.0.0.1" }),
  );
});

test("a call that is refused at the door is counted", async () => {
  const { url } = await served({ ...echo, auth: byName });
  await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: "{}" });
  expect(await series("holdfast.refusals")).toEqual([{ "error.type": "UNAUTHENTICATED", value: 1 }]);
});

test("only the first hundred servers that a process calls get series of their own", async () => {
  for (let n = 0; n < 300; n++) calling("getTask", {}, { card: echo, url: `https://${n}.test`, version: "1.0" }).end();
  const all = await series("a2a.client.operation.duration");
  expect(all.length).toBeLessThanOrEqual(101);
  expect(all.reduce((sum, { value }) => sum + value, 0)).toBe(300);
});

test("a model's tokens are counted, and are on its step's span", async () => {
  const work = ({ usage }) => usage({ model: "m-1", provider: "acme", inputTokens: 30, outputTokens: 4 });
  const server = await served({ ...echo, durable: true, run: (task) => task.step("model", work) });
  await (await server.client()).send("go");
  expect(await series("holdfast.model.tokens")).toMatchObject([
    { "gen_ai.response.model": "m-1", "gen_ai.token.type": "input", value: 30 },
    { "gen_ai.provider.name": "acme", "gen_ai.token.type": "output", value: 4 },
  ]);
  expect(spans("step model")[0].attributes).toMatchObject({
    "gen_ai.response.model": "m-1",
    "gen_ai.usage.input_tokens": 30,
    "gen_ai.usage.output_tokens": 4,
  });
});
