/** A durable, conversational agent on the Vercel AI SDK, with one tool that needs approval. */
import type { Template } from "./project.ts";

function agentFile(name: string): string {
  return `import { type LanguageModel, tool } from "ai";
import { defineAgent } from "holdfast-a2a";
import { runAgent, toolContext } from "holdfast-a2a/ai-sdk";
import { z } from "zod";
import { chooseModel } from "./model.ts";

const Payment = z.object({ to: z.string(), euros: z.number().positive() });

export interface Bank {
  pay(payment: z.infer<typeof Payment>, idempotencyKey: string): Promise<string>;
}

export function createAgent(model: LanguageModel, bank: Bank) {
  const system = "You settle insurance claims. Answer briefly.";
  const pay = tool({
    description: "Pays a claim",
    inputSchema: Payment,
    // The task asks its caller, and can wait for days, across restarts.
    needsApproval: true,
    // A crash in mid-call runs the tool again. The key stays the same, so the bank can tell.
    execute: (payment) => bank.pay(payment, toolContext().key),
  });

  return defineAgent({
    name: ${JSON.stringify(name)},
    description: "Settles insurance claims",
    // Each call of the model or of a tool is recorded, so a crash repeats none that has finished.
    durable: true,
    // A message that comes while the task works or waits reaches the model.
    conversational: true,
    run: (task) => runAgent(task, { model, system, tools: { pay } }),
  });
}

const pretendBank: Bank = {
  pay: async ({ to, euros }) => \`Pretended to pay \${euros} EUR to \${to}. No money has moved.\`,
};

export default createAgent(chooseModel(), pretendBank);
`;
}

const MODEL_FILE = `import { existsSync } from "node:fs";
import { createOpenAI } from "@ai-sdk/openai";
import type { LanguageModel } from "ai";
import { standIn } from "./stand-in.ts";

/**
 * A real model once OPENAI_API_KEY is set, in the environment or in .env. OPENAI_BASE_URL leads to any server with the
 * same API. For another provider, install its package and return its model here.
 */
export function chooseModel(): LanguageModel {
  if (existsSync(".env")) process.loadEnvFile();
  if (!process.env.OPENAI_API_KEY) return standIn;
  // The package's ready-made \`openai\` would miss an OPENAI_BASE_URL in .env, since it reads that when it is imported.
  return createOpenAI().chat(process.env.OPENAI_MODEL || "gpt-5-mini");
}
`;

const STAND_IN_FILE = `// Not a model: a few fixed rules, so that the agent and its tests run offline.
import { type LanguageModel, simulateReadableStream } from "ai";

type Model = Extract<LanguageModel, { specificationVersion: "v3" }>;
type Prompt = Parameters<Model["doStream"]>[0]["prompt"];
type Stream = Awaited<ReturnType<Model["doStream"]>>["stream"];
type Chunk = Stream extends ReadableStream<infer Each> ? Each : never;

const HELP = 'Say "Pay 120 to Ada" to try the tool. For a real model, put OPENAI_API_KEY in .env and restart.';

function answer(prompt: Prompt): Chunk[] {
  const last = prompt.at(-1);
  if (last?.role === "tool") {
    const output = last.content.find((part) => part.type === "tool-result")?.output;
    return say(output?.type === "text" ? output.value : "Nothing was paid.");
  }
  const text = last?.role === "user" ? last.content.findLast((part) => part.type === "text")?.text : undefined;
  const [, euros, to] = /pay (\\d+(?:\\.\\d+)?) (?:\\S+ )?to (\\p{L}+)/iu.exec(text ?? "") ?? [];
  if (!to) return say(HELP);
  const input = JSON.stringify({ to, euros: Number(euros) });
  return [{ type: "tool-call", toolCallId: \`call-\${prompt.length}\`, toolName: "pay", input }, finish("tool-calls")];
}

function say(text: string): Chunk[] {
  const words = \`[Stand-in, not a model] \${text}\`.split(/(?<= )/);
  return [
    { type: "text-start", id: "1" },
    ...words.map((delta): Chunk => ({ type: "text-delta", id: "1", delta })),
    { type: "text-end", id: "1" },
    finish("stop"),
  ];
}

function finish(unified: "stop" | "tool-calls"): Chunk {
  const inputTokens = { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 };
  const outputTokens = { total: 0, text: 0, reasoning: 0 };
  return { type: "finish", finishReason: { unified, raw: undefined }, usage: { inputTokens, outputTokens } };
}

export const standIn: Model = {
  specificationVersion: "v3",
  provider: "offline",
  modelId: "stand-in",
  supportedUrls: {},
  doGenerate: () => Promise.reject(new Error("The stand-in only streams")),
  doStream: async ({ prompt }) => ({
    stream: simulateReadableStream({ chunks: answer(prompt), initialDelayInMs: null, chunkDelayInMs: null }),
  }),
};
`;

const TEST_FILE = `import assert from "node:assert/strict";
import { test } from "node:test";
import { textOf } from "holdfast-a2a";
import { testAgent, testCrashes, watchCalls } from "holdfast-a2a/testing";
import { type Bank, createAgent } from "./agent.ts";
import { standIn } from "./stand-in.ts";

/** The agent on the stand-in, even where a key is set, and with a bank that pays once for each key. */
function setUp() {
  const payments = new Map<string, number>();
  const bank: Bank = {
    async pay({ to, euros }, key) {
      payments.set(key, euros);
      return \`Paid \${euros} EUR to \${to}\`;
    },
  };
  const agent = testAgent(createAgent(standIn, watchCalls("bank", bank)));
  return { agent, paid: () => [...payments.values()] };
}

test("it pays nothing if the payment is declined", async (t) => {
  const { agent, paid } = setUp();
  t.after(() => agent.close());

  const question = await agent.send("Pay 120 to Ada");
  const reply = await agent.send({ approved: false }, { task: question });
  assert.match(textOf(reply), /Nothing was paid/);
  assert.deepEqual(paid(), []);
});

test("a correction takes the place of the payment that was waiting", async (t) => {
  const { agent, paid } = setUp();
  t.after(() => agent.close());

  const chat = agent.conversation();
  await chat.send("Pay 120 to Ada");
  await chat.send("Actually, pay 80 to Ada");
  await chat.send({ approved: true });
  assert.deepEqual(paid(), [80]);
});

test("it pays once, and only after approval, wherever it crashes", async () => {
  await testCrashes(async () => {
    const { agent, paid } = setUp();

    const question = await agent.send("Pay 120 to Ada");
    assert.deepEqual(paid(), []);

    const reply = await agent.send({ approved: true }, { task: question });
    assert.match(textOf(reply), /Paid 120 EUR to Ada/);
    assert.deepEqual(paid(), [120]);
  });
});
`;

export const aiSdk: Template = {
  files: (name) => ({
    "agent.ts": agentFile(name),
    "model.ts": MODEL_FILE,
    "stand-in.ts": STAND_IN_FILE,
    "agent.test.ts": TEST_FILE,
  }),
  // Version 7 of the AI SDK needs a newer Node than Holdfast does.
  dependencies: { "@ai-sdk/openai": "^3.0.141", ai: "^6.0.347", zod: "^4.6.7" },
  modelAdvice: "a stand-in, until OPENAI_API_KEY is set in the environment or in .env",
};
