import { AIMessage } from "@langchain/core/messages";
import { FakeListChatModel } from "@langchain/core/utils/testing";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { textOf } from "holdfast-a2a";
import { runAgent, toolContext } from "holdfast-a2a/langgraph";
import { testAgent, testCrashes, watchCalls } from "holdfast-a2a/testing";
import { createMiddleware, providerStrategy, toolStrategy } from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calling, inOrder, startProvider } from "../support/provider.ts";
import { collect, eventually } from "../support/served.ts";
import {
  agentOf,
  chain,
  gate,
  LOOPS,
  modelAt,
  paying,
  payments,
  say,
  start,
  startGraph,
  stateOf,
  toolOf,
} from "./support.ts";

const chunksOf = (events) =>
  events.flatMap((event) => event.artifactUpdate?.artifact.parts.flatMap(({ text }) => text || []) ?? []);
const progressOf = (events) => events.flatMap((event) => event.statusUpdate?.status.message?.parts ?? []);

describe.each(Object.entries(LOOPS))("a tool loop of %s", (_, loop) => {
  test("streams one answer, and has a step for each call of the model and of a tool", async () => {
    const { pay, paid } = payments();
    const script = inOrder({ text: "One moment.", ...paying(10, 20) }, "Both are paid");
    const { agent, steps, read } = await start(script, (model) => loop(model, [pay]));
    const events = await collect(agent.stream("Pay both"));
    const task = await agent.getTask({ id: events[0].task.id });

    expect([stateOf(task), task.artifacts.map(textOf)]).toEqual(["COMPLETED", ["One moment.\n\nBoth are paid"]]);
    expect(chunksOf(events)).toEqual(["One ", "moment.", "\n\nBoth ", "are ", "paid"]);
    expect(progressOf(events).map(({ text }) => text)).toEqual([
      "Calling pay",
      "Calling pay",
      "Called pay",
      "Called pay",
    ]);
    expect(JSON.stringify(events)).not.toMatch(/amount|paid 10|small/);
    expect(read().slice(-2)).toEqual(["result pay: paid 10", "result pay: paid 20"]);
    expect(new Set(paid.map(({ key }) => key)).size).toBe(2);
    const recorded = await steps(task);
    expect(recorded.map(({ name }) => name).join(" ")).toBe("input model route pay pay model route state");
    expect(recorded[1].usage).toEqual([{ model: "small", provider: "openai", inputTokens: 10, outputTokens: 5 }]);
  });

  test("repeats no finished call after a crash at any point", async () => {
    const provider = await startProvider(inOrder({ text: "Paying", ...paying(10, 20) }, paying(30), "Done"));
    await testCrashes(async () => {
      const payments = new Map();
      const bank = watchCalls("bank", { pay: (key, amount) => void payments.set(key, amount) });
      const llm = watchCalls("llm", { call() {} });
      const pay = toolOf("pay", ({ amount }) => bank.pay(toolContext().key, amount) ?? "paid");
      const callbacks = [{ awaitHandlers: true, handleChatModelStart: () => llm.call() }];
      const task = await testAgent(agentOf(loop(modelAt(provider, { callbacks }), [pay]))).send("Pay");
      expect([stateOf(task), textOf(task)]).toEqual(["COMPLETED", "Paying\n\nDone"]);
      return [...payments.values()].sort();
    });
  }, 60_000);

  test("keeps a finished call when a crash cuts the one beside it", async () => {
    const slow = gate();
    const begun = [];
    const { pay, amounts } = payments((amount) => {
      begun.push([amount, toolContext().key]);
      return amount === 10 && begun.length <= 2 ? new Promise(() => {}) : slow.open();
    });
    const { agent, requests, stepNames, read } = await start(inOrder(paying(10, 20), "Done"), (model) =>
      loop(model, [pay]),
    );
    const task = await agent.send("Pay", { returnImmediately: true });
    await eventually(async () => expect(await stepNames(task)).toContain("pay"));
    await agent.crash();
    expect(textOf(await agent.settled(task.id))).toBe("Done");
    expect([amounts(), requests.length, begun[2]]).toEqual([[20, 10], 2, begun[0]]);
    expect(read().slice(-2)).toEqual(["result pay: paid 10", "result pay: paid 20"]);
  });

  test("tells the model of a tool's error, of wrong arguments and of a tool that there is not", async () => {
    const { pay } = payments(() => Promise.reject(new Error("The bank is closed")));
    const calls = [...paying(1, "much").calls, { name: "steal" }];
    const { agent, read } = await start(inOrder({ calls }, "Sorry"), (model) => loop(model, [pay]));
    const events = await collect(agent.stream("Pay"));
    expect(read().slice(-3)).toEqual([/bank is closed/, /schema/, /steal/].map((each) => expect.stringMatching(each)));
    expect(
      progressOf(events)
        .slice(3)
        .map(({ metadata }) => metadata.toolCall.state),
    ).toEqual(["failed", "failed", "failed"]);
  });

  test("retries a tool or limits its time as `steps` says", async () => {
    const { pay, amounts } = payments(() => toolContext().attempt < 3 && Promise.reject(new Error("Busy")));
    const hang = toolOf("hang", () => new Promise(() => {}));
    const script = inOrder(paying(5), calling("hang"), "Done");
    const steps = { pay: { retries: 2, backoff: 0 }, hang: { timeout: "1m" } };
    const { agent, read, requests } = await start(script, (model) => loop(model, [pay, hang]), { steps });
    const { id } = await agent.send("Pay", { returnImmediately: true });
    await eventually(async () => expect(textOf((await agent.getTask({ id })).status.message)).toBe("Calling hang"));
    await agent.advance("1m");
    expect(textOf(await agent.settled(id))).toBe("Done");
    expect([amounts(), requests[1].transcript.at(-1)]).toEqual([[5], "result pay: paid 5"]);
    expect(read().at(-1)).toMatch(/^result hang: .*(time|took)/i);
  });

  test("runs a call whose id the provider has used before", async () => {
    const { pay, amounts } = payments();
    const reply = (amount) => ({ calls: [{ name: "pay", input: { amount }, id: "call" }] });
    const { agent } = await start(inOrder(reply(1), reply(2), "Done"), (model) => loop(model, [pay]));
    expect([textOf(await agent.send("Pay")), amounts()]).toEqual(["Done", [1, 2]]);
  });

  test("lets a tool ask and sleep", async () => {
    const book = toolOf("book", async () => {
      const { task } = toolContext();
      const day = await task.ask("Which day?");
      await task.sleep("1 day");
      return `booked ${day}`;
    });
    const { agent, read, requests } = await start(inOrder(calling("book"), "Booked"), (model) => loop(model, [book]));
    const task = await agent.send("Book");
    expect(textOf(task)).toBe("Which day?");
    await agent.crash();
    await agent.send("Monday", { task, returnImmediately: true });
    await eventually(async () => {
      await agent.advance("1 day");
      expect(textOf(await agent.getTask({ id: task.id }))).toBe("Booked");
    });
    expect([read().at(-1), requests.length]).toEqual(["result book: booked Monday", 2]);
  });

  test("gives the result of a tool that returns directly", async () => {
    const look = toolOf("look", () => "It is 49 EUR", { returnDirect: true });
    const { agent } = await start(inOrder(calling("look"), "It is 49 EUR"), (model) => loop(model, [look]));
    expect(textOf(await agent.send("Price?"))).toBe("It is 49 EUR");
  });

  test("fails at the recursion limit", async () => {
    const { pay } = payments();
    const { agent, errors } = await start(
      () => paying(1),
      (model) => loop(model, [pay]),
      { recursionLimit: 4 },
    );
    expect(stateOf(await agent.send("Pay"))).toBe("FAILED");
    expect(errors()).toContain("Recursion limit of 4");
  });
});

