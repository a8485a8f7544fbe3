/** What `runAgent` does alike in every framework. It imports none of them. */

export { AgentLoop } from "./agent-loop.ts";
export { questionAbout } from "./approval.ts";
export type { Input } from "./content.ts";
export type { Entry, ModelEntry } from "./conversation.ts";
export { type ModelContext, modelPolicy } from "./model-step.ts";
export { type ApprovalOptions, type LoopOptions, splitOptions, type ToolCall } from "./options.ts";
export type { ToolOutcome } from "./records.ts";
export { asJson, type ToolContext, toolContext } from "./tool-step.ts";
export { ModelUnavailableError } from "./transient.ts";
