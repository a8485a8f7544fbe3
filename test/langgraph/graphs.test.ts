import { Document } from "@langchain/core/documents";
import { AIMessage, RemoveMessage } from "@langchain/core/messages";
import {
  Annotation,
  Command,
  END,
  getCurrentTaskInput,
  task as graphTask,
  InMemoryStore,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  pushMessage,
  Send,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { textOf } from "holdfast-a2a";
import { toolContext } from "holdfast-a2a/langgraph";
import { testAgent, testCrashes, watchCalls } from "holdfast-a2a/testing";
import { describe, expect, test } from "vitest";
import { calling, inOrder } from "../support/provider.ts";
import { eventually } from "../support/served.ts";
import { agentOf, chain, gate, LOOPS, paying, payments, say, start, startGraph, stateOf, toolOf } from "./support.ts";

const list = () => Annotation({ reducer: (all, more) => all.concat(more), default: () => [] });
const withMessages = (fields) => Annotation.Root({ ...MessagesAnnotation.spec, ...fields });

test("branches, Send, Command and a subgraph repeat nothing after a crash at any point", async () => {
  const State = Annotation.Root({ items: Annotation(), notes: list(), total: Annotation() });
  await testCrashes(async () => {
    const world = watchCalls("world", { work: (what) => what });
    const price = chain(
      {
        look: ({ items }) => ({ total: world.work(items.length) }),
        note: ({ total }) => ({ notes: [`price ${total}`] }),
      },
      { state: State, output: Annotation.Root({ notes: State.spec.notes }) },
    );
    const graph = new StateGraph(State)
      .addNode("left", () => ({ notes: [world.work("left")] }))
      .addNode("right", () => ({ notes: [world.work("right")] }))
      .addNode("join", () => ({}))
      .addNode("price", price)
      .addNode("sum", ({ notes }) => new Command({ update: { total: notes.length }, goto: "last" }), { ends: ["last"] })
      .addNode("last", () => ({ notes: ["last"] }))
      .addEdge(START, "left")
      .addEdge(START, "right")
      .addEdge(["left", "right"], "join")
      .addConditionalEdges("join", ({ items }) => world.work(items).map((item) => new Send("price", { items: item })), [
        "price",
      ])
      .addEdge("price", "sum")
      .compile();
    const output = ({ notes, total }) => `${notes} of ${total}`;
    const task = await testAgent(agentOf(graph, { input: { items: ["a", "bb"] }, output })).send("Go");
    expect(textOf(task)).toBe("left,right,price 1,price 2,last of 4");
  });
}, 60_000);

test("a replay follows the recorded route, and removes a message by the id that the first run gave it", async () => {
  let tosses = 0;
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("draft", () => ({
      messages: ["A note", { role: "assistant", content: "A draft" }, new AIMessage("Another")],
    }))
    .addNode("trim", ({ messages }) => ({ messages: messages.slice(0, 3).map(({ id }) => new RemoveMessage({ id })) }))
    .addNode("ask", ({ messages }) => say(`${interrupt("Go on?")} after ${messages.map(({ text }) => text)}`))
    .addEdge(START, "draft")
    .addConditionalEdges("draft", () => tosses++ === 0, { true: "trim", false: END })
    .addEdge("trim", "ask")
    .compile();
  const { agent } = startGraph(graph);
  const task = await agent.send("Write");
  await agent.crash();
  expect([textOf(await agent.send("yes", { task })), tosses]).toEqual(["yes after Another", 1]);
});

test("a tool hands off from one agent to another, with a Command to the parent graph", async () => {
  const handOff = toolOf("hand_off", (_, { toolCall }) => {
    const result = { role: "tool", content: "Handed off", tool_call_id: toolCall.id };
    return new Command({
      graph: Command.PARENT,
      goto: "billing",
      update: { messages: [...getCurrentTaskInput().messages, result] },
    });
  });
  const { pay, amounts } = payments(() => interrupt("Sure?"));
  const build = (model) =>
    new StateGraph(MessagesAnnotation)
      .addNode("triage", LOOPS.createAgent(model, [handOff]).graph, { ends: ["billing"] })
      .addNode("billing", LOOPS.createReactAgent(model, [pay]))
      .addEdge(START, "triage")
      .compile();
  const { agent, read, requests, stepNames } = await start(inOrder(calling("hand_off"), paying(5), "Paid"), build);
  const task = await agent.send("Pay");
  await agent.crash();
  expect(textOf(await agent.send("yes", { task }))).toBe("Paid");
  expect([amounts(), requests.length]).toEqual([[5], 3]);
  expect(read()).toEqual([
    "user: Pay",
    "call hand_off {}",
    "result hand_off: Handed off",
    'call pay {"amount":5}',
    "result pay: paid 5",
  ]);
  expect((await stepNames(task)).filter((name) => name !== "route").join(" ")).toBe(
    "input model hand_off model pay pay model state",
  );
});

test("a graph that a node calls can send a Command to the graph around it", async () => {
  const inner = chain({ leave: () => new Command({ graph: Command.PARENT, goto: "far", update: say("Left") }) });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("call", (state) => inner.invoke(state), { ends: ["far"] })
    .addNode("far", ({ messages }) => say(`${messages.at(-1).text} and arrived`))
    .addEdge(START, "call")
    .compile();
  expect(textOf(await startGraph(graph).agent.send("Go"))).toBe("Left and arrived");
});

test("the texts of parallel nodes do not run into each other", async () => {
  const [second, first] = [gate(), gate()];
  const build = (model) =>
    new StateGraph(MessagesAnnotation)
      .addNode("a", async () => ({ messages: [await model.invoke("a")] }))
      .addNode("b", async () => ({ messages: [await model.invoke("b")] }))
      .addEdge(START, "a")
      .addEdge(START, "b")
      .compile();
  const script = ({ transcript }) =>
    transcript[0] === "user: a" ? { text: "From a", until: first.opened } : { text: "From b", until: second.opened };
  const { agent, requests, stepNames } = await start(script, build);
  const task = await agent.send("Go", { returnImmediately: true });
  await eventually(() => expect(requests.length).toBe(2));
  first.open();
  await eventually(async () => expect(await stepNames(task)).toContain("a"));
  second.open();
  expect((await agent.settled(task.id)).artifacts.map(textOf)).toEqual([expect.stringMatching(/^From a\n+From b$/)]);
});

test("values keep their class in the state, and a node that changes its input in place does no harm", async () => {
  const values = () => ({
    date: new Date(5),
    map: new Map([[1, new Set([2n])]]),
    bytes: Uint8Array.of(1, 2),
    odd: [undefined, Number.NaN, { $: "Date", value: 1 }, JSON.parse('{"__proto__":1}')],
    message: new AIMessage({ id: "1", content: "Hi", tool_calls: [{ id: "c", name: "n", args: { a: 1 } }] }),
  });
  const long = ["b", "a", "c"].map((letter) => letter.repeat(200));
  let seen;
  const graph = chain(
    {
      put: () => ({ values: values(), long, documents: [new Document({ pageContent: "Text" })] }),
      sort: (state) => ({ long: state.long.sort() }),
      look(state) {
        interrupt("Ready?");
        seen = state;
        return say("Done");
      },
    },
    withMessages({ values: Annotation(), long: Annotation(), documents: Annotation() }),
  );
  const { agent } = startGraph(graph);
  const task = await agent.send("Go");
  await agent.crash();
  await agent.send("yes", { task });
  expect(seen).toMatchObject({ long: long.toSorted(), documents: [{ pageContent: "Text" }] });
  const { message, ...rest } = values();
  expect({ ...seen.values, message: undefined }).toEqual(rest);
  expect([AIMessage.isInstance(seen.values.message), seen.values.message.tool_calls]).toEqual([
    true,
    message.tool_calls,
  ]);
});

test.each([() => 1, new URLSearchParams("a=1"), Promise.resolve()])(
  "%o in the state fails the task, and says where",
  async (value) => {
    const { agent, errors } = startGraph(
      chain({ put: () => ({ thing: { inner: value } }) }, withMessages({ thing: Annotation() })),
    );
    expect([stateOf(await agent.send("Go")), errors()]).toEqual([
      "FAILED",
      expect.stringContaining("state.thing.inner is a"),
    ]);
  },
);

test("a node has its context, store and config, and may push a message or run a task of LangGraph's", async () => {
  const store = new InMemoryStore();
  await store.put(["users"], "ada", { likes: "tea" });
  const double = graphTask("double", (number) => number * 2);
  async function node(_, { context, configurable, store, metadata }) {
    pushMessage(new AIMessage({ id: "pushed", content: "Pushed" }));
    const { value } = await store.get(["users"], context.user);
    return say([value.likes, configurable.size, configurable.shop, metadata.langgraph_node, await double(2)].join());
  }
  const graph = chain({ node }, MessagesAnnotation, { store }).withConfig({ configurable: { shop: "north" } });
  const output = ({ messages }) => messages.map(({ text }) => text).join(" ");
  const { agent } = startGraph(graph, { context: { user: "ada" }, configurable: { size: "L" }, output });
  expect(textOf(await agent.send("Go"))).toBe("Go Pushed tea,L,north,node,4");
});

test("a node's retry policy, timeout and error handler work, and nothing else is retried", async () => {
  const keys = [];
  const fail = () => {
    keys.push(toolContext().key);
    throw Object.assign(new Error("Down"), { status: 503 });
  };
  const errorHandler = (_, { node, error }) => say(`${node}: ${error.message}`);
  const answerWith = async (run, options) => {
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("fetch", run, { ...options, errorHandler })
      .addEdge(START, "fetch");
    return textOf(await startGraph(graph.compile()).agent.send("Go"));
  };
  expect([await answerWith(fail), keys.splice(0).length]).toEqual(["fetch: Down", 1]);
  expect(await answerWith(fail, { retryPolicy: { maxAttempts: 3 } })).toBe("fetch: Down");
  expect(keys).toEqual([keys[0], keys[0], keys[0]]);
  expect(await answerWith(() => new Promise(() => {}), { timeout: 20 })).toMatch(/^fetch: .*timeout/i);
});

test("one graph serves many tasks at once, and it and its checkpointer are left as they were", async () => {
  const checkpointer = new MemorySaver();
  const graph = chain(
    { echo: ({ messages }) => say(`${messages.length} ${messages[0].text} ${interrupt("And?")}`) },
    MessagesAnnotation,
    { checkpointer },
  );
  const partsOf = ({ nodes, channels, builder }) =>
    [nodes, channels, builder, builder.nodes, builder.channels, ...Object.values(nodes)].flatMap(Object.values);
  const before = partsOf(graph);
  const { agent } = startGraph(graph);
  const tasks = await Promise.all(["a", "b", "c"].map((text) => agent.send(text)));
  const ended = await Promise.all(tasks.map((task, index) => agent.send(`${index}`, { task })));
  expect(ended.map(textOf)).toEqual(["1 a 0", "1 b 1", "1 c 2"]);
  expect(partsOf(graph).filter((part, index) => part !== before[index])).toEqual([]);
  expect(Object.keys(checkpointer.storage)).toEqual([]);
});

test("a subclass of ToolNode is one step, and runs each call once", async () => {
  class Own extends ToolNode {
    run({ messages }, config) {
      return super.run({ messages }, config);
    }
  }
  const { pay, paid } = payments();
  const build = (model) => LOOPS.createReactAgent(model, new Own([pay]));
  const { agent, stepNames } = await start(inOrder(paying(1, 2), "Done"), build);
  expect(await stepNames(await agent.send("Pay"))).toContain("tools");
  expect([paid.length, new Set(paid.map(({ key }) => key)).size]).toEqual([2, 2]);
});

test.each([
  ["a ToolNode", LOOPS.StateGraph],
  ["createAgent's v1", (model, tools) => LOOPS.createAgent(model, tools, { version: "v1" })],
])("with %s, a tool that returns the state's messages leaves the call beside it in them", async (_, loop) => {
  const note = toolOf("note", (_, { state, toolCallId }) => {
    const result = { role: "tool", tool_call_id: toolCallId, content: "noted" };
    return new Command({ update: { messages: [...state.messages, result] } });
  });
  const { pay, amounts } = payments();
  const script = inOrder({ calls: [{ name: "note" }, ...paying(1).calls] }, "Done");
  const { agent, stepNames, read } = await start(script, (model) => loop(model, [note, pay]));
  expect(await stepNames(await agent.send("Pay"))).toEqual(expect.arrayContaining(["note", "pay"]));
  expect([amounts(), read().slice(1)]).toEqual([
    [1],
    ["call note {}", 'call pay {"amount":1}', "result note: noted", "result pay: paid 1"],
  ]);
});

test("a ToolNode that runs other calls than the one it is given fails the task", async () => {
  const tools = new ToolNode([payments().pay]);
  const invoke = tools.invoke.bind(tools);
  const calls = [1, 2].map((amount) => ({ id: `${amount}`, name: "pay", args: { amount } }));
  const asking = { messages: [new AIMessage({ content: "", tool_calls: calls })] };
  tools.invoke = (_, config) => invoke(asking, config);
  const { agent, errors } = startGraph(chain({ model: () => asking, tools }));
  expect([stateOf(await agent.send("Pay")), errors()]).toEqual(["FAILED", expect.stringContaining("answered another")]);
});

test("an agent of createAgent whose node for tools is not the one known is refused", async () => {
  const graph = chain({ model_request: () => say("Hi"), tools: () => ({}) });
  const { agent, errors } = startGraph({ graph });
  expect([stateOf(await agent.send("Go")), errors()]).toEqual([
    "FAILED",
    expect.stringContaining("version of LangChain"),
  ]);
});

describe("a replay of parallel subgraphs", () => {
  const branches = (first, second) =>
    new StateGraph(MessagesAnnotation)
      .addNode(first, chain({ work: () => say("first") }))
      .addNode(second, chain({ work: () => say("second") }))
      .addNode("end", () => say(interrupt("Done?")))
      .addEdge(START, first)
      .addEdge(START, second)
      .addEdge([first, second], "end")
      .compile();

  test("goes on after a deploy has renamed them", async () => {
    const { agent } = startGraph(branches("a", "b"));
    const task = await agent.send("Go");
    await agent.crash(agentOf(branches("c", "d")));
    expect(textOf(await agent.send("Yes", { task }))).toBe("Yes");
  });

  test("is held if a callback changes their order, and gives neither the other's result", async () => {
    const { agent } = startGraph(branches("a", "b"));
    const task = await agent.send("Go");
    const handleChainStart = (...given) => given[5].langgraph_node === "a" && new Promise(setImmediate);
    await agent.crash(agentOf(branches("a", "b"), { callbacks: [{ awaitHandlers: true, handleChainStart }] }));
    const cause = { message: expect.stringContaining("another order") };
    await expect(agent.send("Yes", { task })).rejects.toMatchObject({ cause });
  });
});
