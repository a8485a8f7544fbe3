/** `holdfast-a2a/openai-agents`: a durable agent made of an `Agent` of the OpenAI Agents SDK. */

export {
  type ApprovalOptions,
  type LoopOptions,
  type ToolCall,
  type ToolContext,
  toolContext,
} from "../agent-loop/index.ts";
export { type AgentAsToolOptions, agentAsTool } from "./agent-as-tool.ts";
export type { RunAgentOptions, TracingOptions } from "./options.ts";
export { runAgent } from "./run-agent.ts";
