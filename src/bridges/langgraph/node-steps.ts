/** A graph's nodes and routers as steps. */
import type { BaseMessage } from "@langchain/core/messages";
import type { Runnable } from "@langchain/core/runnables";
import {
  type Command,
  GraphBubbleUp,
  type LangGraphRunnableConfig,
  type PregelNode,
  type Send,
} from "@langchain/langgraph";
import type { ModelContext, ToolCall } from "../agent-loop/index.ts";
import type { Values } from "./channels.ts";
import {
  recordCommands,
  recordDestinations,
  reviveDestinations,
  type Scope,
  withMessages,
  writtenBy,
} from "./commands.ts";
import type { GraphRun } from "./graph-run.ts";
import { answerInterrupt } from "./interrupts.ts";
import { interruptsOf, type Pause, type Resumed, runIsolated } from "./isolated-node.ts";
import type { ModelCalls } from "./model-calls.ts";
import { checkPlace, type Place } from "./places.ts";
import { MARK, type NodeResult } from "./records.ts";
import { stepWithModels } from "./retries.ts";
import { within } from "./run-step.ts";

/** What LangGraph's own agents call the node with the model. */
const MODEL_NODES = ["agent", "model_request"];

/** One time that LangGraph runs a node. */
export interface Visit {
  readonly run: GraphRun;
  readonly name: string;
  readonly node: Pick<PregelNode, "bound" | "retryPolicy" | "timeout">;
  readonly scope: Scope;
  readonly place: Place;
  readonly state: Values;
  readonly input: unknown;
  readonly config: LangGraphRunnableConfig;
  /** Undoes a change to a message of `input`, wherever the node returns that message. */
  readonly restore?: (message: BaseMessage) => BaseMessage;
}

/** One attempt at a node. A tool's step gives `onCommands`, which sees what the node has returned. */
export type NodeWork = (
  step: Omit<ModelContext, "reasoning">,
  calls: ModelCalls,
  onCommands?: (commands: Command[]) => Promise<void>,
) => Promise<NodeResult>;

/**
 * Runs a node to its end: a step, and after each interrupt a question and another step. The visit's state and input may change
 * between two attempts.
 */
export async function runToEnd(
  visit: Visit,
  source: ToolCall,
  step: (work: NodeWork, isResumed: boolean) => Promise<NodeResult>,
): Promise<Command[]> {
  const { run, node, scope, place, config } = visit;
  const resumed: Resumed[] = [];
  let firstKey: string | undefined;

  const work: NodeWork = async (context, calls, onCommands) => {
    const key = firstKey ?? context.key;
    const { state } = visit;
    const isTool = onCommands !== undefined;
    const copy = await run.userMessages.filesFor(state);
    const base = copy(state);
    const { bound: runnable, timeout } = node;
    const given = { input: copy(visit.input), state: copy(state), config: calls.watch(config, context.signal) };
    const result = await within({ run, context, calls, config, key, isTool }, () =>
      runIsolated({ ...given, runnable, timeout, base, resumed }),
    );
    // A ToolNode makes a message even of an abort.
    context.signal.throwIfAborted();
    if ("pause" in result) return { pause: result.pause, key, place };
    calls.throwIfQuoted(writtenBy(result.commands));
    await onCommands?.(result.commands);
    const { restore } = visit;
    const commands = restore ? result.commands.map((command) => withMessages(command, restore)) : result.commands;
    const hasModel = calls.hasCalled && !isTool;
    return { ...MARK, commands: recordCommands(commands, base, scope), place, ...(hasModel && { hasModel }) };
  };

  for (;;) {
    const result = await step(work, resumed.length > 0);
    checkPlace(result.place, place, run.paths);
    if (result.hasModel) run.noteModelCall();
    if (!("pause" in result)) return run.revive(result, visit.state);
    firstKey = result.key;
    resumed.push(await answer(result.pause, visit, source));
  }
}

async function answer(pause: Pause, visit: Visit, source: ToolCall): Promise<Resumed> {
  const interrupts = interruptsOf(pause);
  // A graph that the node calls has come to its `interruptBefore` or `interruptAfter`.
  if (interrupts.length === 0) await askToGoOn(visit, source);
  const answers: Values = {};
  let canAskAgain = true;
  for (const interrupt of interrupts) {
    if (interrupt.id === undefined)
      throw new TypeError(`${visit.name} threw a NodeInterrupt, which cannot be answered. Call interrupt().`);
    const { value, isVerbatim } = await answerInterrupt(visit.run, interrupt, source, visit.state);
    answers[interrupt.id] = value;
    canAskAgain &&= isVerbatim;
  }
  return { pause, answers, canAskAgain };
}

/** Ends the graph if the answer is no. No error handler of the graph's catches that. */
export async function askToGoOn({ run }: Visit, source: ToolCall): Promise<void> {
  if ((await run.approve(source)) === undefined) return;
  run.stoppedAt = source.name;
  throw new GraphBubbleUp();
}

/** What stands for a node where a tool call is expected, as in the option `approval`. */
export function callFor({ name, place, config }: Visit): ToolCall {
  return { id: `${name}/${config.metadata?.langgraph_step}${place.sends ?? ""}`, name, input: {} };
}

/** @param beforeRetry Is not called after an interrupt, whose answer was given for the input as it was. */
export function nodeStep(visit: Visit, beforeRetry?: () => unknown): Promise<Command[]> {
  const { run, name, node } = visit;
  const speaks = run.options.streamFrom?.includes(name) ?? true;
  const stepName = MODEL_NODES.includes(name) ? "model" : name;
  return runToEnd(visit, callFor(visit), (work, isResumed) =>
    stepWithModels(run, stepName, speaks, node, work, isResumed ? undefined : beforeRetry),
  );
}

/** A router is a step too, since it may ask a model, or toss a coin. */
export async function routerStep(
  router: Runnable,
  { run, scope, place, input, config }: Pick<Visit, "run" | "scope" | "place" | "input" | "config">,
): Promise<(string | Send)[]> {
  const result = await stepWithModels(run, "route", false, {}, async (step, calls) => {
    const copy = await run.userMessages.filesFor(input);
    const own = calls.watch(config, step.signal);
    const chosen = await within({ run, context: step, calls, config }, () => router.invoke(copy(input), own));
    return { goto: recordDestinations(chosen, copy(input), scope), place };
  });
  checkPlace(result.place, place, run.paths);
  return reviveDestinations(result.goto, input);
}
