import { AIMessage, ToolMessage } from "@langchain/core/messages";
import type { Content, DurableTaskHandle, Json, StepOptions } from "../../index.ts";
import { isObject } from "../../protocol/index.ts";
import { asJson } from "../agent-loop/index.ts";
import { type Channels, openChannels, readChannels, saveChannels, type Values } from "./channels.ts";
import { differenceOf } from "./difference.ts";
import { durableCopy, type Graph, graphsIn, isGraph, layoutOf } from "./durable-graph.ts";
import { GraphRun, recordUpdate } from "./graph-run.ts";
import { outsideGraphs } from "./isolated-node.ts";
import { LastingState } from "./lasting-state.ts";
import { isGarbled, messagesIn } from "./messages.ts";
import { mayCensor } from "./model-calls.ts";
import { type RunAgentOptions, readOptions } from "./options.ts";
import { OUTERMOST } from "./places.ts";
import { MARK, type Start } from "./records.ts";
import { Thread, takesMessages, withCallsPaired } from "./thread.ts";
import { isToolNode } from "./tool-steps.ts";
import { copyOf } from "./values.ts";

/** Enough for a store to be away for some minutes. What cannot be recorded will not get better. */
const USES_MEMORY: StepOptions = { retries: 8, retryIf: (error) => !(error instanceof TypeError) };

/** A compiled StateGraph, or an agent of `createReactAgent` or `createAgent`. */
export interface RunnableGraph<State> {
  invoke(input: never, config?: never): Promise<State>;
}

/**
 * Runs a graph on the task's message, and gives its answer. Each node and each tool call is a step, an `interrupt` is a
 * question, and the state carries on to the conversation's next task.
 * @example run: (task) => runAgent(task, createAgent({ model, tools }))
 */
export function runAgent<State, Output extends Content | undefined = { data: Json }>(
  task: DurableTaskHandle<unknown>,
  graph: RunnableGraph<State>,
  options?: RunAgentOptions<State, Output>,
): Promise<Output | string>;
export async function runAgent(
  task: DurableTaskHandle<unknown>,
  agent: unknown,
  options: RunAgentOptions = {},
): Promise<Content | undefined> {
  const graph = isObject(agent) && "graph" in agent ? agent.graph : agent;
  if (!isGraph(graph))
    throw new TypeError(
      "The second argument of runAgent is a compiled StateGraph, or an agent of createAgent, made with LangGraph's ES module",
    );
  const tools = graph === agent ? undefined : graph.nodes.tools?.bound;
  if (tools && !isToolNode("tools", tools))
    throw new TypeError("runAgent cannot make steps of the tool calls in this version of LangChain's createAgent");
  const { shared, own, config } = readOptions(options);
  const nodes = graphsIn(graph).flatMap(({ nodes }) => Object.keys(nodes));
  // What has streamed cannot be redacted.
  if (nodes.some(mayCensor)) own.streamFrom ??= [];
  const run = new GraphRun(task, layoutOf(graph), shared, own);
  checkFit(run, graph.builder.channels, nodes);
  const { loop, scope, userMessages } = run;
  const specs = graph.builder.channels;

  const turns = loop.isSubAgent ? [] : await loop.earlierTurns();
  const thread = new Thread(specs, turns, userMessages);
  const lasting = loop.isSubAgent ? undefined : new LastingState(run, specs, turns);
  const given = { ...(specs.messages && { messages: [userMessages.add(task.id, task.message)] }), ...own.input };

  async function begin(): Promise<unknown> {
    // Unlike a contextId, a task's id cannot be picked by another caller.
    const threadId = thread.id ?? turns[0]?.taskId ?? task.id;
    const start: Start = { threadId, turns: turns.length, values: [], ...(await lasting?.start(thread.state)) };
    return { ...recordUpdate(given, scope), start };
  }
  const begun = await task.step("input", begin, USES_MEMORY);
  const { start }: { start: Start } = Object(begun);
  let input = run.updateIn(begun);
  thread.startAt(start);
  const ended = turns.length < start.turns ? await lasting?.recover(thread) : undefined;
  // A reducer may change its value in place.
  let { values, subgraphs } = copyOf(thread.state);
  run.subgraphs = subgraphs;
  const before = new Set(messagesIn(values).map((message) => message.id ?? message));
  const configurable = { thread_id: start.threadId, ...config.configurable };

  async function end(): Promise<unknown> {
    const state = { values, subgraphs: run.subgraphs };
    const correction = differenceOf(thread.state, state, "state");
    // If a task was deleted during this turn, the start's copy stays, and the next turn goes on from that.
    if (turns.length === start.turns) await lasting?.end(state);
    return { ...MARK, correction };
  }

  for (;;) {
    const channels = openChannels(specs, values);
    const copy = durableCopy(run, graph, channels, { place: OUTERMOST, scope });
    await outsideGraphs(() => copy.invoke(input, { ...config, configurable }));
    values = withCallsPaired(saveChannels(channels));
    const state = readChannels(channels);
    const messages = takesMessages(specs) ? await run.leftOver(state) : undefined;
    if (messages) {
      input = { messages };
      run.stoppedAt = undefined;
      continue;
    }
    if (!loop.isSubAgent) {
      thread.apply(run.recorded);
      await task.step("state", end, USES_MEMORY);
    }
    if (run.stoppedAt !== undefined) return `Stopped, since ${run.stoppedAt} was not approved.`;
    const last = ended ? readChannels(openChannels(specs, { ...values, ...ended })) : state;
    return own.output ? own.output(last) : answerIn(last, before, graph, run);
  }
}

