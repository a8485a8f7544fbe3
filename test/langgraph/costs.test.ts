import { Annotation, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { textOf } from "holdfast-a2a";
import { openStore } from "holdfast-a2a/store";
import { expect, onTestFinished, test } from "vitest";
import { replica } from "../costs/support.ts";
import { calling, startProvider } from "../support/provider.ts";
import { agentOf, chain, LOOPS, modelAt, toolOf } from "./support.ts";

const RESULT = 4000;
const look = toolOf("look", () => "x".repeat(RESULT));

/** Its node gives back all that it was given, with a little more. */
function repeating(model, tools) {
  async function node({ messages, log = "", files = {} }) {
    const answer = await model.bindTools(tools).invoke(messages);
    const line = "y".repeat(100);
    return { messages: [...messages, answer], log: log + line, files: { ...files, [messages.length]: line } };
  }
  return new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, log: Annotation(), files: Annotation() }))
    .addNode("model", node)
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile();
}

const GRAPHS = {
  createAgent: LOOPS.createAgent,
  "a Send of the whole state": (model, tools) => LOOPS.createReactAgent(model, tools, { version: "v2" }),
  "a subgraph": (model, tools) => chain({ inner: LOOPS.createAgent(model, tools).graph }),
  "a node that returns the whole state": repeating,
};

/** The bytes in the logs of a conversation, for each call of the tool. */
async function bytesPerCall(build, { turns, calls, first = "Go" }) {
  const provider = await startProvider(({ responses }) => (responses % (calls + 1) < calls ? calling("look") : "Done"));
  const store = await openStore("memory:");
  onTestFinished(() => store.close());
  const agent = agentOf(build(modelAt(provider), [look]), { recursionLimit: 100 });
  const chat = (await replica(agent, store)).client.conversation();
  const ids = [];
  for (let turn = 0; turn < turns; turn++) {
    expect(textOf(await chat.send(turn === 0 ? first : "Go"))).toBe("Done");
    ids.push(chat.last.id);
  }
  expect(provider.requests.at(-1).transcript.join("").length).toBeGreaterThan(turns * calls * RESULT);
  return (await store.heads(ids)).reduce((sum, { size }) => sum + size, 0) / (turns * calls);
}

test.each(Object.entries(GRAPHS))(
  "with %s a result is stored once, however many calls and turns follow",
  async (_, build) => {
    expect(await bytesPerCall(build, { turns: 1, calls: 20 })).toBeLessThan(2 * RESULT);
    const [few, many] = [
      await bytesPerCall(build, { turns: 2, calls: 1 }),
      await bytesPerCall(build, { turns: 20, calls: 1 }),
    ];
    expect(many).toBeLessThan(1.1 * few);
  },
);

test("a file is stored once, though nodes return the message that has it", async () => {
  const raw = btoa("z".repeat(300_000));
  const first = [{ raw, mediaType: "image/png" }];
  expect(4 * (await bytesPerCall(repeating, { turns: 2, calls: 2, first }))).toBeLessThan(1.2 * raw.length);
});
