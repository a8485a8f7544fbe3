import { createOpenAI } from "@ai-sdk/openai";
import * as sdk from "ai";
import { defineAgent } from "holdfast-a2a";
import { runAgent, toolContext } from "holdfast-a2a/ai-sdk";
import { testAgent } from "holdfast-a2a/testing";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { startProvider } from "../support/provider.ts";

export const IS_7 = "isStepCount" in sdk;
export const APIS = ["chat", "responses"];
export const stateOf = (task) => task.status.state.replace("TASK_STATE_", "");

export const openaiAt = ({ url }) => createOpenAI({ baseURL: url, apiKey: "test" });

/** `options` may be a function of the task. Retries do not pause, unless `options` has its own `steps`. */
export function agentOf(model, options = {}, definition = {}) {
  const optionsFor = typeof options === "function" ? options : () => options;
  return defineAgent({
    name: "claims",
    description: "Settles claims",
    durable: true,
    run: (task) => runAgent(task, { model, steps: { model: { backoff: 0 } }, ...optionsFor(task) }),
    ...definition,
  });
}

export async function start(script, options = {}, { api = "chat", test, ...definition } = {}) {
  const provider = await startProvider(script);
  const agent = testAgent(agentOf(openaiAt(provider)[api]("small"), options, definition), test);
  onTestFinished(agent.close);
  const { requests } = provider;
  return {
    agent,
    requests,
    /** What the model read last. */
    read: () => requests.at(-1).transcript,
    /** The attempts of a task's steps. */
    steps: async ({ id }) => (await agent.inspect(id)).timeline.filter(({ verb }) => verb === "step"),
    errors: () => agent.logs.flatMap(({ err }) => err?.message ?? []).join("\n"),
  };
}

export const toolOf = (execute, more = {}) => sdk.tool({ inputSchema: z.looseObject({}), execute, ...more });

/** A tool that notes each of its runs. */
export function payments(more = {}) {
  const paid = [];
  const pay = sdk.tool({
    inputSchema: z.object({ amount: z.number() }),
    execute({ amount }) {
      paid.push({ amount, key: toolContext().key });
      return `paid ${amount}`;
    },
    ...more,
  });
  return { pay, paid, amounts: () => paid.map(({ amount }) => amount) };
}

export const paying = (...amounts) => ({ calls: amounts.map((amount) => ({ name: "pay", input: { amount } })) });
