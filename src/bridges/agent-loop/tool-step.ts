import { AsyncLocalStorage } from "node:async_hooks";
import {
  type Caller,
  type DurableTaskHandle,
  type Json,
  type StepContext,
  type StepOptions,
  TimeoutError,
} from "../../index.ts";
import { isObject, toBase64 } from "../../protocol/index.ts";
import { type LoopOptions, stepOptionsFor, type ToolCall } from "./options.ts";
import { type CallRecord, TOOL_ERROR_STEP, type ToolOutcome } from "./records.ts";

/** The step that a tool runs as, and its task. */
export interface ToolContext<C = Caller | undefined> extends StepContext {
  readonly task: DurableTaskHandle<C>;
}

export type ToolWork<Result> = (context: ToolContext<unknown>) => Promise<Result>;

/** For a framework that handles a tool's errors itself. */
export interface ToolHandling<Result> {
  /** What progress says of a result. A call that has only paused is not shown as ended. */
  readonly stateOf?: (result: Result) => "done" | "failed" | "paused";
  /** Whether an error is thrown on, and not told to the model. */
  readonly isFatal?: (error: unknown) => boolean;
  /** What the option `steps` does not say. */
  readonly defaults?: StepOptions;
}

const running = new AsyncLocalStorage<ToolContext<unknown>>();

/**
 * Inside a tool that `runAgent` runs: its task, and the `key`, `attempt` and `signal` of its step.
 * @example execute: ({ amount }) => bank.pay(amount, { idempotencyKey: toolContext().key })
 */
export function toolContext<C = Caller | undefined>(): ToolContext<C> {
  const context = running.getStore();
  if (!context) throw new Error("toolContext() works only inside a tool that runAgent runs");
  // The agent's `auth` decides the caller's type, and a tool at module level cannot see it.
  return context as ToolContext<C>;
}

/** Runs `work` with this as its `toolContext()`. */
export function withToolContext<T>(context: ToolContext<unknown>, work: () => T): T {
  return running.run(context, work);
}

/** Whether the code that asks runs inside one of this handle's tools. A replay may inherit a tool's async context, but has a new handle. */
export function isInsideTool(task: DurableTaskHandle<unknown>): boolean {
  return running.getStore()?.task === task;
}

/** Runs a tool as a step with its name. Its error becomes an outcome, since the model has to hear of it. */
export async function toolStep<Result>(
  task: DurableTaskHandle<unknown>,
  options: LoopOptions,
  call: ToolCall,
  work: ToolWork<Result>,
  shown: (result: Result) => unknown,
  { stateOf = () => "done", isFatal, defaults }: ToolHandling<Result>,
): Promise<ToolOutcome<Result>> {
  const { id: toolCallId, name } = call;
  const { show = {} } = options;
  const given = { ...defaults, ...stepOptionsFor(options, name) };

  async function attempt(step: StepContext): Promise<unknown> {
    const context = { ...step, task };
    const result = await withToolContext(context, () => work(context));
    return { toolCallId, outcome: { status: "done", result } } satisfies CallRecord<Result>;
  }

  function recordFailure(error: unknown): Promise<unknown> {
    if (isFatal?.(error)) throw error;
    const text = isObject(error) && error.message ? String(error.message) : "The tool failed.";
    const timedOut = error instanceof TimeoutError || undefined;
    const record: CallRecord<Result> = { toolCallId, outcome: { status: "failed", text, timedOut } };
    return task.step(TOOL_ERROR_STEP, () => record);
  }

  function report(text: string, state: string, data: object | undefined): void {
    const said = { text, metadata: { toolCall: { id: toolCallId, name, state } } };
    // Awaiting this would start the steps of parallel calls in an order that depends on the store.
    void task.progress(data ? [said, { data: asJson(data) }] : said);
  }

  report(`Calling ${name}`, "running", show.arguments ? { input: call.input } : undefined);
  const recorded = await task.step(name, attempt, { ...given, nested: !given.limit }).catch(recordFailure);
  // A result is JSON, so the journal gives it back as it was.
  const { outcome, toolCallId: recordedId } = recorded as Required<CallRecord<Result>>;
  if (recordedId !== toolCallId) throw new Error(`The recorded result of ${name} belongs to another call of it`);
  const isDone = outcome.status === "done";
  const state = isDone ? stateOf(outcome.result) : outcome.status;
  if (state === "paused") return outcome;
  const result = show.results ? { result: isDone ? shown(outcome.result) : outcome.text } : undefined;
  report(state === "done" ? `Called ${name}` : `${name} failed`, state, result);
  return outcome;
}

/** What a model is told of a value. It is more lenient than a step, since a tool's effect has happened by now. */
export function asJson(value: unknown): Json {
  function replacer(this: Record<string, unknown>, key: string, written: unknown): unknown {
    const given = this[key];
    if (given instanceof Uint8Array) return toBase64(given);
    if (written instanceof Map) return Object.fromEntries(written);
    if (written instanceof Set) return [...written];
    return typeof written === "bigint" ? String(written) : written;
  }
  try {
    return JSON.parse(JSON.stringify(value, replacer) ?? "null");
  } catch (error) {
    return `The tool has run, but its result cannot be written as JSON: ${error}`;
  }
}
