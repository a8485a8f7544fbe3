import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, AIMessageChunk } from "@langchain/core/messages";
import { ChatGenerationChunk } from "@langchain/core/outputs";
import { textOf } from "holdfast-a2a";
import {
  createMiddleware,
  humanInTheLoopMiddleware,
  modelCallLimitMiddleware,
  modelRetryMiddleware,
  piiMiddleware,
  todoListMiddleware,
  toolCallLimitMiddleware,
} from "langchain";
import { expect, test } from "vitest";
import { collect } from "../support/served.ts";
import { chain, LOOPS, start, startGraph, stateOf } from "./support.ts";

const chunksOf = (events) =>
  events.flatMap((event) => event.artifactUpdate?.artifact.parts.flatMap(({ text }) => text || []) ?? []);

/** It reports its thoughts as bare tokens, as ChatOllama does. */
class Thinker extends BaseChatModel {
  _llmType() {
    return "thinker";
  }

  async *_streamResponseChunks(_messages, _options, runManager) {
    for (const fields of [{ content: "", additional_kwargs: { reasoning_content: "secret" } }, { content: "Yes" }]) {
      const text = fields.content || fields.additional_kwargs.reasoning_content;
      yield new ChatGenerationChunk({ text, message: new AIMessageChunk(fields) });
      await runManager.handleLLMNewToken(text);
    }
  }
}

test("a token that comes without its message is not shown, since it may be reasoning", async () => {
  const graph = chain({ model: async ({ messages }) => ({ messages: [await new Thinker({}).invoke(messages)] }) });
  expect(chunksOf(await collect(startGraph(graph).agent.stream("Go")))).toEqual(["Yes"]);
});

const censor = ({ messages }) => ({ messages: [new AIMessage({ id: messages.at(-1).id, content: "No comment" })] });
const withMiddleware =
  (...middleware) =>
  (model) =>
    LOOPS.createAgent(model, [], { middleware });
const redacting = withMiddleware(piiMiddleware("email", { strategy: "redact", applyToOutput: true }));

test.each([
  ["piiMiddleware", redacting, "Ask [REDACTED_EMAIL]"],
  ["afterAgent", withMiddleware(createMiddleware({ name: "guard", afterAgent: censor })), "No comment"],
  ["postModelHook", (model) => LOOPS.createReactAgent(model, [], { postModelHook: censor }), "No comment"],
  ["a subgraph's middleware", (model) => chain({ inner: redacting(model).graph }), "Ask [REDACTED_EMAIL]"],
])("the caller never gets the text that %s has replaced", async (_, build, answer) => {
  const { agent } = await start(() => "Ask ada@example.com", build);
  expect(chunksOf(await collect(agent.stream("Go")))).toEqual([answer]);
});

test("the model streams past the hooks that leave its text alone, and past any if streamFrom says so", async () => {
  const harmless = withMiddleware(
    humanInTheLoopMiddleware({ interruptOn: { pay: true } }),
    modelCallLimitMiddleware({ runLimit: 5 }),
    toolCallLimitMiddleware({ toolName: "pay", runLimit: 5 }),
    todoListMiddleware(),
  );
  for (const [build, options] of [[harmless], [redacting, { streamFrom: ["model_request"] }]]) {
    const { agent } = await start(() => "Two words", build, options);
    expect(chunksOf(await collect(agent.stream("Go")))).toEqual(["Two ", "words"]);
  }
});

test("a model that preModelHook calls is not shown", async () => {
  async function summarize(model) {
    return { llmInputMessages: [{ role: "user", content: (await model.invoke("Summarize")).text }] };
  }
  const build = (model) => LOOPS.createReactAgent(model, [], { preModelHook: () => summarize(model) });
  const { agent } = await start(({ transcript }) => (transcript[0] === "user: Summarize" ? "Gist" : "Yes"), build);
  expect(chunksOf(await collect(agent.stream("Go")))).toEqual(["Yes"]);
});

test("a provider's error that a middleware has made an answer of is an error still", async () => {
  const build = withMiddleware(modelRetryMiddleware({ maxRetries: 0 }));
  const refused = await (await start(() => ({ status: 400 }), build)).agent.send("Go");
  expect([stateOf(refused), JSON.stringify(refused).includes("provider-secret")]).toEqual(["FAILED", false]);
  const { agent, requests } = await start(() => (requests.length === 1 ? { status: 503 } : "Yes"), build);
  expect(textOf(await agent.send("Go"))).toBe("Yes");
});
