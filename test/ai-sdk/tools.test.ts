import { textOf } from "holdfast-a2a";
import { runAgent, toolContext } from "holdfast-a2a/ai-sdk";
import { testAgent } from "holdfast-a2a/testing";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { calling, inOrder, startProvider } from "../support/provider.ts";
import { echo, eventually, gate } from "../support/served.ts";
import { IS_7, openaiAt, paying, payments, start, stateOf, toolOf } from "./support.ts";

/** What the model is told of one call of this tool. */
async function resultOf(tool, input = {}, options = {}, how = {}) {
  const { agent, read } = await start(inOrder(calling("it", input), "Done"), { tools: { it: tool }, ...options }, how);
  expect(textOf(await agent.send("Go"))).toBe("Done");
  return read().at(-1).replace("result it: ", "");
}

test("parallel calls run at once, and keep their keys and results whichever finishes first", async () => {
  const runs = [];
  const slow = gate();
  async function execute({ amount }) {
    runs.push([amount, toolContext().key]);
    if (amount === 1) await slow.opened;
    return `paid ${amount}`;
  }
  const { agent, read, steps } = await start(inOrder(paying(1, 2), "Done"), { tools: { pay: toolOf(execute) } });
  const task = await agent.send("Go", { returnImmediately: true });
  await eventually(async () => expect(await steps(task)).toHaveLength(2));
  await agent.crash();
  slow.open();
  await agent.settled(task.id);
  expect(runs).toEqual([runs[0], [2, expect.not.stringMatching(runs[0][1])], runs[0]]);
  expect(read().slice(-2)).toEqual(["result pay: paid 1", "result pay: paid 2"]);
});

test("a tool's error goes to the model, and the operator sees the step fail", async () => {
  const tools = { pay: toolOf(() => Promise.reject(new Error("The account is closed"))) };
  const { agent, read, steps } = await start(inOrder(paying(1), "Sorry"), { tools });
  const task = await agent.send("Go");
  expect([textOf(task), read().at(-1)]).toEqual([
    "Sorry",
    expect.stringMatching(/^result pay: .*The account is closed/),
  ]);
  expect((await steps(task)).filter(({ error }) => error)).toMatchObject([{ name: "pay" }]);
});

test("a tool is retried as `steps` says, with one key, and is approved once", async () => {
  const keys = [];
  function execute() {
    keys.push(toolContext().key);
    if (toolContext().attempt < 3) throw new Error("Busy");
    return "paid";
  }
  const options = {
    tools: { pay: toolOf(execute, { needsApproval: true }) },
    steps: { pay: { retries: 2, backoff: 0 } },
  };
  const { agent, read } = await start(inOrder(paying(1), "Done"), options);
  await agent.send("yes", { task: await agent.send("Go") });
  expect([read().at(-1), keys]).toEqual(["result pay: paid", [keys[0], keys[0], keys[0]]]);
});

test("a call of no tool, or with wrong arguments, runs nothing, and the model is told", async () => {
  const { pay, paid } = payments();
  const calls = [
    { name: "pay", input: { amount: "many" } },
    { name: "pay", input: '{"amo' },
    { name: "hidden" },
    { name: "constructor" },
  ];
  const { agent, read } = await start(inOrder({ calls }, "Sorry"), {
    tools: { pay, hidden: pay },
    activeTools: ["pay"],
  });
  expect([textOf(await agent.send("Go")), paid]).toEqual(["Sorry", []]);
  const reasons = [/Invalid input/, /Invalid input/, /unavailable tool/, /tool .?constructor/];
  expect(read().slice(-4)).toEqual(reasons.map((reason) => expect.stringMatching(reason)));
});

test("a tool gets what its schema makes of the input, also where JSON cannot hold that", async () => {
  const plain = z.object({ cents: z.number().transform((euros) => euros * 100), note: z.string().default("none") });
  expect(
    await resultOf(
      toolOf((input) => input, { inputSchema: plain }),
      { cents: 2 },
    ),
  ).toBe('{"cents":200,"note":"none"}');
  const dated = z.object({ on: z.string().transform((text) => new Date(text)) });
  expect(
    await resultOf(
      toolOf(({ on }) => on.getUTCFullYear(), { inputSchema: dated }),
      { on: "2031-02-03" },
    ),
  ).toBe("2031");
});

