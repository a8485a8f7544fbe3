import { RemoveMessage } from "@langchain/core/messages";
import {
  Annotation,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  MessagesDeltaValue,
  MessagesValue,
  Overwrite,
  ReducedValue,
  Send,
  START,
  StateGraph,
  StateSchema,
  UntrackedValue,
} from "@langchain/langgraph";
import { textOf } from "holdfast-a2a";
import { runAgent } from "holdfast-a2a/langgraph";
import { openStore } from "holdfast-a2a/store";
import { createMiddleware, summarizationMiddleware } from "langchain";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { replica } from "../costs/support.ts";
import { calling, inOrder } from "../support/provider.ts";
import { eventually } from "../support/served.ts";
import { agentOf, chain, gate, LOOPS, paying, payments, say, start, startGraph, stateOf } from "./support.ts";

const conversational = { conversational: true };
const inSubgraph = (model, tools) => chain({ clerk: LOOPS.createAgent(model, tools).graph });

describe.each([...Object.entries(LOOPS), ["a subgraph", inSubgraph]])("with %s", (_, loop) => {
  test("the model reads earlier turns with their tool calls, in this conversation alone", async () => {
    const { agent, read } = await start(inOrder(paying(10), "Paid", "Ten"), (model) => loop(model, [payments().pay]));
    const chat = agent.conversation();
    await chat.send("Pay");
    await agent.crash();
    expect(textOf(await chat.send("How much?"))).toBe("Ten");
    expect(read()).toEqual([
      "user: Pay",
      'call pay {"amount":10}',
      "result pay: paid 10",
      "assistant: Paid",
      "user: How much?",
    ]);
    await agent.send("Hello");
    expect(read()[0]).toBe("user: Hello");
  });

  test("after a failed turn it knows the request, and that the tool has run", async () => {
    const replies = [paying(10), { status: 400 }, "Already paid", "Bye"];
    const { agent, read, requests } = await start(
      () => replies[requests.length - 1],
      (model) => loop(model, [payments().pay]),
    );
    const chat = agent.conversation();
    expect(stateOf(await chat.send("Pay"))).toBe("FAILED");
    await chat.send("Try again");
    const before = read();
    expect(before).toEqual([
      "user: Pay",
      'call pay {"amount":10}',
      "result pay: paid 10",
      expect.stringContaining("failed"),
      "user: Try again",
    ]);
    await chat.send("Thanks");
    expect(read()).toEqual([...before, "assistant: Already paid", "user: Thanks"]);
  });

  test("after a cancel each call has a result: its own if it had finished", async () => {
    const { pay } = payments((amount) => amount === 10 && interrupt("Sure?"));
    const { agent, read, stepNames } = await start(inOrder(paying(10, 20), "Noted"), (model) => loop(model, [pay]));
    const task = await agent.send("Pay");
    await eventually(async () => expect((await stepNames(task)).filter((name) => name === "pay").length).toBe(2));
    await agent.cancelTask({ id: task.id });
    await agent.send("And now?", { contextId: task.contextId });
    expect(read().slice(3)).toEqual([
      expect.stringContaining("may or may not"),
      "result pay: paid 20",
      expect.stringContaining("canceled"),
      "user: And now?",
    ]);
  });

  test("a message that arrives during a tool call reaches the model after its result, once", async () => {
    const [begun, bank] = [gate(), gate()];
    const { pay } = payments(() => begun.open() ?? bank.opened);
    const { agent, read, requests } = await start(
      inOrder(paying(10), "Done", "Bye"),
      (model) => loop(model, [pay]),
      {},
      conversational,
    );
    const { id, contextId } = await agent.send("Pay", { returnImmediately: true });
    await begun.opened;
    await agent.send("It was the 3rd", { contextId, returnImmediately: true });
    bank.open();
    expect([textOf(await agent.settled(id)), requests.length]).toEqual(["Done", 2]);
    await agent.send("Thanks", { contextId });
    expect(read().slice(2)).toEqual(["result pay: paid 10", "user: It was the 3rd", "assistant: Done", "user: Thanks"]);
  });
});

test("a message that arrives during the last call of the model gets an answer of its own", async () => {
  const end = gate();
  const { agent, read, requests } = await start(
    inOrder({ text: "First", until: end.opened }, "Second"),
    (model) => LOOPS.createAgent(model, []),
    {},
    conversational,
  );
  const { id, contextId } = await agent.send("One", { returnImmediately: true });
  await eventually(() => expect(requests.length).toBe(1));
  await agent.send("Two", { contextId, returnImmediately: true });
  end.open();
  expect((await agent.settled(id)).artifacts.map(textOf)).toEqual(["First", "Second"]);
  expect(read()).toEqual(["user: One", "assistant: First", "user: Two"]);
});

