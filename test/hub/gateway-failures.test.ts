import { json } from "node:stream/consumers";
import { inspect } from "node:util";
import { textOf } from "holdfast-a2a";
import { expect, test } from "vitest";
import { outcome } from "../auth/support.ts";
import { folderWith } from "../cli/support.ts";
import { cardAt, listening } from "../signatures/support.ts";
import { certificates } from "../support/certificates.ts";
import { byName, collect, echo, eventually, gate, served } from "../support/served.ts";
import { DISK_STORES, describeStores } from "../support/stores.ts";
import { receiver } from "../webhooks/receiver.ts";
import { hubBefore, officialAgent } from "./gateway-support.ts";

/** An agent whose answer to each call, counted from 1, is up to the test. */
async function scripted(answer) {
  const methods = [];
  const url = await listening(async (request, response) => {
    response.setHeader("content-type", "application/json");
    if (request.method === "GET") return response.end(JSON.stringify(cardAt(url)));
    const { id, method } = await json(request);
    const reply = (body) => response.end(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
    answer({ reply, cut: () => response.destroy() }, methods.push(method));
  });
  return { url, methods };
}
const taskIn = (contextId, state) => ({ id: "task-1", contextId, status: { state: `TASK_STATE_${state}` } });

describeStores(
  "Two replicas of a hub",
  (freshUrl) => {
    async function replicas(url) {
      const options = { store: await freshUrl(), auth: byName };
      const hubs = [await hubBefore(url, options), await hubBefore(url, options)];
      return { hubs, one: await hubs[0].client("ada"), other: await hubs[1].client("ada") };
    }

    test("share tasks, contexts and owners", async () => {
      const agent = await officialAgent();
      const { hubs, one, other } = await replicas(agent.url);
      const { contextId } = await one.send("greet");
      const asked = await other.send("ask", { contextId });
      expect(await outcome((await hubs[0].client("bob")).getTask({ id: asked.id }))).toBe("TASK_NOT_FOUND");
      expect(textOf(await one.send("that", { task: asked }))).toBe("that");
      expect(new Set(agent.received.map((each) => each.contextId)).size).toBe(1);
      expect((await other.listTasks({ status: "TASK_STATE_COMPLETED" })).tasks).toMatchObject([{ id: asked.id }]);
    });

    test("pass a repeated message on once, to an agent that would act each time", async () => {
      const agent = await officialAgent();
      const { one, other } = await replicas(agent.url);
      const same = { messageId: "m" };
      const sends = [one, other, one, other].map((client) => client.send("hold", same));
      await eventually(() => expect(agent.received).toHaveLength(1));
      agent.release();
      const tasks = [...(await Promise.all(sends)), (await collect(other.stream("hold", same)))[0].task];
      expect(tasks.map((task) => [task.id, textOf(task)])).toEqual(tasks.map(() => [tasks[0].id, "hold"]));

      expect(await other.send("greet", same)).toEqual(await one.send("greet", same));
      const task = await one.send("ask");
      for (const client of [one, other]) expect(textOf(await client.send("that", { ...same, task }))).toBe("that");
      expect(agent.received.map(({ parts }) => parts[0].text)).toEqual(["hold", "greet", "ask", "that"]);
    });

    test("give one task for repeats that race to an agent that detects them", async () => {
      const { one, other } = await replicas((await served(echo)).url);
      const tasks = await Promise.all([one, other, one, other].map((client) => client.send("hi", { messageId: "m" })));
      expect([new Set(tasks.map(({ id }) => id)).size, (await one.listTasks()).totalSize]).toEqual([1, 1]);
    });

    test("tell a webhook and the lists of a task's end, after the replica that took it has gone", async () => {
      const [agent, hook] = [await officialAgent(), await receiver()];
      const { hubs, one, other } = await replicas(agent.url);
      const { id } = await one.send("hold", { returnImmediately: true, webhook: hook.url });
      await eventually(() => expect(hook.accepted).toContain("WORKING"));
      await hubs[0].close();
      agent.release();
      await eventually(() => expect(hook.accepted.slice(-2)).toEqual(["hold", "COMPLETED"]));
      expect((await other.listTasks({ status: "TASK_STATE_COMPLETED" })).tasks).toMatchObject([{ id }]);
    });
  },
  DISK_STORES,
);

test("a send goes on when its caller leaves, and the repeat gets its task", async () => {
  const agent = await officialAgent();
  const client = await (await hubBefore(agent.url)).client();
  const [leave, messageId] = [new AbortController(), crypto.randomUUID()];
  const left = client.send("hold", { messageId, signal: leave.signal });
  await eventually(() => expect(agent.received).toHaveLength(1));
  leave.abort("gone");
  await expect(left).rejects.toBe("gone");
  agent.release();
  expect([textOf(await client.send("hold", { messageId })), agent.received.length]).toEqual(["hold", 1]);
});

test("a message that the agent refused may be repeated, and one whose answer was lost is not", async () => {
  const agent = await scripted(({ reply, cut }, call) =>
    call === 1 ? reply({ error: { code: -32602, message: "Not now" } }) : cut(),
  );
  const client = await (await hubBefore(agent.url)).client();
  const messageId = crypto.randomUUID();
  expect(await outcome(client.send("hi", { messageId }))).toBe("INVALID_PARAMS");
  expect(await outcome(client.send("hi", { messageId }))).toBe("UNAVAILABLE");
  await expect(client.send("hi", { messageId })).rejects.toThrow("give it a new messageId");
  expect(agent.methods).toHaveLength(2);
});

test("an id that the agent has given to another task after a restart does not lead to that task", async () => {
  const agent = await scripted(({ reply }, call) =>
    reply({ result: call === 1 ? { task: taskIn("hers", "INPUT_REQUIRED") } : taskIn("his", "WORKING") }),
  );
  const client = await (await hubBefore(agent.url)).client();
  const { id } = await client.send("hi");
  expect(await outcome(client.send("yes", { taskId: id }))).toBe("TASK_NOT_FOUND");
  expect(await outcome(client.cancelTask({ id }))).toBe("TASK_NOT_CANCELABLE");
  expect(textOf(await client.getTask({ id }))).toContain("no longer knows this task");
  expect(new Set(agent.methods.slice(1))).toEqual(new Set(["GetTask"]));
});

test("an agent that hangs takes only its own places, and is given up in time", async () => {
  const arrived = gate();
  const [sick, well] = [await scripted(() => arrived.open()), await served(echo)];
  const agents = [
    { url: sick.url, slug: "it" },
    { url: well.url, slug: "well" },
  ];
  const hub = await hubBefore("", { agents, limits: { running: 1 } });
  const [client, other] = [await hub.client(), await hub.client({}, `${hub.root}/agents/well`)];
  const hanging = outcome(client.send("hi"));
  await arrived.opened;
  expect([await outcome(client.send("hi")), textOf(await other.send("hi"))]).toEqual(["RATE_LIMITED", "hi"]);
  await hub.close();
  expect(await hanging).toBe("UNAVAILABLE");

  const hasty = await (await hubBefore(sick.url, { sendTimeout: 50 })).client();
  await expect(hasty.send("hi")).rejects.toThrow("did not answer in time");
  const message = { messageId: "m", role: "ROLE_USER", parts: [{ text: "hi" }] };
  await expect(collect(hasty.sendStreamingMessage({ message }))).rejects.toThrow("did not answer in time");
});

test("an agent that keeps failing is left alone, and its address is not told", async () => {
  const agent = await scripted(({ cut }) => cut());
  const client = await (await hubBefore(agent.url, { breaker: { failures: 2, pause: "1h" } })).client();
  for (let call = 0; call < 4; call++)
    await expect(client.send("hi")).rejects.toMatchObject({ message: "The hub cannot reach the agent. Try again." });
  expect(agent.methods).toHaveLength(2);
});

test("a failure that no retry can mend does not ask for one", async () => {
  const agent = await served(echo, { tls: certificates().server });
  const hub = await hubBefore(await listening((_, response) => response.end(JSON.stringify(cardAt(agent.url)))));
  const error = await (await hub.client()).send("hi").catch((thrown) => thrown);
  expect([error.code, error.retryAfter]).toEqual(["INTERNAL", undefined]);
  expect(hub.logs.map((each) => inspect(each, { depth: 4 })).join()).toMatch(/certificate/);
});

test("the unfinished tasks of an agent that stays away end, and stay so if it comes back", async () => {
  const [agent, hook] = [await officialAgent(), await receiver()];
  const store = `sqlite:${folderWith({})}/hub.db`;
  const first = await hubBefore(agent.url, { store });
  const { id } = await (await first.client()).send("hold", { returnImmediately: true, webhook: hook.url });
  await first.close();
  const without = await hubBefore("", { store, agents: [], abandonAfter: 10 });
  await eventually(() => expect(hook.accepted.at(-1)).toBe("FAILED"));
  await without.close();
  const client = await (await hubBefore(agent.url, { store })).client();
  expect(textOf(await client.getTask({ id }))).toContain("has left the hub");
  expect(await outcome(client.send("more", { taskId: id }))).toBe("UNSUPPORTED_OPERATION");
  expect(agent.received).toHaveLength(1);
});

describeStores("A hub before an agent with an odd clock", (freshUrl) => {
  test.each(["yesterday", "0001-01-01T00:00:00Z"])("files a task of %s under the time it came", async (timestamp) => {
    const status = { state: "TASK_STATE_COMPLETED", timestamp };
    const agent = await scripted(({ reply }) => reply({ result: { task: { id: "task-1", contextId: "c", status } } }));
    const client = await (await hubBefore(agent.url, { store: await freshUrl(), auth: byName })).client("ada");
    const statusTimestampAfter = new Date().toISOString();
    const { id } = await client.send("hi");
    expect(await client.listTasks({ statusTimestampAfter })).toMatchObject({ tasks: [{ id }], totalSize: 1 });
  });
});
