/** `holdfast-a2a/ai-sdk`: a durable agent made of a model and tools of the Vercel AI SDK. */

export {
  type ApprovalOptions,
  type LoopOptions,
  type ToolCall,
  type ToolContext,
  toolContext,
} from "../agent-loop/index.ts";
export type { RunAgentOptions } from "./options.ts";
export { runAgent } from "./run-agent.ts";