function checkFit(
  { options: { input, output, streamFrom = [] }, loop }: GraphRun,
  channels: Channels,
  nodes: readonly string[],
): void {
  if (!channels.messages && !(input && output))
    throw new TypeError("runAgent needs the options input and output for a graph with no messages in its state");
  if (loop.isSubAgent && !input) throw new TypeError("Inside a tool or a node, runAgent needs the option input");
  const unknownKey = Object.keys(input ?? {}).find((key) => !Object.hasOwn(channels, key));
  if (unknownKey)
    throw new TypeError(`The option input of runAgent has ${unknownKey}, which is not in the graph's state`);
  const unknownNode = streamFrom.find((name) => !nodes.includes(name));
  if (unknownNode)
    throw new TypeError(`The option streamFrom of runAgent has ${unknownNode}, which is not a node of the graph`);
}

/** @param before The messages of earlier turns, by their id if they have one. */
function answerIn(state: Values, before: ReadonlySet<unknown>, graph: Graph, { recorded }: GraphRun): Content {
  const isStructured = recorded.some(({ update }) => update?.some(([key]) => key === "structuredResponse"));
  if (isStructured && state.structuredResponse !== undefined) return { data: asJson(state.structuredResponse) };
  const messages = messagesIn(state).filter((message) => !before.has(message.id ?? message));
  const last = messages.at(-1);
  if (isGarbled(last)) throw new Error("The graph has ended at a tool call whose arguments are not JSON");
  if (ToolMessage.isInstance(last) && returnsDirectly(graph, last.name)) return last.text;
  const text = messages.findLast((message) => AIMessage.isInstance(message))?.text;
  if (text) return text;
  throw new Error(
    "The graph has ended without an answer. If the answer is elsewhere in its state, give runAgent an output.",
  );
}

function returnsDirectly(graph: Graph, name: string | undefined): boolean {
  const nodes = graphsIn(graph).flatMap(({ nodes }) => Object.values(nodes));
  const tools: unknown[] = nodes.flatMap(({ bound }) => ("tools" in bound ? bound.tools : []));
  return tools.some((tool) => isObject(tool) && tool.name === name && tool.returnDirect === true);
}
