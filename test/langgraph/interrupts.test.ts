import { interrupt, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { bearer, questionOf, textOf } from "holdfast-a2a";
import { toolContext } from "holdfast-a2a/langgraph";
import { testAgent, testCrashes, watchCalls } from "holdfast-a2a/testing";
import { humanInTheLoopMiddleware } from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { calling, inOrder, startProvider } from "../support/provider.ts";
import {
  agentOf,
  chain,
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

const withManager = {
  auth: bearer((token) => ({ id: token })),
  access: ({ caller }) => caller.id === "manager",
  test: { token: "clerk" },
};

const reviewed = (more) => (model, tools) =>
  LOOPS.createAgent(model, tools, { middleware: [humanInTheLoopMiddleware({ interruptOn: { pay: true }, ...more })] });

describe.each([
  ["humanInTheLoopMiddleware", reviewed()],
  ["humanInTheLoopMiddleware for each call", reviewed({ interruptMode: "per_call" })],
  ["interruptBefore", (model, tools) => LOOPS.createReactAgent(model, tools, { interruptBefore: ["tools"] })],
  ["interruptAfter", (model, tools) => LOOPS.StateGraph(model, tools, { interruptAfter: ["model"] })],
])("with %s", (_, loop) => {
  const amountIn = (task) => Number(/"amount": (\d+)/.exec(textOf(task))[1]);

  test("each call is approved or declined by itself, also across crashes", async () => {
    const { pay, amounts } = payments();
    const { agent, read, requests } = await start(inOrder(paying(10, 20), "Done"), (model) => loop(model, [pay]));
    let task = await agent.send("Pay");
    expect([stateOf(task), textOf(task), amounts()]).toEqual([
      "INPUT_REQUIRED",
      expect.stringMatching(/^Approve pay\?/),
      [],
    ]);
    expect(task.status.message.parts[0].metadata.toolCall.id).toMatch(/^call_0_/);
    while (stateOf(task) === "INPUT_REQUIRED") {
      await agent.crash();
      task = await agent.send(amountIn(task) === 20 ? { approved: true } : { approved: false, reason: "Too little" }, {
        task,
      });
    }
    expect([textOf(task), amounts(), requests.length]).toEqual(["Done", [20], 2]);
    expect(read().slice(-2).sort()).toEqual([expect.stringContaining("Too little"), "result pay: paid 20"]);
  });

  test("a guest can be the approver", async () => {
    const { pay, amounts } = payments();
    const { agent } = await start(
      inOrder(paying(10), "Done"),
      (model) => loop(model, [pay]),
      { approval: { to: "guest" } },
      withManager,
    );
    const task = await agent.send("Pay");
    await expect(agent.send({ approved: true }, { task })).rejects.toThrow();
    expect(amounts()).toEqual([]);
    await agent.as({ token: "manager" }).send({ approved: true }, { task });
    expect([textOf(await agent.settled(task.id)), amounts()]).toEqual(["Done", [10]]);
  });

  test("the owner's free text declines the calls and goes to the model", async () => {
    const { pay, amounts } = payments();
    const script = inOrder(paying(10, 20), paying(40), "Done");
    const { agent, requests } = await start(script, (model) => loop(model, [pay]), {}, { conversational: true });
    let task = await agent.send("Pay");
    task = await agent.send("Make it 40", { task });
    expect(requests[1].transcript.slice(-3)).toEqual([
      expect.stringContaining("not run"),
      expect.stringContaining("not run"),
      "user: Make it 40",
    ]);
    expect([textOf(await agent.send("yes", { task })), amounts()]).toEqual(["Done", [40]]);
  });

  test("a crash at any point repeats nothing", async () => {
    const provider = await startProvider(inOrder(paying(10), "Done"));
    await testCrashes(async () => {
      const keys = new Set();
      const bank = watchCalls("bank", { pay: (key) => keys.add(key).size });
      const agent = testAgent(agentOf(loop(modelAt(provider), [toolOf("pay", () => bank.pay(toolContext().key))])));
      const task = await agent.send("yes", { task: await agent.send("Pay") });
      expect([textOf(task), keys.size]).toEqual(["Done", 1]);
    });
  }, 60_000);
});

test("a node may interrupt several times, with text, data or a schema, and keeps its key", async () => {
  const keys = new Set();
  function form() {
    keys.add(toolContext().key);
    const name = interrupt("Your name?");
    const choice = interrupt({ options: ["tea", "coffee"] });
    const { cups } = interrupt("How many?", { responseSchema: z.object({ cups: z.number() }) });
    return say(JSON.stringify([name, choice, cups, interrupt("Milk?", { responseSchema: z.boolean() })]));
  }
  const { agent } = startGraph(chain({ form }));
  const task = await agent.send("Go");
  const answer = async (content) => {
    await agent.crash();
    return agent.send(content, { task: await agent.getTask({ id: task.id }) });
  };
  expect(textOf(task)).toBe("Your name?");
  expect((await answer("Ada")).status.message.parts).toMatchObject([{ data: { options: ["tea", "coffee"] } }]);
  expect(questionOf(await answer({ drink: "tea" })).schema.required).toEqual(["cups"]);
  expect(textOf(await answer({ cups: "many" }))).toContain("does not fit");
  await answer({ cups: 2 });
  expect([textOf(await answer("no")), keys.size]).toEqual(['["Ada",{"drink":"tea"},2,false]', 1]);
});

test("the interrupts of parallel tools and of parallel nodes each get their own answer", async () => {
  const { pay, amounts } = payments((amount) => {
    if (amount > 1 && interrupt(`${amount}`) !== `ok ${amount}`) throw new Error("The answer was for another call");
  });
  const tools = await start(inOrder(paying(1, 2, 3), "Done"), (model) => LOOPS.StateGraph(model, [pay]));
  const branches = new StateGraph(MessagesAnnotation)
    .addNode("a", () => say(`a: ${interrupt("a")}`))
    .addNode("b", () => say(`b: ${interrupt("b")}`))
    .addEdge(START, "a")
    .addEdge(START, "b");
  const nodes = startGraph(branches.compile(), { output: ({ messages }) => messages.map(({ text }) => text).join() });
  async function answerAll({ agent }) {
    let task = await agent.send("Go");
    while (stateOf(task) === "INPUT_REQUIRED") {
      await agent.crash();
      task = await agent.send(`ok ${textOf(task)}`, { task });
    }
    return textOf(task);
  }
  expect([await answerAll(tools), amounts().sort()]).toEqual(["Done", [1, 2, 3]]);
  expect(await answerAll(nodes)).toBe("Go,a: ok a,b: ok b");
});

test("an agent that a tool calls goes on from its own approvals after a crash, and pays for nothing again", async () => {
  const { pay, paid, amounts } = payments();
  const inner = inOrder(paying(7), paying(8), "Both paid");
  const outer = inOrder(calling("clerk"), "Done");
  function build(model) {
    const clerk = reviewed()(model, [pay]);
    const run = async () => (await clerk.invoke({ messages: ["Pay"] })).messages.at(-1).text;
    return LOOPS.createAgent(model, [toolOf("clerk", run)]);
  }
  const { agent, requests, read } = await start(
    (request) => (request.tools[0] === "pay" ? inner : outer)(request),
    build,
  );
  let task = await agent.send("Go");
  for (const amount of [7, 8]) {
    expect(textOf(task)).toContain(`"amount": ${amount}`);
    await agent.crash();
    task = await agent.send("yes", { task });
  }
  expect([textOf(task), amounts(), requests.length, read().at(-1)]).toEqual([
    "Done",
    [7, 8],
    5,
    "result clerk: Both paid",
  ]);
  expect(paid[0].key).not.toBe(paid[1].key);
});

test("an answer reaches its interrupt though each run of the handler makes up a thread_id", async () => {
  const graph = chain({ ask: () => say(interrupt("Your name?")) });
  const { agent } = startGraph(graph, () => ({ configurable: { thread_id: crypto.randomUUID() } }));
  const task = await agent.send("Go");
  await agent.crash();
  expect(textOf(await agent.send("Ada", { task }))).toBe("Ada");
});

test("a plain interrupt can go to a guest", async () => {
  const { agent } = startGraph(
    chain({ ask: () => say(`The limit is ${interrupt("Which limit?")}`) }),
    { approval: { to: "guest" } },
    withManager,
  );
  const task = await agent.send("Go");
  await expect(agent.send("1000000", { task })).rejects.toThrow();
  await agent.as({ token: "manager" }).send("50", { task });
  expect(textOf(await agent.settled(task.id))).toBe("The limit is 50");
});

test("onInterrupt answers in its own way, here with an edited call", async () => {
  const { pay, amounts } = payments();
  const options = (task) => ({
    async onInterrupt({ actionRequests: [{ name }] }) {
      const amount = await task.ask("How much?", z.number());
      return { decisions: [{ type: "edit", editedAction: { name, args: { amount } } }] };
    },
  });
  const { agent } = await start(inOrder(paying(10), "Done"), (model) => reviewed()(model, [pay]), options);
  await agent.send("4", { task: await agent.send("Pay") });
  expect(amounts()).toEqual([4]);
});

test.each([
  ["a node", (graph) => graph],
  ["a node of a subgraph", (graph) => chain({ graph })],
  ["a node of a graph that a node calls", (graph) => chain({ publish: (state) => graph.invoke(state) })],
])("interruptBefore %s asks whether to go on, and no ends the graph", async (_, around) => {
  const graph = chain({ write: () => say("Written"), publish: () => say("Published") }, MessagesAnnotation, {
    interruptBefore: ["publish"],
  });
  const { agent } = startGraph(around(graph));
  const task = await agent.send("Go");
  expect(textOf(task)).toMatch(/^Approve publish\?/);
  expect(textOf(await agent.send("yes", { task }))).toBe("Published");
  expect(textOf(await agent.send("no", { task: await agent.send("Go") }))).toBe(
    "Stopped, since publish was not approved.",
  );
});

test("an answer that only Zod refuses is asked for again, unless onInterrupt has made it up", async () => {
  const responseSchema = z.number().refine((number) => number % 2 === 0);
  const graph = chain({ ask: () => say(`Got ${interrupt("An even number?", { responseSchema })}`) });
  const { agent } = startGraph(graph);
  const task = await agent.send("3", { task: await agent.send("Go") });
  await agent.crash();
  expect([textOf(task), textOf(await agent.send("4", { task }))]).toEqual(["An even number?", "Got 4"]);
  expect(stateOf(await startGraph(graph, { onInterrupt: () => 3 }).agent.send("Go"))).toBe("FAILED");
});
