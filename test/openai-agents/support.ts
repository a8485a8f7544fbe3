import { Agent, OpenAIProvider, Runner, setTraceProcessors, tool } from "@openai/agents";
import { defineAgent } from "holdfast-a2a";
import { runAgent, toolContext } from "holdfast-a2a/openai-agents";
import { testAgent } from "holdfast-a2a/testing";
import OpenAI from "openai";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { startProvider } from "../support/provider.ts";

// The SDK's own processor exports to OpenAI.
setTraceProcessors([]);

export const APIS = ["chat", "responses"];
export const stateOf = (task) => task.status.state.replace("TASK_STATE_", "");

export function providerAt({ url }, api = "responses") {
  const openAIClient = new OpenAI({ baseURL: url, apiKey: "test", maxRetries: 0 });
  return new OpenAIProvider({ openAIClient, useResponses: api === "responses" });
}

export const agentWith = (config = {}) => new Agent({ name: "claims", model: "small", ...config });

/** `options` may be a function of the task. Retries do not pause, unless `options` has its own `steps`. */
export function hosted(agent, modelProvider, options = {}, definition = {}) {
  const optionsFor = typeof options === "function" ? options : () => options;
  return defineAgent({
    name: "claims",
    description: "Settles claims",
    durable: true,
    run: (task) => runAgent(task, agent, { modelProvider, steps: { model: { backoff: 0 } }, ...optionsFor(task) }),
    ...definition,
  });
}

/** @param make An Agent or its settings, or a function from the provider to either. */
export async function start(script, make = {}, options = {}, { api, ...definition } = {}) {
  const provider = await startProvider(script);
  const modelProvider = providerAt(provider, api);
  const made = typeof make === "function" ? await make(modelProvider) : make;
  const agent = testAgent(hosted(made instanceof Agent ? made : agentWith(made), modelProvider, options, definition));
  onTestFinished(agent.close);
  const { requests } = provider;
  const steps = async ({ id }) => (await agent.inspect(id)).timeline.filter(({ verb }) => verb === "step");
  return {
    agent,
    requests,
    modelProvider,
    /** Runs an Agent with the SDK alone, against the same provider. */
    runPlainly: (plain, input = "Hi") => new Runner({ modelProvider, tracingDisabled: true }).run(plain, input),
    /** What the model read last. */
    read: () => requests.at(-1).transcript,
    steps,
    stepNames: async (task) => (await steps(task)).map(({ name }) => name),
    errors: () => agent.logs.flatMap(({ err }) => err?.message ?? []).join("\n"),
  };
}

export const toolOf = (name, execute, more = {}) =>
  tool({ name, description: name, parameters: z.object({}), execute, ...more });

/** A tool that notes each of its runs. */
export function payments(more = {}) {
  const paid = [];
  function execute({ amount }) {
    paid.push({ amount, key: toolContext().key });
    return `paid ${amount}`;
  }
  const pay = toolOf("pay", execute, { parameters: z.object({ amount: z.number() }), ...more });
  return { pay, paid, amounts: () => paid.map(({ amount }) => amount) };
}

/** A tool that waits for an answer, so that a test can restart the agent in the middle of a turn. */
export const wait = toolOf("wait", () => toolContext().task.ask("Go on?"));

export async function goOnAfterCrash(agent, question, answer = "yes") {
  await agent.crash();
  return agent.send(answer, { task: question });
}

export const paying = (...amounts) => ({ calls: amounts.map((amount) => ({ name: "pay", input: { amount } })) });
