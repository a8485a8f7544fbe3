/** `holdfast-a2a/langgraph`: a LangGraph graph as a durable agent. */

export {
  type ApprovalOptions,
  type LoopOptions,
  type ToolCall,
  type ToolContext,
  toolContext,
} from "../agent-loop/index.ts";
export type { RunAgentOptions } from "./options.ts";
export { type RunnableGraph, runAgent } from "./run-agent.ts";
export { runStep } from "./run-step.ts";
