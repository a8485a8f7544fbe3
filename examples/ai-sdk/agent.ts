import { type LanguageModel, type ToolSet, tool } from "ai";
import { defineAgent } from "holdfast-a2a";
import { runAgent, toolContext } from "holdfast-a2a/ai-sdk";
import { z } from "zod";
import { chooseModel } from "./model.ts";

const lookUpOrder = tool({
  description: "Gives what an order cost",
  inputSchema: z.object({ order: z.string() }),
  execute: ({ order }) => ({ order, item: "A made-up kettle", euros: 49 }),
});

const refund = tool({
  description: "Refunds an order",
  inputSchema: z.object({ order: z.string(), euros: z.number().positive() }),
  needsApproval: true,
  execute({ order, euros }) {
    // A payment service would get this key, and so refund once however often the step runs.
    const { key } = toolContext();
    return `Refunded ${euros} EUR for order ${order}, under the reference ${key}.`;
  },
});

export function assistant(model: LanguageModel, tools: ToolSet = { lookUpOrder, refund }) {
  return defineAgent({
    name: "ai-sdk",
    description: "Refunds orders once you approve, with a model of the Vercel AI SDK",
    durable: true,
    conversational: true,
    run: (task) => runAgent(task, { model, system: "You help customers with their orders. Answer briefly.", tools }),
  });
}

export default assistant(chooseModel());
