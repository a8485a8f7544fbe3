import type { OutputInterface, streamText, ToolSet } from "ai";
import * as sdk from "ai";
import { isObject } from "../../protocol/index.ts";
import { type LoopOptions, splitOptions } from "../agent-loop/index.ts";

/** The two versions differ in what outlasts a step, and in which fields of a result cover all steps. */
export const IS_VERSION_7: boolean = "isStepCount" in sdk;

/** The SDK ignores an option that it does not know. If that was meant to guard a tool, the tool would run unguarded. */
const APPROVAL_OPTIONS = ["approval", "experimental_toolApprovalSecret", ...(IS_VERSION_7 ? ["toolApproval"] : [])];

/** The options of `streamText` that have no durable meaning, and what to do instead. */
const REFUSED = {
  abortSignal: "Cancel the task, or give the agent a deadline.",
  experimental_output: "Use output.",
  experimental_steering: "Define the agent with conversational: true, and send it a message.",
  experimental_toolCallers: "A tool that another tool calls would not be a step.",
  streamRetries: "Use maxRetries, which also covers a stream that has begun.",
};

type StreamTextOptions<TOOLS extends ToolSet> = Parameters<typeof streamText<TOOLS>>[0];

/** Those of `streamText`, and Holdfast's own. `prompt` or `messages` takes the place of the conversation. */
export type RunAgentOptions<TOOLS extends ToolSet = ToolSet, OUTPUT extends OutputInterface = OutputInterface> = Omit<
  StreamTextOptions<TOOLS>,
  keyof typeof REFUSED | "output"
> &
  LoopOptions & { output?: OUTPUT };

/** The shape of an event depends on the SDK's version. */
export type Callback = (event: object) => unknown;

/** The options as this folder reads them. It compiles against version 6, so it names those of version 7 itself. */
export type Settings = Omit<RunAgentOptions, keyof LoopOptions | keyof Callbacks> &
  Callbacks & {
    instructions?: unknown;
    runtimeContext?: unknown;
    toolsContext?: Record<string, unknown>;
    toolCallConcurrency?: number;
    experimental_sandbox?: unknown;
  };

/** Each callback that the loop takes care of, by the names that the two versions have for it. */
const CALLBACKS = {
  onStart: ["onStart", "experimental_onStart"],
  onStepStart: ["onStepStart", "experimental_onStepStart"],
  onToolStart: ["onToolExecutionStart", "experimental_onToolCallStart"],
  onToolEnd: ["onToolExecutionEnd", "experimental_onToolCallFinish"],
  onStepFinish: ["onStepEnd", "onStepFinish"],
  onFinish: ["onEnd", "onFinish"],
};

type Callbacks = Partial<Record<keyof typeof CALLBACKS, Callback>>;

export function readOptions(options: unknown): { shared: LoopOptions; settings: Settings } {
  if (!isObject(options) || !options.model) throw new TypeError("runAgent needs a model in its options");
  for (const [name, advice] of Object.entries(REFUSED)) {
    if (options[name] !== undefined) throw new TypeError(`${name} is not an option of runAgent. ${advice}`);
  }
  const stray = Object.keys(options).find((name) => /ap+rov/i.test(name) && !APPROVAL_OPTIONS.includes(name));
  if (stray) throw new TypeError(`${stray} is not an option of runAgent. Use approval, and needsApproval on the tool.`);
  const renamed = { ...options };
  for (const [name, aliases] of Object.entries(CALLBACKS)) {
    for (const alias of aliases) delete renamed[alias];
    renamed[name] = aliases.map((alias) => options[alias]).find(Boolean);
  }
  // The SDK checks the rest at the first call of the model.
  const [shared, settings] = splitOptions(renamed as object as Settings & LoopOptions);
  const { toolCallConcurrency = Infinity, prompt, messages } = settings;
  if (!(toolCallConcurrency >= 1)) throw new TypeError("toolCallConcurrency must be 1 or more");
  if (prompt !== undefined && messages !== undefined) throw new TypeError("Give runAgent prompt or messages, not both");
  return { shared: { ...shared, steps: stepOptions(shared, settings) }, settings };
}

/** The SDK's retries, and its timeouts for tools, become those of steps. */
function stepOptions({ steps = {} }: LoopOptions, { tools = {}, maxRetries, timeout }: Settings): LoopOptions["steps"] {
  const names = ["model", "summary", ...Object.keys(tools)];
  const unknown = Object.keys(steps).find((name) => !names.includes(name));
  if (unknown) throw new TypeError(`steps has ${unknown}, which is neither model, summary nor one of the tools`);
  const { toolMs, tools: byTool } = Object(timeout);
  const timeouts = Object.keys(tools).map((name) => [
    name,
    { timeout: byTool?.[`${name}Ms`] ?? toolMs, ...steps[name] },
  ]);
  return { ...steps, ...Object.fromEntries(timeouts), model: { retries: maxRetries, ...steps.model } };
}