test("a result that a step could not record reaches the model all the same", async () => {
  class Receipt {
    id = 7n;
    get secret() {
      return "unseen";
    }
  }
  const result = {
    receipt: new Receipt(),
    on: new Date(0),
    tags: new Set(["a"]),
    bytes: Buffer.from("hi"),
    n: Number.NaN,
  };
  expect(JSON.parse(await resultOf(toolOf(() => result)))).toEqual({
    receipt: { id: "7" },
    on: "1970-01-01T00:00:00.000Z",
    tags: ["a"],
    bytes: "aGk=",
    n: null,
  });
  expect(await resultOf(toolOf(() => {}))).toBe("null");
  const cycle = [];
  cycle.push(cycle);
  expect(await resultOf(toolOf(() => cycle))).toContain("The tool has run");
});

test("a generator gives its last value, and toModelOutput what the model reads", async () => {
  async function* execute() {
    yield "working";
    yield new Map([["total", 3]]);
  }
  const toModelOutput = ({ output }) => ({ type: "text", value: `Total: ${output.get("total")}` });
  expect(await resultOf(toolOf(execute, { toModelOutput }))).toBe("Total: 3");
});

test("a tool gets the SDK's own options", async () => {
  const execute = (_, { toolCallId, messages, abortSignal, context, experimental_context }) => [
    toolCallId,
    messages.map(({ role }) => role),
    abortSignal === toolContext().signal,
    context ?? experimental_context,
  ];
  const options = IS_7 ? { toolsContext: { it: { user: "ann" } } } : { experimental_context: { user: "ann" } };
  expect(JSON.parse(await resultOf(toolOf(execute), {}, options))).toEqual([
    "call_0_0",
    ["user"],
    true,
    { user: "ann" },
  ]);
  expect(toolContext).toThrow("only inside a tool");
});

test("a tool may ask, sleep and call another agent, through crashes", async () => {
  const peer = testAgent(echo);
  onTestFinished(peer.close);
  async function execute() {
    const { task } = toolContext();
    const account = await task.ask("Which account?");
    await task.sleep("3 days");
    return textOf(await task.call("https://peer.test", account));
  }
  const how = { test: { peers: { "https://peer.test": peer } } };
  const { agent, read, requests } = await start(inOrder(paying(1), "Done"), { tools: { pay: toolOf(execute) } }, how);
  const question = await agent.send("Go");
  expect(textOf(question)).toBe("Which account?");
  await agent.crash();
  await agent.send("DE12", { task: question, returnImmediately: true });
  await agent.advance("1 day");
  await agent.crash();
  await agent.advance("2 days");
  expect(textOf(await agent.settled(question.id))).toBe("Done");
  expect([read().at(-1), requests.length]).toEqual(["result pay: DE12", 2]);
});

test("a tool without execute is a question, whose answer its outputSchema checks", async () => {
  const locate = toolOf(undefined, { outputSchema: z.object({ city: z.string() }) });
  const { agent, read } = await start(inOrder(calling("locate", { exact: false }), "Done"), { tools: { locate } });
  const question = await agent.send("Go");
  expect(textOf(question)).toMatch(/result of locate\?.*"exact": false/s);
  const again = await agent.send({ town: 1 }, { task: question });
  expect(stateOf(again)).toBe("INPUT_REQUIRED");
  await agent.send({ city: "Oslo" }, { task: again });
  expect(read().at(-1)).toBe('result locate: {"city":"Oslo"}');
});

test("an agent inside a tool answers to that tool alone", async () => {
  const inner = await startProvider(() => "Inner words");
  const execute = () => runAgent(toolContext().task, { model: openaiAt(inner).chat("small"), prompt: "Research" });
  expect(await resultOf(toolOf(execute))).toBe("Inner words");
  expect(inner.requests).toMatchObject([{ transcript: ["user: Research"] }]);
});

test("a tool that the provider runs is left to it", async () => {
  const search = { type: "web_search_call", status: "completed", action: { type: "search", query: "claims" } };
  const tools = { search: openaiAt({ url: "unused" }).tools.webSearch() };
  const { agent, requests, steps } = await start(
    () => ({ items: [search], text: "Found" }),
    { tools },
    { api: "responses" },
  );
  const task = await agent.send("Go");
  expect([textOf(task), requests.length, (await steps(task)).length]).toEqual(["Found", 1, 1]);
  expect(textOf(await agent.send("More", { contextId: task.contextId }))).toBe("Found");
});

test.runIf(IS_7)("toolCallConcurrency bounds the calls that run at once", async () => {
  const log = [];
  async function execute({ amount }) {
    log.push(`start ${amount}`);
    await new Promise(setImmediate);
    log.push(`end ${amount}`);
  }
  const { agent } = await start(inOrder(paying(1, 2), "Done"), {
    tools: { pay: toolOf(execute) },
    toolCallConcurrency: 1,
  });
  await agent.send("Go");
  expect(log).toEqual(["start 1", "end 1", "start 2", "end 2"]);
});
