import { Agent, type Model, type Tool, tool } from "@openai/agents";
import { defineAgent } from "holdfast-a2a";
import { runAgent, toolContext } from "holdfast-a2a/openai-agents";
import { z } from "zod";
import { chooseModel } from "./model.ts";

const lookUpOrder = tool({
  name: "look_up_order",
  description: "Gives what an order cost",
  parameters: z.object({ order: z.string() }),
  execute: ({ order }) => ({ order, item: "A made-up kettle", euros: 49 }),
});

const refund = tool({
  name: "refund",
  description: "Refunds an order",
  parameters: z.object({ order: z.string(), euros: z.number().positive() }),
  needsApproval: async (_context, { euros }) => euros > 20,
  execute({ order, euros }) {
    // A payment service would get this key, and so refund once however often the step runs.
    const { key } = toolContext();
    return `Refunded ${euros} EUR for order ${order}, under the reference ${key}.`;
  },
});

export function assistant(model: Model | string, tools: Tool[] = [lookUpOrder]) {
  const billing = new Agent({ name: "billing", instructions: "You refund orders.", model, tools: [refund] });
  const instructions = "You help customers with their orders. Hand refunds to billing. Answer briefly.";
  const support = new Agent({ name: "support", instructions, model, tools, handoffs: [billing] });
  return defineAgent({
    name: "openai-agents",
    description: "Refunds orders, large ones once you approve, with agents of the OpenAI Agents SDK",
    durable: true,
    conversational: true,
    run: (task) => runAgent(task, support),
  });
}

export default assistant(chooseModel());
