import "./offline.ts";
import { AIMessage } from "@langchain/core/messages";
import { fakeModel } from "@langchain/core/testing";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { assistant, setTraceProcessors, setTracingDisabled } from "@openai/agents";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { defineAgent, defineSkill, textOf } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { agentTools } from "holdfast-a2a/tools";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { assistant as aiSdk } from "../../examples/ai-sdk/agent.ts";
import { toAiSdk } from "../../examples/ai-sdk/tools.ts";
import { toLangChain } from "../../examples/langgraph/tools.ts";
import standIn, { assistant as openAiAgents } from "../../examples/openai-agents/agent.ts";
import { toOpenAiAgents } from "../../examples/openai-agents/tools.ts";
import { eventually, gate, served } from "../support/served.ts";

const name = "shop_quote";

/** For each framework, an agent whose offline model calls the tool with `args`, and then repeats its result. */
const CALLERS = {
  "the AI SDK"(tools, args) {
    const usage = { inputTokens: {}, outputTokens: {} };
    const finish = (unified) => ({ type: "finish", finishReason: { unified }, usage });
    const call = { type: "tool-call", toolCallId: "1", toolName: name, input: JSON.stringify(args) };
    async function doStream({ prompt }) {
      const delta = prompt.at(-1).content[0].output?.value;
      const text = ["start", "delta", "end"].map((phase) => ({ type: `text-${phase}`, id: "1", delta }));
      return { stream: convertArrayToReadableStream(delta ? [...text, finish("stop")] : [call, finish("tool-calls")]) };
    }
    return aiSdk(new MockLanguageModelV3({ doStream }), toAiSdk(tools));
  },

  LangGraph(remote, args) {
    const tools = toLangChain(remote);
    const model = fakeModel()
      .respondWithTools([{ name, args }])
      .respond((messages) => new AIMessage(messages.at(-1).text))
      .bindTools(tools);
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
      .addNode("tools", new ToolNode(tools))
      .addEdge(START, "model")
      .addConditionalEdges("model", toolsCondition)
      .addEdge("tools", "model")
      .compile();
    const run = async ({ text, signal }) => (await graph.invoke({ messages: [text] }, { signal })).messages.at(-1).text;
    return defineAgent({ name: "graph", description: "Calls tools", run });
  },

  "OpenAI Agents"(tools, args) {
    const usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0 };
    const call = { type: "function_call", callId: "1", name, arguments: JSON.stringify(args) };
    async function* getStreamedResponse({ input }) {
      const delta = input.at(-1).output?.text;
      if (delta) yield { type: "output_text_delta", delta };
      yield { type: "response_done", response: { id: "1", usage, output: [delta ? assistant(delta) : call] } };
    }
    return openAiAgents({ getStreamedResponse }, toOpenAiAgents(tools));
  },
};

describe.each(Object.entries(CALLERS))("with %s", (_, callerOf) => {
  async function start(args, run = ({ input }) => ({ total: input.quantity * 12.5 })) {
    const input = z.object({ quantity: z.int(), note: z.string().optional() });
    const quote = defineSkill({
      id: "quote",
      description: "Prices",
      input,
      output: z.object({ total: z.number() }),
      run,
    });
    const shop = await served(defineAgent({ name: "shop", description: "Sells", skills: [quote] }));
    const client = await shop.client();
    const agent = testAgent(callerOf(await agentTools([client]), args));
    onTestFinished(agent.close);
    return { agent, shop: client };
  }

  test("a model calls a remote skill, and reads its result as untrusted", async () => {
    const { agent } = await start({ quantity: 40 });
    const task = await agent.send("What do 40 cost?");
    expect(task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(textOf(task)).toMatch(/untrusted.*"total":500/is);
  });

  test("a model is told which argument was wrong", async () => {
    const { agent } = await start({ quantity: "many" });
    expect(textOf(await agent.send("What do many cost?"))).toMatch(/(failed|Error).*quantity/s);
  });

  test("a cancel reaches the remote task", async () => {
    const begun = gate();
    const { agent, shop } = await start({ quantity: 1 }, (task) => new Promise(() => begun.open(task.id)));
    const { id } = await agent.send("What does one cost?", { returnImmediately: true });
    const remote = { id: await begun.opened };
    await agent.cancelTask({ id });
    await eventually(async () => expect((await shop.getTask(remote)).status.state).toBe("TASK_STATE_CANCELED"));
  });
});

test("the OpenAI Agents example records no trace", async () => {
  const record = vi.fn();
  const hooks = ["onTraceStart", "onTraceEnd", "onSpanStart", "onSpanEnd"].map((hook) => [hook, record]);
  setTraceProcessors([{ ...Object.fromEntries(hooks), shutdown() {}, forceFlush() {} }]);
  // The SDK turns tracing off by itself under a test runner.
  setTracingDisabled(false);
  const agent = testAgent(standIn);
  onTestFinished(agent.close);
  expect(textOf(await agent.send("Hello"))).toContain("stand-in");
  expect(record).not.toHaveBeenCalled();
});
