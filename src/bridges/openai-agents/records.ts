/** The results of this bridge's steps. Later turns read them too, so a change here must still read the old form. */
import type { FunctionCallResultItem, protocol } from "@openai/agents";
import type { ContextChange } from "./context-changes.ts";

/** One call of a model. */
export interface ModelRecord {
  readonly output: protocol.OutputModelItem[];
  readonly usage: { inputTokens: number; outputTokens: number; totalTokens: number };
  readonly responseId?: string;
  /** What was streamed, if the response has several messages. */
  readonly text?: string;
  /** Those that were on offer, and that the response calls. */
  readonly tools?: CalledTool[];
  readonly handoffs?: string[];
  readonly changes?: ContextChange[];
}

export interface CalledTool {
  readonly name: string;
  /** Its place among the agent's own tools of that name. One of an MCP server has none. */
  readonly index?: number;
  /** Left out if a function of the user's decides. */
  readonly needsApproval?: boolean;
}

/** One call of a tool, or a handoff. */
export interface ToolRecord {
  /** What the model reads. */
  readonly output: FunctionCallResultItem["output"];
  /** The tool gave an object, of which `output` is the JSON. */
  readonly isJson?: true;
  /** A guardrail of the tool has tripped, and `output` says which. */
  readonly hasTripped?: true;
  readonly changes?: ContextChange[];
}

/** What is recorded of an output guardrail that has tripped has this field too. */
export const BLOCKS_ANSWER = "blocksAnswer";
