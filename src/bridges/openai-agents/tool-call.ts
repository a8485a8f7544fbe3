/**
 * One call of a function tool, inside its step. The SDK has no public way to run a tool with its parsing, guardrails, timeout and
 * error handling. So a runner of its own gets an agent with only that tool, and a model that makes only that call.
 */
import {
  type FunctionCallItem,
  type FunctionToolResult,
  type RunConfig,
  RunContext,
  Runner,
  ToolCallError,
  ToolInputGuardrailTripwireTriggered,
  ToolOutputGuardrailTripwireTriggered,
  Usage,
} from "@openai/agents";
import { isObject } from "../../protocol/index.ts";
import type { ToolRecord } from "./records.ts";
import { type AnyAgent, type AnyFunctionTool, PLAIN_TOOL, scripted, variantOf } from "./sdk.ts";
import type { Settings } from "./steps.ts";

/** How the SDK begins the text that it makes of a tool's exception, unless the tool has an `errorFunction`. */
export const TOOL_ERROR = "An error occurred while running the tool. Please try again.";

export interface Invocation {
  readonly agent: AnyAgent;
  readonly tool: AnyFunctionTool;
  readonly call: FunctionCallItem;
  readonly context: ToolRunContext;
}

/** The run context as one call sees it. An agent that is used as a tool finds its parent's settings here. */
export class ToolRunContext extends RunContext {
  readonly settings: Settings;
  /** Is told when an agent inside the tool turns out to have tools of its own. */
  onInnerCall: (() => void) | undefined;
  readonly #call: FunctionCallItem;
  readonly #failure = new AbortController();

  constructor({ context, usage }: RunContext, settings: Settings, call: FunctionCallItem) {
    super(context);
    this.usage = usage;
    this.settings = settings;
    this.#call = call;
  }

  get failure(): AbortSignal {
    return this.#failure.signal;
  }

  /** Ends the call with an error that the SDK cannot turn into text for the model. */
  fail(error: Error): void {
    this.#failure.abort(error);
  }

  override isToolApproved(approval: { toolName: string; callId: string }): boolean | undefined {
    if (approval.callId !== this.#call.callId || !approval.toolName.includes(this.#call.name)) this.onInnerCall?.();
    return super.isToolApproved(approval);
  }
}

async function runCall(
  { agent, tool, call, context }: Invocation,
  config: Partial<RunConfig> = {},
  signal?: AbortSignal,
): Promise<FunctionToolResult | undefined> {
  let result: FunctionToolResult | undefined;
  const response = { usage: new Usage(), output: [call] };
  const alone = scripted(agent, response, {
    getAllTools: async () => [variantOf(tool, { deferLoading: false })],
    emit: (event, ...args) => event.startsWith("agent_tool_") && agent.emit(event, ...args),
    toolUseBehavior(_context, results) {
      [result] = results;
      return { isFinalOutput: true, isInterrupted: undefined, finalOutput: "" };
    },
  });
  try {
    await new Runner({ ...config, tracingDisabled: true }).run(alone, [], { context, signal, maxTurns: 1 });
  } catch (error) {
    throw error instanceof ToolCallError ? (error.error ?? error) : error;
  }
  return result;
}

/** Asks the tool's `needsApproval`, with the arguments as the SDK gives them. If they are too wrong for that, a person decides. */
export async function needsApproval(invocation: Invocation): Promise<boolean> {
  const { tool } = invocation;
  let isNeeded = true;
  const onlyAsks = variantOf(tool, {
    inputGuardrails: [],
    outputGuardrails: [],
    async needsApproval(...args) {
      isNeeded = Boolean(await tool.needsApproval(...args));
      return true;
    },
  });
  await runCall({ ...invocation, agent: variantOf(invocation.agent, { emit: () => false }), tool: onlyAsks });
  return isNeeded;
}

/** Runs a call that needs no more approval. @param config What an agent inside the tool inherits. */
export async function callTool(
  invocation: Invocation,
  config: Partial<RunConfig>,
  signal: AbortSignal,
): Promise<ToolRecord> {
  const { tool, context } = invocation;
  const isAgent = "on" in tool;
  if (isAgent) context.onInnerCall = () => context.fail(innerToolsRefused(tool.name));
  let result: FunctionToolResult | undefined;
  try {
    const call = { ...invocation, tool: variantOf(tool, { needsApproval: PLAIN_TOOL.needsApproval }) };
    result = await runCall(call, config, AbortSignal.any([signal, context.failure]));
    context.failure.throwIfAborted();
  } catch (error) {
    context.failure.throwIfAborted();
    if (error instanceof ToolInputGuardrailTripwireTriggered || error instanceof ToolOutputGuardrailTripwireTriggered)
      return { output: error.message, hasTripped: true };
    throw error;
  }
  if (result?.type !== "function_output" || result.runItem.rawItem.type !== "function_call_result")
    throw isAgent ? innerToolsRefused(tool.name) : new Error(`The tool ${tool.name} gave no result`);
  // An agent with a model object and a run context of its own is seen only now.
  if (result.agentRunResult?.newItems.some(({ type }) => type === "tool_call_output_item"))
    throw innerToolsRefused(tool.name);
  // As the step's error it can be retried, and an operator sees it.
  if (typeof result.output === "string" && result.output.startsWith(TOOL_ERROR)) {
    // The error of an agent with a model object may be its provider's, which the outer model must not repeat.
    throw isAgent ? new Error(TOOL_ERROR, { cause: new Error(result.output) }) : new Error(result.output);
  }
  const { output } = result.runItem.rawItem;
  if (!isObject(output) || output.type !== "text") return { output };
  const isJson = typeof result.output === "object" || tool.outputSchema !== undefined;
  return { output: output.text, isJson: isJson || undefined };
}

function innerToolsRefused(name: string): TypeError {
  return new TypeError(
    `The agent behind the tool ${name} has tools of its own, which a crash would run again. In place of agent.asTool(options), use agentAsTool(agent, options) from holdfast-a2a/openai-agents.`,
  );
}

/** A value for which the SDK gives the model the recorded output. */
export function recordedValue({ output, isJson }: ToolRecord): unknown {
  if (typeof output === "string") return isJson ? jsonOrText(output) : output;
  return Array.isArray(output) ? output.map(toolOutput) : output;
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function toolOutput(part: Extract<ToolRecord["output"], unknown[]>[number]): object {
  if (part.type === "input_text") return { ...part, type: "text" };
  if (part.type === "input_image") return { ...part, type: "image" };
  const { file, filename } = part;
  // The SDK keeps a file's name only if it is beside the file's URL, id or bytes.
  const [, mediaType, data] = (typeof file === "string" && filename && /^data:(.+?);base64,(.*)$/s.exec(file)) || [];
  const named = isObject(file) ? { ...file, filename } : data ? { data, mediaType, filename } : file;
  return { ...part, type: "file", file: named };
}
