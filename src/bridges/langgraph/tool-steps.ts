/** A ToolNode as a step for each call. The node itself still runs each, with its own middleware and handling of errors. */
import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCall as GraphCall } from "@langchain/core/messages/tool";
import { Command, Send } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { isObject, jsonEqual } from "../../protocol/index.ts";
import { stepOptionsFor, type ToolCall, type ToolContext, type ToolHandling } from "../agent-loop/index.ts";
import { commandsIn, reviveCommands, writtenBy } from "./commands.ts";
import { messagesIn, noResult, openCalls } from "./messages.ts";
import { ModelCalls } from "./model-calls.ts";
import { type NodeWork, runToEnd, type Visit } from "./node-steps.ts";
import type { NodeResult } from "./records.ts";
import { retriesFor } from "./retries.ts";
import { copyOf, isRecord } from "./values.ts";

/** A call has ended without a result, and its message is for the model. */
class NoResult extends Error {}

/** A subclass may do more than run its calls, and is left whole. */
export function isToolNode(name: string, runnable: object): boolean {
  if (runnable instanceof ToolNode) return runnable.constructor === ToolNode;
  // The one in `createAgent` is of a class that LangChain does not export.
  return name === "tools" && "tools" in runnable && Array.isArray(runnable.tools);
}

/** Gives nothing for an input that the node would not understand, which is then left to say so. */
export function callsFor(visit: Visit): GraphCall[] {
  const sent = sentCall(visit);
  return sent ? [sent] : openCalls(messagesIn(visit.input));
}

/** The prebuilt agents `Send` each call by itself, in a field that is not part of the state. */
function sentCall({ input, scope }: Visit): GraphCall | undefined {
  const extra = Object.entries(isRecord(input) ? input : {}).filter(([key]) => !scope.keys.has(key));
  return extra.map(([, value]) => value).find(isCall);
}

function isCall(value: unknown): value is GraphCall {
  return isRecord(value) && typeof value.name === "string" && isObject(value.args);
}

/** A ToolNode runs every open call of the model's last message, so it is given that message with one call. */
function withOneCall(visit: Visit, call: GraphCall): Visit {
  // It would skip a call whose id the provider has used before.
  const isStale = (message: BaseMessage): boolean =>
    ToolMessage.isInstance(message) && message.tool_call_id === call.id;
  const messages = messagesIn(visit.input).filter((message) => !isStale(message));
  const whole = messages.findLast((message) => AIMessage.isInstance(message));
  if (!whole || sentCall(visit)) return visit;
  const one = Object.assign(copyOf(whole), { tool_calls: [call] });
  const isOne = (message: BaseMessage): boolean =>
    AIMessage.isInstance(message) && message.id === one.id && jsonEqual(message.tool_calls, one.tool_calls);
  return {
    ...visit,
    input: { ...Object(visit.input), messages: messages.map((message) => (message === whole ? one : message)) },
    // A tool that hands off returns the messages that it was given.
    restore: (message) => (isOne(message) ? whole : message),
  };
}

export async function toolSteps(visit: Visit, calls: readonly GraphCall[], needApproval: boolean): Promise<Command[]> {
  // Every call gets to record its result, even if another fails the graph.
  const settled = await Promise.allSettled(calls.map((call, index) => toolStep(visit, call, index, needApproval)));
  const commands = settled.flatMap((each) => {
    if (each.status === "rejected") throw each.reason;
    return each.value;
  });
  // Only one command can go to the parent, so a ToolNode joins those that send to it.
  const sends = commands.filter(sendsToParent);
  if (sends.length < 2) return commands;
  const joined = new Command({ graph: Command.PARENT, goto: sends.flatMap(({ goto = [] }) => goto) });
  return [...commands.filter((command) => !sends.includes(command)), joined];
}

function sendsToParent({ graph, goto = [] }: Command): boolean {
  const destinations = [goto].flat();
  return graph === Command.PARENT && destinations.length > 0 && destinations.every((to) => to instanceof Send);
}

async function toolStep(visit: Visit, given: GraphCall, index: number, needsApproval: boolean): Promise<Command[]> {
  const { run, node, scope, state } = visit;
  const call: ToolCall = { id: given.id ?? String(index), name: given.name, input: given.args };

  async function tellModel(why: string): Promise<Command[]> {
    return commandsIn(await run.record("tool-message", { messages: [noResult(given, why)] }, scope));
  }

  function messageOf(result: NodeResult): ToolMessage | undefined {
    return "commands" in result ? toolMessageIn(reviveCommands(result.commands, state)) : undefined;
  }

  const handling: ToolHandling<NodeResult> = {
    stateOf(result) {
      if ("pause" in result) return "paused";
      return messageOf(result)?.status === "error" ? "failed" : "done";
    },
    // The node has let the error through, as it was set up to. Only of the step's timeout does it know nothing.
    isFatal: (error) => !isObject(error) || error.name !== "TimeoutError",
    defaults: node.retryPolicy && retriesFor(node.retryPolicy),
  };

  function attempt(work: NodeWork, context: ToolContext<unknown>): Promise<NodeResult> {
    const { retries = 0, retryIf } = stepOptionsFor(run.shared, call.name);
    const watcher = new ModelCalls(context, false, run.speakers);
    return work(context, watcher, async (commands) => {
      checkAlone(given, commands, visit);
      const error = toolMessageIn(commands)?.status === "error" ? watcher.tools.error : undefined;
      // The model hears only of the last attempt's error.
      if (error && context.attempt <= retries && (!retryIf || (await retryIf(error)))) throw error;
    });
  }

  const declined = needsApproval ? await run.approve(call) : undefined;
  if (declined !== undefined) return tellModel(declined);
  try {
    return await runToEnd(withOneCall(visit, given), call, async (work) => {
      const outcome = await run.loop.tool(
        call,
        (context) => attempt(work, context),
        (result) => messageOf(result)?.content,
        handling,
      );
      if (outcome.status === "done") return outcome.result;
      throw new NoResult(outcome.text);
    });
  } catch (error) {
    if (error instanceof NoResult) return tellModel(error.message);
    throw error;
  }
}

/** If a ToolNode came to pick its calls in another way, each step would run its neighbours' calls too. */
function checkAlone(call: GraphCall, commands: readonly Command[], { name, state }: Visit): void {
  const messages = messagesIn(state);
  const others = new Set(openCalls(messages).flatMap(({ id }) => (id === call.id ? [] : id)));
  const known = new Set(messages.flatMap(({ id }) => id ?? []));
  if (toolMessagesIn(commands).some(({ id = "", tool_call_id: callId }) => others.has(callId) && !known.has(id)))
    throw new Error(
      `${name} was given one call of ${call.name}, and has answered another. Is LangGraph newer than Holdfast?`,
    );
}

function toolMessagesIn(commands: readonly Command[]): ToolMessage[] {
  return writtenBy(commands).filter((each): each is ToolMessage => ToolMessage.isInstance(each));
}

function toolMessageIn(commands: readonly Command[]): ToolMessage | undefined {
  return toolMessagesIn(commands).at(-1);
}
