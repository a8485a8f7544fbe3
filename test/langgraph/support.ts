import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createReactAgent, ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { defineAgent } from "holdfast-a2a";
import { runAgent, toolContext } from "holdfast-a2a/langgraph";
import { testAgent } from "holdfast-a2a/testing";
import { createAgent } from "langchain";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { startProvider } from "../support/provider.ts";

export const stateOf = (task) => task.status.state.replace("TASK_STATE_", "");

export function modelAt({ url }, more = {}) {
  return new ChatOpenAI({ model: "small", apiKey: "test", maxRetries: 0, configuration: { baseURL: url }, ...more });
}

/** The three usual ways to make a tool loop. */
export const LOOPS = {
  StateGraph: (model, tools, options = {}) =>
    new StateGraph(MessagesAnnotation)
      .addNode("model", async ({ messages }) => ({ messages: [await model.bindTools(tools).invoke(messages)] }))
      .addNode("tools", new ToolNode(tools))
      .addEdge(START, "model")
      .addConditionalEdges("model", toolsCondition)
      .addEdge("tools", "model")
      .compile(options),
  createReactAgent: (llm, tools, options = {}) => createReactAgent({ llm, tools, ...options }),
  createAgent: (model, tools, options = {}) => createAgent({ model, tools, ...options }),
};

/** Nodes that run one after another. */
export function chain(nodes, state = MessagesAnnotation, options = {}) {
  return new StateGraph(state).addSequence(nodes).addEdge(START, Object.keys(nodes)[0]).compile(options);
}

export const say = (content) => ({ messages: [{ role: "assistant", content }] });

/** `options` may be a function of the task. Retries do not pause, unless `options` has its own `steps`. */
export function agentOf(graph, options = {}, definition = {}) {
  const optionsFor = typeof options === "function" ? options : () => options;
  return defineAgent({
    name: "claims",
    description: "Settles claims",
    durable: true,
    run: (task) => runAgent(task, graph, { steps: { model: { backoff: 0 } }, ...optionsFor(task) }),
    ...definition,
  });
}

export function startGraph(graph, options = {}, { test, ...definition } = {}) {
  const agent = testAgent(agentOf(graph, options, definition), test);
  onTestFinished(agent.close);
  const steps = async ({ id }) => (await agent.inspect(id)).timeline.filter(({ verb }) => verb === "step");
  return {
    agent,
    /** The attempts of a task's steps. */
    steps,
    stepNames: async (task) => (await steps(task)).map(({ name }) => name),
    errors: () => agent.logs.flatMap(({ err }) => err?.message ?? []).join("\n"),
  };
}

/** `build` makes the graph from a model that answers as `script` says. */
export async function start(script, build, options = {}, { model, ...definition } = {}) {
  const provider = await startProvider(script);
  const { requests } = provider;
  return {
    ...startGraph(build(modelAt(provider, model)), options, definition),
    requests,
    /** What the model read last. */
    read: () => requests.at(-1).transcript,
  };
}

export const toolOf = (name, run, more = {}) =>
  tool(run, { name, description: name, schema: z.looseObject({}), ...more });

/** A tool that notes each of its runs. */
export function payments(before = () => {}) {
  const paid = [];
  async function run({ amount }) {
    await before(amount);
    paid.push({ amount, key: toolContext().key });
    return `paid ${amount}`;
  }
  const pay = toolOf("pay", run, { schema: z.object({ amount: z.number() }) });
  return { pay, paid, amounts: () => paid.map(({ amount }) => amount) };
}

export const paying = (...amounts) => ({ calls: amounts.map((amount) => ({ name: "pay", input: { amount } })) });

/** A promise that the test settles. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { opened, open };
}
