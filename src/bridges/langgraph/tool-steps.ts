/** A ToolNode as a step for each call. The node itself still runs each, with its own middleware and handling of errors. */
import { ToolMessage } from "@langchain/core/messages";
import type { ToolCall as GraphCall } from "@langchain/core/messages/tool";
import { Command, Send } from "@langchain/langgraph";
import { isObject } from "../../protocol/index.ts";
import { stepOptionsFor, type ToolCall, type ToolContext, type ToolHandling } from "../agent-loop/index.ts";
import { commandsIn, reviveCommands, updatesOf } from "./commands.ts";
import { fieldOf } from "./difference.ts";
import { messagesIn, noResult, openCalls } from "./messages.ts";
import { ModelCalls } from "./model-calls.ts";
import { type NodeWork, runToEnd, type Visit } from "./node-steps.ts";
import type { NodeResult } from "./records.ts";
import { retriesFor } from "./retries.ts";

/** The key under which LangGraph's and LangChain's agents `Send` one call to a ToolNode. */
const ONE_CALL = "lg_tool_call";

/** A call has ended without a result, and its message is for the model. */
class NoResult extends Error {}

/** The two packages each have a class of that name. A subclass may not take one call alone, and would then run them all each time. */
export function isToolNode(runnable: object): boolean {
  const superclass = Object.getPrototypeOf(Object.getPrototypeOf(runnable));
  return "tools" in runnable && "runTool" in runnable && !("runTool" in Object(superclass));
}

/** Gives nothing for an input that the node would not understand, which is then left to say so. */
export function callsFor(input: unknown): GraphCall[] {
  // Only a tool call is sent under that key.
  const one = fieldOf(input, ONE_CALL) as GraphCall | undefined;
  return one ? [one] : openCalls(messagesIn(input));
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
      const error = toolMessageIn(commands)?.status === "error" ? watcher.tools.error : undefined;
      // The model hears only of the last attempt's error.
      if (error && context.attempt <= retries && (!retryIf || (await retryIf(error)))) throw error;
    });
  }

  const declined = needsApproval ? await run.approve(call) : undefined;
  if (declined !== undefined) return tellModel(declined);
  const alone = { ...visit, input: { ...Object(visit.input), [ONE_CALL]: given } };
  try {
    return await runToEnd(alone, call, async (work) => {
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

function toolMessageIn(commands: readonly Command[]): ToolMessage | undefined {
  const written = commands.flatMap(updatesOf).flatMap(([, value]) => value);
  return written.findLast((each): each is ToolMessage => ToolMessage.isInstance(each));
}
