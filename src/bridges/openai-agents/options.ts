import type { RunConfig } from "@openai/agents";
import { checkOptions, hintFor, type KnownOptions } from "../../toolkit/index.ts";
import { type LoopOptions, splitOptions } from "../agent-loop/index.ts";

/** What the SDK's trace of a turn is called, and what it holds. */
export interface TracingOptions {
  workflowName?: string;
  metadata?: Record<string, string>;
  /** Whether spans hold what models and tools were given and gave. They do by default. */
  includeSensitiveData?: boolean;
}

type RunnerOptions = Pick<
  RunConfig,
  | "model"
  | "modelProvider"
  | "modelSettings"
  | "inputGuardrails"
  | "outputGuardrails"
  | "handoffInputFilter"
  | "callModelInputFilter"
  | "toolNotFoundBehavior"
  | "reasoningItemIdPolicy"
>;

/** The options of the SDK's `run` and `Runner` that a durable run takes. */
export interface SdkOptions<Context = unknown> extends Partial<RunnerOptions> {
  /** The run context. Make a new one in each call of `run`. What tools change in it is recorded. */
  context?: Context;
  /** How many calls of the model a turn may take: 10 by default, as in the SDK. */
  maxTurns?: number | null;
  /** Sends the SDK's traces to its processors, by default to OpenAI. It is off by default. */
  tracing?: boolean | TracingOptions;
}

/** What `runAgent` takes beside the agent. */
export interface RunAgentOptions<Context = unknown> extends LoopOptions, SdkOptions<Context> {}

const KNOWN = {
  context: true,
  maxTurns: true,
  tracing: true,
  model: true,
  modelProvider: true,
  modelSettings: true,
  inputGuardrails: "list",
  outputGuardrails: "list",
  handoffInputFilter: "function",
  callModelInputFilter: "function",
  toolNotFoundBehavior: true,
  reasoningItemIdPolicy: true,
} satisfies KnownOptions<SdkOptions>;

const TRACING = {
  workflowName: true,
  metadata: true,
  includeSensitiveData: "boolean",
} satisfies KnownOptions<TracingOptions>;

const HINTS = {
  ...hintFor(
    ["session", "conversationId", "previousResponseId"],
    "The conversation is read from the store. One that is kept elsewhere would get each item again from a replay.",
  ),
  ...hintFor(["tracingDisabled", "workflowName", "traceMetadata"], "Tracing is off unless you set the option tracing."),
  stream: "The answer is streamed by default.",
  signal: "The task's own signal stops the run.",
};

export function readOptions(options: RunAgentOptions): [LoopOptions, SdkOptions] {
  const [shared, own] = splitOptions(options);
  checkOptions("runAgent", own, KNOWN, HINTS);
  if (typeof own.tracing !== "boolean") checkOptions("tracing", own.tracing, TRACING);
  checkMaxTurns(own.maxTurns);
  return [shared, own];
}

export function checkMaxTurns(maxTurns: number | null | undefined): void {
  if (maxTurns != null && !(Number.isInteger(maxTurns) && maxTurns > 0))
    throw new TypeError("maxTurns must be a whole number above 0, or null for no limit");
}