describe.each([false, true])("a provider, with useResponsesApi: %s,", (useResponsesApi) => {
  const startWith = (script, options) =>
    start(script, (model) => LOOPS.createAgent(model, []), options, { model: { useResponsesApi } });

  test.each([{ status: 429 }, { status: 503 }, ...["cut", "reset", "error"].map((end) => ({ text: "Half an ", end }))])(
    "is tried again after %j, and leaves no half answer",
    async (failure) => {
      const { agent, requests } = await startWith(() => (requests.length === 1 ? failure : "Whole answer"));
      const task = await agent.send("Hello");
      expect([stateOf(task), task.artifacts.map(textOf), requests.length]).toEqual(["COMPLETED", ["Whole answer"], 2]);
    },
  );

  test.each([{ status: 400 }, { text: "Half an ", end: "length" }, { text: "" }])(
    "fails the task at once with %j",
    async (failure) => {
      const { agent, requests } = await startWith(() => failure);
      const task = await agent.send("Hello");
      expect([stateOf(task), requests.length]).toEqual(["FAILED", 1]);
      expect(JSON.stringify(task)).not.toMatch(/Half|provider-secret/);
    },
  );

  test("has its request ended by a cancel", async () => {
    const { agent, requests } = await startWith(() => ({ text: "Half an ", end: "hang" }));
    for await (const { artifactUpdate } of agent.stream("Hello"))
      if (artifactUpdate) await agent.cancelTask({ id: artifactUpdate.taskId });
    await eventually(() => expect(requests.map(({ closed }) => closed)).toEqual([true]));
  });

  test("is given up after the timeout, and after a Retry-After is not asked sooner", async () => {
    const replies = [{ text: "Half ", end: "hang" }, { status: 429, retryAfter: 3600 }, "Whole"];
    const { agent, requests, steps } = await startWith(() => replies[requests.length - 1]);
    const task = await agent.send("Hello", { returnImmediately: true });
    await eventually(() => expect(requests.length).toBe(1));
    await agent.advance("10m");
    await eventually(async () => expect((await steps(task)).filter(({ error }) => error).length).toBe(2));
    await agent.advance("59m");
    expect(requests.length).toBe(2);
    await agent.advance("2m");
    expect(textOf(await agent.settled(task.id))).toBe("Whole");
  });
});

