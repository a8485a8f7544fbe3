/** What the journal has of a model call and of a tool call. Later turns read these too. */
import type {
  AssistantModelMessage,
  FinishReason,
  LanguageModelUsage,
  ProviderMetadata,
  StepResult,
  ToolModelMessage,
  ToolResultPart,
  ToolSet,
} from "ai";
import type { Json } from "../../index.ts";
import { isObject } from "../../protocol/index.ts";
import type { AgentLoop, Entry, ModelEntry } from "../agent-loop/index.ts";
import type { Settings } from "./options.ts";

/** A call that the loop has to settle. Its name and input are in the response's messages. */
export interface OpenCall {
  readonly id: string;
  readonly needsApproval?: true;
  /** Set if the provider runs the tool itself, once it has this approval. */
  readonly approvalId?: string;
  /** The schema made something of the input that JSON cannot hold, such as a Date. So the model's own is recorded. */
  readonly isUnparsed?: true;
}

/** What `prepareStep` has changed for all later calls. */
export type Carried = Pick<Settings, "experimental_context" | "runtimeContext" | "toolsContext" | "instructions">;

export interface ModelResponse {
  /** As they go back to the model, with the provider's metadata and signatures. */
  readonly messages: (AssistantModelMessage | ToolModelMessage)[];
  readonly open: OpenCall[];
  /** Whether the model has more to do. Otherwise this is its answer. */
  readonly goesOn: boolean;
  readonly carried?: Carried;
  /** Whether a step for `onStepFinish` follows. A deploy may add or remove that callback. */
  readonly isReported?: true;
  readonly model: StepResult<ToolSet>["model"];
  readonly id: string;
  readonly timestamp: string;
  readonly finishReason: FinishReason;
  readonly rawFinishReason?: string;
  readonly usage: LanguageModelUsage;
  readonly sources?: StepResult<ToolSet>["sources"];
  readonly providerMetadata?: ProviderMetadata;
}

export interface ToolResult {
  readonly forModel: ToolResultPart["output"];
  /** What the tool returned, if `toModelOutput` made something else of it and a callback may ask for it. */
  readonly output?: Json;
}

export type Loop = AgentLoop<ModelResponse, ToolResult>;
export type LoopEntry = Entry<ModelResponse, ToolResult>;
export type Round = ModelEntry<ModelResponse, ToolResult>;

/** Whether the journal would give this back as it is. */
export function isJson(value: unknown): boolean {
  if (Array.isArray(value)) return value.every(isJson);
  if (!isObject(value)) return value == null || Number.isFinite(value) || ["string", "boolean"].includes(typeof value);
  return [Object.prototype, null].includes(Object.getPrototypeOf(value)) && Object.values(value).every(isJson);
}
