import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { defineAgent } from "holdfast-a2a";
import { runAgent, toolContext } from "holdfast-a2a/langgraph";
import { createAgent, humanInTheLoopMiddleware, tool } from "langchain";
import { z } from "zod";
import { chooseModel } from "./model.ts";

const lookUpOrder = tool(({ order }) => ({ order, item: "A made-up kettle", euros: 49 }), {
  name: "lookUpOrder",
  description: "Gives what an order cost",
  schema: z.object({ order: z.string() }),
});

const refund = tool(
  ({ order, euros }) => {
    // A payment service would get this key, and so refund once however often the step runs.
    const { key } = toolContext();
    return `Refunded ${euros} EUR for order ${order}, under the reference ${key}.`;
  },
  {
    name: "refund",
    description: "Refunds an order",
    schema: z.object({ order: z.string(), euros: z.number().positive() }),
  },
);

export function assistant(model: BaseChatModel) {
  // It has no checkpointer. The task's store keeps its state.
  const graph = createAgent({
    model,
    systemPrompt: "You help customers with their orders. Answer briefly.",
    tools: [lookUpOrder, refund],
    middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true } })],
  });
  return defineAgent({
    name: "langgraph",
    description: "Refunds orders once you approve, with a LangGraph graph",
    durable: true,
    conversational: true,
    run: (task) => runAgent(task, graph, { recursionLimit: 100 }),
  });
}

export default assistant(chooseModel());
