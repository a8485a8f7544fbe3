import { END, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { textOf } from "holdfast-a2a";
import { humanInTheLoopMiddleware, piiMiddleware } from "langchain";
import { expect, test } from "vitest";
import { inOrder } from "../support/provider.ts";
import { eventually } from "../support/served.ts";
import { chain, LOOPS, paying, payments, say, start, startGraph, stateOf } from "./support.ts";

const conversational = { conversational: true };
const asksFirst = { interruptBefore: ["tools"] };
const direct = (pay) => [Object.assign(pay, { returnDirect: true })];

const endingWith = (last) => (model, pay) =>
  new StateGraph(MessagesAnnotation)
    .addNode("model", async ({ messages }) => ({ messages: [await model.bindTools([pay]).invoke(messages)] }))
    .addNode("tools", new ToolNode([pay]))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addNode("last", last)
    .addEdge("tools", "last")
    .addEdge("last", END)
    .compile(asksFirst);

test.each([
  ["returnDirect in createReactAgent", (model, pay) => LOOPS.createReactAgent(model, direct(pay), asksFirst)],
  [
    "returnDirect in createAgent",
    (model, pay) =>
      LOOPS.createAgent(model, direct(pay), { middleware: [humanInTheLoopMiddleware({ interruptOn: { pay: true } })] }),
  ],
  ["a node that adds nothing", endingWith(() => ({}))],
  ["a node that answers with no model", endingWith(() => say("That is all"))],
])("a correction in place of an approval reaches the model, though the graph ends at %s", async (_, build) => {
  const { pay, amounts } = payments();
  const output = ({ messages }) => messages.findLast(({ type }) => type === "tool").text;
  const script = inOrder(paying(100), paying(40));
  const { agent, read, requests } = await start(script, (model) => build(model, pay), { output }, conversational);
  const task = await agent.send("Make it 40", { task: await agent.send("Pay 100") });
  expect([stateOf(task), read().at(-1)]).toEqual(["INPUT_REQUIRED", "user: Make it 40"]);
  await agent.crash();
  expect([textOf(await agent.send("yes", { task })), amounts(), requests.length]).toEqual(["paid 40", [40], 2]);
});

/** The first call of the model fails, and `text` is sent before the next. */
async function correctDuringOutage(build, text, ...replies) {
  const script = (request) => (requests.length === 1 ? { status: 503 } : inOrder(...replies)(request));
  const started = await start(script, build, { steps: {} }, conversational);
  const { agent, requests } = started;
  const { id, contextId } = await agent.send("Pay 100", { returnImmediately: true });
  await eventually(() => expect(requests).toHaveLength(1));
  await agent.send(text, { contextId, returnImmediately: true });
  await agent.advance("1m");
  await agent.settled(id);
  return { ...started, contextId };
}

test.each([
  ["StateGraph", (model, tools) => LOOPS.StateGraph(model, tools, asksFirst)],
  ["createReactAgent", (model, tools) => LOOPS.createReactAgent(model, tools, asksFirst)],
  [
    "createAgent",
    (model, tools) =>
      LOOPS.createAgent(model, tools, { middleware: [humanInTheLoopMiddleware({ interruptOn: { pay: true } })] }),
  ],
  ["a subgraph", (model, tools) => chain({ clerk: LOOPS.StateGraph(model, tools, asksFirst) })],
])("with %s, a message that comes while the provider is down reaches the next attempt", async (_, loop) => {
  const build = (model) => loop(model, [payments().pay]);
  const { agent, read, contextId } = await correctDuringOutage(build, "No, 40", paying(40), "Paid");
  expect(read()).toEqual(["user: Pay 100", "user: No, 40"]);
  await agent.crash();
  await agent.send("yes", { contextId });
  const turn = ["user: Pay 100", "user: No, 40", 'call pay {"amount":40}', "result pay: paid 40"];
  expect(read()).toEqual(turn);
  await agent.send("Thanks", { contextId });
  expect(read()).toEqual([...turn, "assistant: Paid", "user: Thanks"]);
});

test("such a message does not get past a hook that comes before the model", async () => {
  const build = (model) => LOOPS.createAgent(model, [], { middleware: [piiMiddleware("email")] });
  const { requests, read } = await correctDuringOutage(build, "To ada@example.com", "To whom?", "Noted");
  expect(read().at(-1)).toBe("user: To [REDACTED_EMAIL]");
  expect(JSON.stringify(requests)).not.toContain("ada@");
});

test("a conversation whose logs pass limits.logBytes fails and says so, and never runs on a part of its state", async () => {
  const graph = chain({ count: ({ messages }) => say(`${messages.length}`) });
  const { agent } = startGraph(graph, {}, { test: { limits: { logBytes: 20_000, outputBytes: 5000 } } });
  const chat = agent.conversation();
  const tasks = [];
  for (let turn = 0; turn < 10; turn++) tasks.push(await chat.send("x".repeat(2000)));
  const answers = tasks.filter((task) => stateOf(task) === "COMPLETED").map(textOf);
  expect(answers).toEqual(answers.map((_, turn) => `${2 * turn + 1}`));
  expect(answers.length).toBeGreaterThan(2);
  expect([stateOf(tasks.at(-1)), textOf(tasks.at(-1))]).toEqual(["FAILED", expect.stringContaining("limits.logBytes")]);
});