test("reasoning, arguments and results are shown only if the author says so", async () => {
  async function seen(show) {
    const script = inOrder({ reasoning: "Thinking hard", ...paying(10) }, "Done");
    const { agent } = await start(
      script,
      (model) => LOOPS.createAgent(model, [payments().pay]),
      { show },
      { model: { useResponsesApi: true } },
    );
    const events = JSON.stringify(await collect(agent.stream("Pay")));
    return ["Thinking hard", '"amount":10', "paid 10"].filter((text) => events.includes(text));
  }
  expect(await seen({})).toEqual([]);
  expect((await seen({ reasoning: true, arguments: true, results: true })).length).toBe(3);
});

describe("the answer", () => {
  const echo = ({ transcript }) => `About ${transcript.at(-1).replace("user: ", "")}`;

  test("leaves out calls tagged nostream, those of tools, and nodes that streamFrom does not name", async () => {
    const build = (model) =>
      chain({
        async grade() {
          await model.invoke("grade", { tags: ["nostream"] });
          await toolOf("look", async () => (await model.invoke("look")).text).invoke({});
        },
        async plan() {
          await model.invoke("plan");
        },
        write: async () => ({ messages: [await model.invoke("write")] }),
      });
    expect(textOf(await (await start(echo, build)).agent.send("Go"))).toBe("About plan\n\nAbout write");
    expect(textOf(await (await start(echo, build, { streamFrom: ["write"] })).agent.send("Go"))).toBe("About write");
  });

  test("keeps apart the texts of calls that one node makes at once", async () => {
    const build = (model) =>
      chain({ both: async () => ({ messages: await Promise.all([model.invoke("a b c"), model.invoke("x y z")]) }) });
    const { agent } = await start(echo, build, { output: () => undefined });
    expect(
      textOf(await agent.send("Go"))
        .split("\n\n")
        .sort(),
    ).toEqual(["About a b c", "About x y z"]);
  });

  test("has no half of a call that the node has got over", async () => {
    const build = (model) =>
      chain({ write: async () => ({ messages: [await model.invoke("a").catch(() => new AIMessage("Sorry"))] }) });
    const { agent, requests } = await start(
      () => (requests.length === 1 ? { text: "Half ", end: "reset" } : "Whole"),
      build,
    );
    expect((await agent.send("Go")).artifacts.map(textOf)).toEqual(["Whole"]);
  });

  test("comes whole from a model that does not stream, or that gives no reason for stopping", async () => {
    const { agent } = await start(
      () => "At once",
      (model) => LOOPS.createAgent(model, []),
      {},
      { model: { disableStreaming: true } },
    );
    expect(chunksOf(await collect(agent.stream("Go")))).toEqual(["At once"]);
    const fake = startGraph(LOOPS.createAgent(new FakeListChatModel({ responses: ["Fake"] }), []));
    expect((await fake.agent.send("Go")).artifacts.map(textOf)).toEqual(["Fake"]);
  });

  test.each([
    [providerStrategy, () => '{"euros":49}'],
    [toolStrategy, ({ tools }) => calling(tools[0], { euros: 49 })],
  ])("is the structured response as data, with %o", async (strategy, script) => {
    const responseFormat = strategy(z.object({ euros: z.number() }));
    const { agent } = await start(script, (model) => LOOPS.createAgent(model, [], { responseFormat }));
    expect((await agent.send("Price?")).artifacts.map(({ parts }) => parts)).toMatchObject([[{ data: { euros: 49 } }]]);
  });
});

