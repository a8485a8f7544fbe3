import { stepCountIs } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { textOf } from "holdfast-a2a";
import { describe, expect, test } from "vitest";
import { calling, inOrder } from "../support/provider.ts";
import { collect, eventually } from "../support/served.ts";
import { APIS, start, stateOf, toolOf } from "./support.ts";

const tools = { look: toolOf(() => "tool-secret") };
const first = (...spoiled) => {
  const left = [...spoiled];
  return () => left.shift() ?? "Hello Ada";
};

describe.each(APIS)("through the %s API", (api) => {
  test("the answer streams as one artifact, once, and the operator sees the tokens", async () => {
    const script = inOrder({ text: "One moment.", ...calling("look") }, "Hello Ada");
    const { agent, read, steps } = await start(script, { system: "Be brief.", tools }, { api });
    const events = await collect(agent.stream("Hi"));
    const chunks = events.flatMap(
      (event) => event.artifactUpdate?.artifact.parts.flatMap(({ text }) => text || []) ?? [],
    );
    expect(chunks.join("")).toBe("One moment.\n\nHello Ada");
    const task = await agent.getTask({ id: events[0].task.id });
    expect([stateOf(task), task.artifacts.length, textOf(task)]).toEqual(["COMPLETED", 1, chunks.join("")]);
    expect(read()).toEqual([
      "system: Be brief.",
      "user: Hi",
      "assistant: One moment.",
      "call look {}",
      "result look: tool-secret",
    ]);
    const usage = [{ model: "small", provider: "openai", inputTokens: 10, outputTokens: 5 }];
    expect(await steps(task)).toMatchObject([{ name: "model", usage }, { name: "look" }, { name: "model", usage }]);
  });

  test.each([
    { status: 429 },
    { status: 503 },
    { text: "Half an ", end: "cut" },
    { end: "cut" },
    { ...calling("look"), end: "cut" },
    { text: "Half an ", end: "reset" },
    { text: "Half an ", end: "error" },
    { end: "error" },
  ])("%j is tried again, and leaves nothing behind", async (spoiled) => {
    const { agent, requests, steps } = await start(first(spoiled), { tools }, { api });
    const task = await agent.send("Hi");
    expect([stateOf(task), textOf(task), requests.length]).toEqual(["COMPLETED", "Hello Ada", 2]);
    expect((await steps(task)).map(({ name, attempt }) => name + attempt)).toEqual(["model1", "model2"]);
  });

  test.each([{ status: 400 }, { status: 401 }, { text: "Half an ", end: "length" }, { text: "" }])(
    "%j fails the task at once, and the caller sees neither the error nor half an answer",
    async (spoiled) => {
      const { agent, requests } = await start(first(spoiled), {}, { api });
      const task = await agent.send("Hi");
      expect([stateOf(task), requests.length]).toEqual(["FAILED", 1]);
      expect(JSON.stringify(task)).not.toMatch(/provider-secret|Half an/);
    },
  );

  test("a cancel ends the request", async () => {
    const { agent, requests } = await start(() => ({ text: "Hello ", end: "hang" }), {}, { api });
    for await (const event of agent.stream("Hi")) {
      if (event.artifactUpdate?.artifact.parts[0].text) await agent.cancelTask({ id: event.artifactUpdate.taskId });
    }
    await eventually(() => expect(requests).toMatchObject([{ closed: true }]));
  });
});

test("a retry waits for Retry-After, through a crash", async () => {
  const { agent, requests } = await start(first({ status: 429, retryAfter: 600 }), { steps: {} });
  const { id } = await agent.send("Hi", { returnImmediately: true });
  await eventually(async () => expect((await agent.inspect(id)).timeline.at(-1).verb).toBe("backoff"));
  await agent.crash();
  await agent.advance("9m");
  expect(requests).toHaveLength(1);
  await agent.advance("1m");
  expect(textOf(await agent.settled(id))).toBe("Hello Ada");
});

test.each([
  [{}, 11],
  [{ maxRetries: 2 }, 3],
])("with %j an outage fails the task after %i requests", async (options, count) => {
  const { agent, requests, errors } = await start(() => ({ status: 500 }), options);
  const task = await agent.send("Hi");
  expect([stateOf(task), requests.length]).toEqual(["FAILED", count]);
  expect(JSON.stringify(task)).not.toContain("provider-secret");
  expect(errors()).toContain("provider-secret");
});

test("a stream that stalls is tried again, by the step's timeout or by the SDK's", async () => {
  const stalled = { text: "Half an ", end: "hang" };
  const ours = await start(first(stalled));
  const { id } = await ours.agent.send("Hi", { returnImmediately: true });
  await eventually(() => expect(ours.requests).toHaveLength(1));
  await ours.agent.advance("10m");
  expect(textOf(await ours.agent.settled(id))).toBe("Hello Ada");

  const theirs = await start(first(stalled), { timeout: { chunkMs: 300 } });
  expect(textOf(await theirs.agent.send("Hi"))).toBe("Hello Ada");
});

test.each([
  [{}, 50],
  [{ stopWhen: stepCountIs(3) }, 3],
])("with %j a model that never answers fails the task after %i calls", async (options, count) => {
  const { agent, requests, errors } = await start(() => ({ text: "Soon.", ...calling("look") }), { tools, ...options });
  expect([stateOf(await agent.send("Hi")), requests.length]).toEqual(["FAILED", count]);
  expect(errors()).toContain(`had not answered after ${count} calls`);
});

test("the caller sees the names of tools, and more only if the author says so", async () => {
  const script = inOrder({ reasoning: "thought-secret", ...calling("look", { at: "argument-secret" }) }, "Done");
  async function seen(show) {
    const { agent } = await start(script, { tools, show }, { api: "responses" });
    const events = await collect(agent.stream("Hi"));
    const all = JSON.stringify([events, await agent.getTask({ id: events[0].task.id })]);
    expect(all).toContain("Calling look");
    return [...new Set(all.match(/\w+(?=-secret)/g))];
  }
  expect(await seen(undefined)).toEqual([]);
  expect(await seen({ reasoning: true })).toEqual(["thought"]);
  expect(await seen({ arguments: true })).toEqual(["argument"]);
  expect(await seen({ results: true })).toEqual(["tool"]);
});

test("a file that the model makes is part of the answer", async () => {
  const stream = () =>
    convertArrayToReadableStream([
      { type: "file", mediaType: "image/png", data: btoa("pixels") },
      { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } },
    ]);
  const { agent } = await start(() => "", {
    model: new MockLanguageModelV3({ doStream: async () => ({ stream: stream() }) }),
  });
  const task = await agent.send("Draw");
  expect([stateOf(task), task.artifacts.length]).toEqual(["COMPLETED", 1]);
  expect(await agent.files(task)).toMatchObject([
    { bytes: new TextEncoder().encode("pixels"), mediaType: "image/png" },
  ]);
});

test("an agent that is not durable says so at once", async () => {
  const { agent, requests } = await start(() => "Hello", {}, { durable: false });
  const task = await agent.send("Hi");
  expect([stateOf(task), textOf(task), requests]).toEqual(["FAILED", expect.stringContaining("durable: true"), []]);
});
