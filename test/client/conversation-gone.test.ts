import { connect, textOf } from "holdfast-a2a";
import { describe, expect, test } from "vitest";
import { hubBefore } from "../hub/gateway-support.ts";
import { byName, collect, echo, eventually, gate, served } from "../support/served.ts";
import { mockAgent, taskIn } from "./mock-agent.ts";

const GONE = { code: "UNSUPPORTED_OPERATION", message: expect.stringContaining("no longer waits at the question") };

const TURNS = {
  send: (chat, text, options = {}) => chat.send(text, options),
  stream: (chat, text, options = {}) => collect(chat.stream(text, options)).then(() => chat.last),
};

describe.each([
  ["send", false],
  ["stream", false],
  ["send", true],
  ["stream", true],
])("a conversation whose question has gone (%s, through a hub: %s)", (verb, throughHub) => {
  async function asked(text: string) {
    const [answered, held] = [gate(), gate()];
    let theirId = "";
    async function run(task) {
      theirId = task.id;
      if (task.text === "expire") return task.ask("Pay?", undefined, { timeout: 300 }).catch(() => "gave up");
      if (task.text === "guest") return task.ask("Pay?", undefined, { to: "guest" });
      if (task.text !== "two") return `new ${task.text}`;
      const first = await task.ask("First?");
      await task.step("work", () => {
        answered.open();
        return held.opened;
      });
      return `${first} ${await task.ask("Second?")}`;
    }
    const server = await served({ ...echo, durable: true, auth: byName, access: () => true, run });
    const front = throughHub ? await hubBefore(server.url, { auth: byName }, { token: "hub" }) : server;
    const client = await front.client({ token: "ada" });
    const chat = client.conversation();
    const say = (words, options = {}) => TURNS[verb](chat, words, options);
    const { id, contextId } = await say(text);
    const shows = (words) => eventually(async () => expect(textOf(await client.getTask({ id }))).toBe(words));
    async function goesOnFrom(state) {
      await expect(say("yes")).rejects.toMatchObject(GONE);
      expect(chat.last).toMatchObject({ id, status: { state: `TASK_STATE_${state}` } });
      const next = await say("hi");
      expect([textOf(next), next.contextId]).toEqual(["new hi", contextId]);
    }
    /** The answer arrives, but its call fails. */
    async function giveUpOn(options = {}) {
      const call = new AbortController();
      answered.opened.then(() => call.abort(new Error("Too slow")));
      await expect(say("yes", { ...options, signal: call.signal })).rejects.toThrow("Too slow");
    }
    return { server, client, chat, id, theirId, say, shows, goesOnFrom, giveUpOn, release: held.open };
  }

  test("refuses once after it expired", async () => {
    const { shows, goesOnFrom } = await asked("expire");
    await shows("gave up");
    await goesOnFrom("COMPLETED");
  });

  test("refuses once after a cancel", async () => {
    const { client, id, goesOnFrom } = await asked("two");
    await client.cancelTask({ id });
    await goesOnFrom("CANCELED");
  });

  test("refuses once after a guest has answered", async () => {
    const { server, theirId, say, goesOnFrom } = await asked("guest");
    await expect(say("yes")).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
    await (await server.client({ token: "boss" })).send("no", { taskId: theirId });
    await goesOnFrom("COMPLETED");
  });

  test("does not make a new task of a second try at an answer", async () => {
    const { giveUpOn, goesOnFrom, release } = await asked("two");
    await giveUpOn();
    await goesOnFrom("WORKING");
    release();
  });

  test("does not give a second try at an answer to the next question", async () => {
    const { chat, say, giveUpOn, release, shows } = await asked("two");
    await giveUpOn();
    release();
    await shows("Second?");
    await expect(say("yes")).rejects.toMatchObject(GONE);
    expect(textOf(chat.last)).toBe("Second?");
    expect(textOf(await say("no"))).toBe("yes no");
  });

  test("lets the very same answer be repeated", async () => {
    const { say, giveUpOn, release, shows } = await asked("two");
    const messageId = crypto.randomUUID();
    await giveUpOn({ messageId });
    release();
    await shows("Second?");
    expect(textOf(await say("yes", { messageId }))).toBe("Second?");
  });
});

test("a conversation whose task was deleted refuses once", async () => {
  const run = (task) => (task.text === "ask" ? task.needInput("Which?") : task.text);
  const server = await served({ ...echo, auth: byName, run });
  const chat = (await server.client({ token: "ada" })).conversation();
  await chat.send("ask");
  await server.forget({ id: "ada" });
  await expect(chat.send("red")).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
  expect(chat.last).toBeUndefined();
  expect(textOf(await chat.send("hi"))).toBe("hi");
});

test("after a failed answer, a conversation asks an agent that checks no question ids before it sends again", async () => {
  const asking = (messageId) => {
    const message = { messageId, role: "ROLE_AGENT", parts: [{ text: messageId }] };
    return taskIn("INPUT_REQUIRED", { status: { state: "TASK_STATE_INPUT_REQUIRED", message } });
  };
  let question = "first";
  const sent = [];
  const { url } = await mockAgent("JSONRPC", ({ body, reply, json }) => {
    if (body.method === "GetTask") return reply(asking(question));
    const text = textOf(body.params.message);
    sent.push(text);
    if (text === "taken") question = "second";
    if (text === "go") return reply({ task: asking(question) });
    return json({ jsonrpc: "2.0", id: body.id, error: { code: -32603, message: "Broke" } });
  });
  const chat = (await connect(url, { retry: false })).conversation();
  await chat.send("go");
  await expect(chat.send("lost")).rejects.toThrow("Broke");
  await expect(chat.send("taken")).rejects.toThrow("Broke");
  await expect(chat.send("again")).rejects.toMatchObject(GONE);
  expect([sent, textOf(chat.last)]).toEqual([["go", "lost", "taken"], "second"]);
});
