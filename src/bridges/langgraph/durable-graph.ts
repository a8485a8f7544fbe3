/** A copy of a graph for one run, in which nodes and routers are steps. The graph itself is only read. */
import { type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { Runnable } from "@langchain/core/runnables";
import { Command, CompiledStateGraph, type LangGraphRunnableConfig, START } from "@langchain/langgraph";
import { type Channels, lend, messageHandlingOf, openChannels, readChannels, saveChannels } from "./channels.ts";
import type { Scope } from "./commands.ts";
import type { GraphRun, Layout } from "./graph-run.ts";
import { messagesIn, openCalls } from "./messages.ts";
import { askToGoOn, callFor, nodeStep, routerStep, type Visit } from "./node-steps.ts";
import { type Place, placeIn } from "./places.ts";
import { takesMessages } from "./thread.ts";
import { callsFor, isToolNode, toolSteps } from "./tool-steps.ts";
import { isRecord, mapValues } from "./values.ts";

export type Graph = CompiledStateGraph<unknown, unknown, string>;

/** Where a graph runs within the outermost one. */
interface Position {
  readonly place: Place;
  readonly scope: Scope;
}

/** The state of a MessageGraph is one array, and has no keys to record. */
export function isGraph(value: unknown): value is Graph {
  return value instanceof CompiledStateGraph && Array.isArray(value.streamChannels);
}

/** The graph and the subgraphs that are its nodes, at any depth. */
export function graphsIn(graph: Graph): Graph[] {
  return [graph, ...Object.values(graph.nodes).flatMap(({ bound }) => (isGraph(bound) ? graphsIn(bound) : []))];
}

function pathsIn(graph: Graph): string[] {
  return Object.entries(graph.nodes).flatMap(([name, { bound }]) =>
    ["", ...(isGraph(bound) ? pathsIn(bound) : [])].map((inside) => `/${name}${inside}`),
  );
}

export function layoutOf(graph: Graph): Layout {
  const keys = new Set(Object.keys(graph.builder.channels));
  const channels = graphsIn(graph).flatMap(({ builder }) => Object.entries(builder.channels));
  const messageKeys = channels.filter(([, spec]) => messageHandlingOf(spec) === "identifies").map(([key]) => key);
  const scope = { keys, shared: keys, sharedByParent: new Set<string>(), messageKeys: new Set(messageKeys) };
  return { scope, paths: new Set(pathsIn(graph)) };
}

/** Unlike a RunnableLambda, it adds nothing to a trace and takes nothing from the recursion limit. */
class Through<Output> extends Runnable<unknown, Output> {
  readonly lc_namespace = ["holdfast"];
  readonly #run: (input: unknown, config: LangGraphRunnableConfig) => Promise<Output>;

  constructor(run: (input: unknown, config: LangGraphRunnableConfig) => Promise<Output>) {
    super();
    this.#run = run;
  }

  invoke(input: unknown, config: LangGraphRunnableConfig = {}): Promise<Output> {
    return this.#run(input, config);
  }
}

function withFields<T extends object>(original: T, fields: Partial<T>): T {
  return Object.assign(Object.create(Object.getPrototypeOf(original)), original, fields);
}

/** The copy keeps its state in `channels`, and has no checkpointer: a replay builds that state again from the steps' results. */
export function durableCopy(run: GraphRun, graph: Graph, channels: Channels, position: Position): Graph {
  const { builder, store, name, interruptBefore = [], interruptAfter = [] } = graph;
  const { scope } = position;
  const branches = mapValues(builder.branches, (fromNode, from) =>
    mapValues(fromNode, (branch) =>
      withFields(branch, {
        path: new Through((input, config) =>
          routerStep(branch.path, { run, scope, place: placeIn(position.place, from, config), input, config }),
        ),
      }),
    ),
  );
  const copy: Graph = withFields(builder, { channels: lend(channels), branches, nodes: { ...builder.nodes } }).compile({
    checkpointer: false,
    store,
    name,
  });
  copy.config = graph.config;
  /** The superstep that follows a node of `interruptAfter`. */
  let approvedStep: number | undefined;

  for (const [name, node] of Object.entries(copy.nodes)) {
    if (name === START) continue;
    const original = { bound: node.bound, retryPolicy: node.retryPolicy, timeout: node.timeout };
    const isIn = (names: Graph["interruptBefore"]): boolean => names === "*" || !!names?.includes(name);
    const bound = new Through(async (input, config) => {
      const step = config.metadata?.langgraph_step;
      const place = placeIn(position.place, name, config);
      const state = readChannels(channels);
      const visit = { run, name, node: original, scope, place, state, input, config };
      const needsApproval = isIn(interruptBefore) || step === approvedStep;
      const output = await visitNode(visit, needsApproval, takesMessages(builder.channels));
      if (isIn(interruptAfter)) approvedStep = Number(step) + 1;
      return output;
    });
    // A result from a cache would be missing from the journal.
    Object.assign(node, { bound, retryPolicy: undefined, timeout: undefined, cachePolicy: undefined });
  }
  return copy;
}

async function visitNode(visit: Visit, needsApproval: boolean, hasMessages: boolean): Promise<unknown> {
  const { run, name, node } = visit;
  const calls = isToolNode(name, node.bound) ? callsFor(visit) : [];
  if (calls.length > 0) {
    run.followsReader = false;
    return toolSteps(visit, calls, needsApproval);
  }
  if (needsApproval) await askToGoOn(visit, callFor(visit));
  if (isGraph(node.bound)) return runSubgraph(visit, node.bound);
  const isReader = hasMessages && isModelsTurn(visit);
  const { followsReader } = run;
  run.followsReader = isReader;
  return isReader ? stepWithMessages(visit, !followsReader) : nodeStep(visit);
}

/** A node's step, with what the caller has said meanwhile added to its messages. */
async function stepWithMessages(visit: Visit, takesOnRetry: boolean): Promise<Command[]> {
  const { run, input, state } = visit;
  const current = { ...visit };
  const said: BaseMessage[] = [];
  const withSaid = (values: unknown) => ({ ...Object(values), messages: [...Object(values).messages, ...said] });

  async function take(): Promise<void> {
    said.push(...(await run.takeMessages()));
    if (said.length > 0) Object.assign(current, { input: withSaid(input), state: withSaid(state) });
  }

  await take();
  try {
    const commands = await nodeStep(current, takesOnRetry ? take : undefined);
    return said.length > 0 ? [new Command({ update: { messages: said } }), ...commands] : commands;
  } catch (error) {
    run.unread.push(...said);
    throw error;
  }
}

/** Whether the node reads the caller's conversation, at a point where a model would speak next. */
function isModelsTurn({ scope, input, state }: Visit): boolean {
  const messages = messagesIn(state);
  const last: BaseMessage | undefined = messages.at(-1);
  if (!scope.shared.has("messages") || !isRecord(input) || messagesIn(input).at(-1) !== last) return false;
  return (HumanMessage.isInstance(last) || ToolMessage.isInstance(last)) && openCalls(messages).length === 0;
}

/** A subgraph is no step itself. Its nodes are. */
async function runSubgraph({ run, scope: around, place, input, config }: Visit, graph: Graph): Promise<unknown> {
  const { path } = place;
  const specs = graph.builder.channels;
  const shared = [graph.outputChannels]
    .flat()
    .map(String)
    .filter((key) => around.shared.has(key));
  const scope = {
    ...around,
    keys: new Set(Object.keys(specs)),
    shared: new Set(shared),
    sharedByParent: around.shared,
  };
  const keepsState = graph.checkpointer === true;
  const channels = openChannels(specs, keepsState ? run.subgraphs[path] : {});
  try {
    const copy: Runnable = durableCopy(run, graph, channels, { place, scope });
    return await copy.invoke(input, config);
  } finally {
    if (keepsState) run.subgraphs = { ...run.subgraphs, [path]: saveChannels(channels) };
  }
}