test("the graph runs again for a message that only a node with no model has been given", async () => {
  const [begun, slow] = [gate(), gate()];
  const graph = chain({
    answer: ({ messages }) =>
      messages.length > 1 ? say(`Read ${messages.at(-1).text}`) : (begun.open() ?? slow.opened),
    log: () => ({}),
  });
  const { agent } = startGraph(graph, {}, conversational);
  const { id, contextId } = await agent.send("One", { returnImmediately: true });
  await begun.opened;
  await agent.send("Two", { contextId, returnImmediately: true });
  slow.open();
  expect(textOf(await agent.settled(id))).toBe("Read Two");
});

const Note = z.object({ text: z.string(), done: z.boolean().default(false) });
const counted = new StateSchema({
  messages: MessagesValue,
  count: z.number().default(0),
  seen: new ReducedValue(z.number().default(0), { reducer: (a, b) => a + b }),
});
const texts = (messages) => messages.map(({ text }) => text);

/** Each is given a checkpointer, and makes a graph. */
const GRAPHS = {
  "reducers, defaults and an untracked value": (checkpointer) =>
    chain(
      {
        note: ({ messages, count = 0, scratch = "none" }) => ({
          ...say(scratch),
          count: count + 1,
          scratch: "used",
          notes: [{ text: messages.at(-1).text }],
        }),
      },
      new StateSchema({
        messages: MessagesValue,
        count: z.number().optional(),
        scratch: new UntrackedValue(),
        notes: new ReducedValue(
          z.array(Note).default(() => []),
          { inputSchema: z.array(Note), reducer: (a, b) => [...a, ...b] },
        ),
      }),
      { checkpointer },
    ),
  "parallel updates that finish out of order": (checkpointer) =>
    new StateGraph(MessagesAnnotation)
      .addNode("work", ({ wait }) => new Promise((done) => setTimeout(done, wait, say(`after ${wait}`))))
      .addConditionalEdges(START, () => [30, 0].map((wait) => new Send("work", { wait })), ["work"])
      .compile({ checkpointer }),
  "messages that are removed and overwritten": (checkpointer) =>
    chain(
      {
        answer: ({ messages }) => say(texts(messages).join("+")),
        trim: ({ messages }) => ({
          messages:
            messages.length > 3 ? new Overwrite(messages.slice(-1)) : [new RemoveMessage({ id: messages[0].id })],
        }),
      },
      MessagesAnnotation,
      { checkpointer },
    ),
  "a reducer that changes its value in place": (checkpointer) => {
    const log = Annotation({
      reducer: (all, more) => Object.assign(all, { size: all.size + more }),
      default: () => ({ size: 0 }),
    });
    return chain({ add: () => ({ log: 1 }) }, Annotation.Root({ ...MessagesAnnotation.spec, log }), { checkpointer });
  },
  "a delta channel": (checkpointer) =>
    chain({ answer: ({ messages }) => say(`${messages.length}`) }, new StateSchema({ messages: MessagesDeltaValue }), {
      checkpointer,
    }),
  "messages that are only concatenated": (checkpointer) =>
    chain(
      { answer: ({ messages }) => ({ messages: [`${messages.length}`] }) },
      Annotation.Root({ messages: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }) }),
      { checkpointer },
    ),
  "a subgraph with a reducer in common": (checkpointer) =>
    chain({ inner: chain({ add: ({ seen }) => ({ ...say(`${seen}`), seen: 1 }) }, counted) }, counted, {
      checkpointer,
    }),
  "a subgraph that keeps its own state": (checkpointer) => {
    const State = Annotation.Root({ ...MessagesAnnotation.spec, visits: Annotation() });
    const inner = chain({ visit: ({ visits = 0 }) => ({ ...say(`visit ${visits}`), visits: visits + 1 }) }, State, {
      checkpointer: true,
    });
    return chain({ inner }, MessagesAnnotation, { checkpointer });
  },
};

test.each(Object.entries(GRAPHS))("a state with %s goes from task to task as it does on a thread", async (_, make) => {
  const output = ({ messages, scratch, ...rest }) =>
    JSON.stringify([messages.map((message) => message.content ?? message), rest]);
  const onThread = make(new MemorySaver());
  const chat = startGraph(make(), { output }).agent.conversation();
  for (const content of ["one", "two", "three", "four"]) {
    const expected = await onThread.invoke(
      { messages: [{ role: "user", content }] },
      { configurable: { thread_id: "1" } },
    );
    expect(JSON.parse(textOf(await chat.send(content)))).toEqual(JSON.parse(output(expected)));
  }
});

test("a graph with no messages takes an input, gives an output, and keeps its state", async () => {
  const State = Annotation.Root({ add: Annotation(), sum: Annotation() });
  const graph = chain({ sum_up: ({ add, sum = 0 }) => ({ sum: sum + add }) }, State);
  const chat = startGraph(graph, ({ text }) => ({
    input: { add: Number(text) },
    output: ({ sum }) => `${sum}`,
  })).agent.conversation();
  expect([textOf(await chat.send("2")), textOf(await chat.send("3"))]).toEqual(["2", "5"]);
  const { agent, errors } = startGraph(graph);
  expect([stateOf(await agent.send("2")), errors()]).toEqual(["FAILED", expect.stringContaining("input and output")]);
});

