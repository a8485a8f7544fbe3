/** What `runAgent` does alike in every framework. It imports none of them. */

export { AgentLoop } from "./agent-loop.ts";
export { askingAbout, questionAbout } from "./approval.ts";
export { type Input, inputsOf, wordsOf } from "./content.ts";
export type { Entry, ModelEntry } from "./conversation.ts";
export { type ModelContext, modelPolicy } from "./model-step.ts";
export {
  type ApprovalOptions,
  approvalFor,
  type LoopOptions,
  splitOptions,
  stepOptionsFor,
  type ToolCall,
} from "./options.ts";
export type { ToolOutcome } from "./records.ts";
export { asJson, type ToolContext, type ToolHandling, toolContext, withToolContext } from "./tool-step.ts";
export { isTransient, ModelUnavailableError } from "./transient.ts";