test("an error that a ToolNode or a middleware lets through fails the task, once the calls beside it are recorded", async () => {
  const { pay, amounts } = payments((amount) => amount === 1 && Promise.reject(new Error("Forbidden")));
  const guard = createMiddleware({ name: "guard", wrapToolCall: (request, handler) => handler(request) });
  const strict = (model) => LOOPS.createReactAgent(model, new ToolNode([pay], { handleToolErrors: false }));
  for (const build of [strict, (model) => LOOPS.createAgent(model, [pay], { middleware: [guard] })]) {
    const { agent, errors } = await start(inOrder(paying(1, 2), "Done"), build);
    expect([stateOf(await agent.send("Pay")), errors()]).toEqual(["FAILED", expect.stringContaining("Forbidden")]);
  }
  expect(amounts()).toContain(2);
});

test("the tools that one step calls have keys of their own, which are the same after a crash", async () => {
  const { pay, paid } = payments(() => paid.length === 3 && ++crashes === 1 && new Promise(() => {}));
  let crashes = 0;
  async function settle() {
    for (const amount of [5, 5, 6, 7]) await pay.invoke({ amount });
    return say("Done");
  }
  const { agent } = startGraph(chain({ settle }));
  const { id } = await agent.send("Pay", { returnImmediately: true });
  await eventually(() => expect(crashes).toBe(1));
  await agent.crash();
  await agent.settled(id);
  expect([paid.length, new Set(paid.map(({ key }) => key)).size]).toEqual([7, 4]);
  expect(paid.slice(3, 6)).toEqual(paid.slice(0, 3));
});

test("runAgent inside a tool is a sub-agent, whose calls are steps and whose text is not shown", async () => {
  const { pay, amounts } = payments(() => toolContext().task.ask("Sure?"));
  const inner = inOrder(paying(7), "Paid seven");
  const outer = inOrder(calling("clerk"), "The clerk has paid");
  function build(model) {
    const clerk = LOOPS.createAgent(model, [pay]);
    const input = { messages: [{ role: "user", content: "Pay seven" }] };
    return LOOPS.createAgent(model, [toolOf("clerk", () => runAgent(toolContext().task, clerk, { input }))]);
  }
  const { agent, requests, read } = await start(
    (request) => (request.tools[0] === "pay" ? inner : outer)(request),
    build,
  );
  const task = await agent.send("Go");
  await agent.crash();
  expect(textOf(await agent.send("yes", { task }))).toBe("The clerk has paid");
  expect([amounts(), requests.length, read().at(-1)]).toEqual([[7], 4, "result clerk: Paid seven"]);
  expect(requests[1].transcript).toEqual(["user: Pay seven"]);
});

test.each([
  ["durable: true", chain({ a: () => say("Hi") }), {}, { durable: false }],
  ["a compiled StateGraph", chain({ a: () => say("Hi") }).builder, {}],
  ["not a node", chain({ a: () => say("Hi") }), { streamFrom: ["b"] }],
  ["not in the graph's state", chain({ a: () => say("Hi") }), { input: { topic: "x" } }],
  ["recursionLimit", chain({ a: () => say("Hi") }), { recursionLimt: 5 }],
  ["trim or summarize", chain({ a: () => say("Hi") }), { budget: 5 }],
  ["without an answer", chain({ a: () => ({}) }), {}],
  [
    "no destination",
    new StateGraph(MessagesAnnotation)
      .addNode("a", () => ({}))
      .addConditionalEdges(START, () => {})
      .compile(),
    {},
  ],
  ["has to return an object", chain({ a: () => "Hi" }), {}],
])("a mistake fails the task with an error that says %j", async (words, graph, options, definition) => {
  const { agent, errors } = startGraph(graph, options, definition);
  const task = await agent.send("Go");
  expect([stateOf(task), textOf(task) + errors()]).toEqual(["FAILED", expect.stringContaining(words)]);
});