test("a middleware's state carries on, and its summary is not shown to the caller", async () => {
  const counter = createMiddleware({
    name: "counter",
    stateSchema: z.object({ _calls: z.number().default(0) }),
    afterModel: ({ _calls }) => ({ _calls: _calls + 1 }),
  });
  const build = (model) =>
    LOOPS.createAgent(model, [], {
      middleware: [counter, summarizationMiddleware({ model, trigger: { messages: 5 }, keep: { messages: 1 } })],
    });
  const script = ({ transcript }) => (transcript[0].length > 500 ? "The gist" : "Yes");
  let calls;
  const output = ({ _calls, messages }) => {
    calls = _calls;
    return messages.at(-1).text;
  };
  const { agent, read } = await start(script, build, { output });
  const chat = agent.conversation();
  for (const text of ["a", "b", "c", "d"]) expect((await chat.send(text)).artifacts.map(textOf)).toEqual(["Yes"]);
  expect([calls, read()]).toEqual([4, [expect.stringContaining("The gist"), "user: c", "assistant: Yes", "user: d"]]);
});

test("a turn that other code has answered is part of the conversation", async () => {
  const graph = chain({ answer: ({ messages }) => say(texts(messages).join()) });
  const run = (task) => (task.text === "help" ? "Ask me anything" : runAgent(task, graph));
  const chat = startGraph(graph, {}, { run }).agent.conversation();
  await chat.send("help");
  expect(textOf(await chat.send("Hi"))).toBe("help,Ask me anything,Hi");
});

test.each([false, true])(
  "files and data reach the model, also on later turns, with useResponsesApi: %s",
  async (useResponsesApi) => {
    const { agent, read } = await start(
      () => "Seen",
      (model) => LOOPS.createAgent(model, []),
      {},
      { model: { useResponsesApi } },
    );
    const chat = agent.conversation();
    const file = (filename, mediaType, text) => ({ raw: btoa(text), filename, mediaType });
    await chat.send([
      { text: "Look" },
      file("a.png", "image/png", "PNG"),
      file("b.pdf", "application/pdf", "PDF"),
      file("c.txt", "text/plain", "Words"),
      { data: { n: 1 } },
    ]);
    const [first] = read();
    expect(first).toMatch(/Look.*image.*file.*Words.*\{"n":1\}/s);
    expect(first).not.toContain("not available");
    await chat.send("Again");
    expect(read()).toEqual([first, "assistant: Seen", "user: Again"]);
  },
);

test.each([
  ["arguments that are not JSON", { text: "One moment", ...calling("pay", "amount: 5") }, "FAILED"],
  ["a call that the graph does not run", { text: "One moment", ...paying(5) }, "COMPLETED"],
])("a turn that ends at %s does not spoil the next", async (_, reply, state) => {
  const build = (model) => chain({ model: async ({ messages }) => ({ messages: [await model.invoke(messages)] }) });
  const { agent, requests } = await start(() => (requests.length === 1 ? reply : "Sorry"), build);
  const chat = agent.conversation();
  expect([stateOf(await chat.send("Pay")), textOf(await chat.send("Well?"))]).toEqual([state, "Sorry"]);
});

test("an earlier turn's structured response is not this turn's answer", async () => {
  const answer = ({ messages }) => (messages.length === 1 ? { structuredResponse: { euros: 49 } } : say("Bye"));
  const State = Annotation.Root({ ...MessagesAnnotation.spec, structuredResponse: Annotation() });
  const chat = startGraph(chain({ answer }, State)).agent.conversation();
  expect((await chat.send("Price?")).artifacts[0].parts[0].data).toEqual({ euros: 49 });
  expect(textOf(await chat.send("Thanks"))).toBe("Bye");
});

test("replicas take turns with one conversation, and go on when its first task has been deleted", async () => {
  const store = await openStore("memory:");
  onTestFinished(() => store.close());
  function answer({ messages }) {
    const reply = `${interrupt("And?")} ${texts(messages).map((text) => text[0])}`;
    return { messages: [...messages, { role: "assistant", content: reply }] };
  }
  const agent = agentOf(chain({ answer }));
  const [one, two] = [await replica(agent, store), await replica(agent, store)];
  async function turn(text, contextId) {
    const task = await one.client.send(text.repeat(300), { contextId });
    return two.client.send("x", { task });
  }
  const { id, contextId } = await turn("a");
  expect(textOf(await turn("b", contextId))).toBe("x a,x,b");
  const [{ agent: name, statusAt }] = await store.heads([id]);
  expect(await store.remove({ agent: name, finishedBefore: statusAt + 1 }, 1)).toBe(1);
  expect(textOf(await turn("c", contextId))).toBe("x b,x,c");
});
