/**
 * Runs one node as the only node of a graph of its own. So `interrupt` pauses just that node, which LangGraph can resume on any
 * replica from a few small checkpoints: the node's, and those of any graph that it was calling.
 */
import type { Runnable } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import {
  Annotation,
  type CheckpointTuple,
  Command,
  type Interrupt,
  isInterrupted,
  isInvalidResume,
  isParentCommand,
  type LangGraphRunnableConfig,
  MemorySaver,
  START,
  StateGraph,
  type TimeoutPolicy,
} from "@langchain/langgraph";
import type { Json } from "../../index.ts";
import { type Values, View } from "./channels.ts";
import { commandsIn } from "./commands.ts";
import { applyDifference, type Difference, differenceOf } from "./difference.ts";
import { decode, encode, isRecord, mapValues } from "./values.ts";

const NODE = "holdfast-node";

/** A node that waits for answers, as it is recorded. */
export interface Pause {
  readonly interrupts: Json;
  /** Newest first. */
  readonly checkpoints: { namespace: string; values: Difference; rest: Json }[];
}

/** A pause that has been answered, with the answers by the id of their interrupt. */
export interface Resumed {
  readonly pause: Pause;
  readonly answers: Readonly<Record<string, unknown>>;
  /** Whether asking again may give other answers. */
  readonly canAskAgain: boolean;
}

export interface NodeRun {
  readonly runnable: Runnable;
  readonly input: unknown;
  /** The whole state of its graph, which a node may read beside its input. */
  readonly state: Values;
  /** What checkpoints are recorded as differences from. The node cannot change it. */
  readonly base: unknown;
  readonly config: LangGraphRunnableConfig;
  readonly timeout: TimeoutPolicy | undefined;
  /** Its pauses so far, oldest first. */
  readonly resumed: readonly Resumed[];
}

/** Runs `work` as if no graph were running around it. */
export function outsideGraphs<T>(work: () => T): T {
  return AsyncLocalStorageProviderSingleton.runWithConfig({}, work, true);
}

export async function runIsolated(run: NodeRun): Promise<{ commands: Command[] } | { pause: Pause }> {
  const { runnable, input, config, timeout, resumed } = run;
  const written: [string, unknown][] = [];
  const view = (value: unknown, key: string): View => new View(value, (write) => written.push([key, write]));
  const views = mapValues({ ...run.state, ...(isRecord(input) && input) }, view);
  const seen = Annotation.Root(
    Object.fromEntries(Object.entries(views).filter(([key]) => isRecord(input) && key in input)),
  );
  let commands: Command[] = [];

  async function node(_: unknown, own: LangGraphRunnableConfig): Promise<Values> {
    const configurable = { ...config.configurable, ...own.configurable };
    try {
      commands = commandsIn(await runnable.invoke(input, { ...own, metadata: config.metadata, configurable }));
    } catch (error) {
      if (!isParentCommand(error)) throw error;
      commands = [new Command({ update: error.command.update, goto: error.command.goto })];
    }
    return {};
  }

  const { callbacks, context, maxConcurrency, metadata, recursionLimit, signal, store, tags } = config;
  const checkpointer = new MemorySaver();
  const earlier = resumed.reduce((before: CheckpointTuple[], { pause }) => revive(pause, before, run.base), []);
  // A replay may be given another thread's id, under which there would be no checkpoint.
  const thread = String((earlier[0]?.config ?? config).configurable?.thread_id);
  await load(checkpointer, earlier);
  const graph = new StateGraph(Annotation.Root(views))
    .addNode(NODE, node, { input: seen, timeout })
    .addEdge(START, NODE)
    .compile({ checkpointer, name: "step" });
  const last = resumed.at(-1);
  const options = { callbacks, context, maxConcurrency, metadata, recursionLimit, signal, store, tags, outputKeys: [] };
  const pauseAt = (tuples: readonly CheckpointTuple[], interrupts: Json): { pause: Pause } => ({
    pause: { interrupts, checkpoints: tuples.map((tuple) => record(tuple, earlier, run.base)) },
  });
  try {
    const result = await outsideGraphs(() =>
      graph.invoke(last ? resumeWith(last) : {}, { ...options, configurable: { thread_id: thread } }),
    );
    if (isInterrupted(result))
      return pauseAt(await needed(checkpointer, thread), encode(result.__interrupt__, "interrupt"));
  } catch (error) {
    // Zod can refuse an answer that its JSON Schema allows.
    if (last?.canAskAgain && isInvalidResume(error)) return pauseAt(earlier, last.pause.interrupts);
    throw error;
  }
  return { commands: written.length > 0 ? [new Command({ update: written }), ...commands] : commands };
}

/** A graph goes on from `interruptBefore` with no input at all. */
function resumeWith({ answers }: Resumed): Command<unknown, never, never> | null {
  return Object.keys(answers).length > 0 ? new Command({ resume: answers }) : null;
}

export function interruptsOf({ interrupts }: Pause): Interrupt[] {
  // They were encoded from this type.
  return decode(interrupts) as Interrupt[];
}

function namespaceOf({ config }: CheckpointTuple): string {
  return config.configurable?.checkpoint_ns ?? "";
}

/** The latest checkpoint of each graph. One with delta channels needs those before it too. */
async function needed(checkpointer: MemorySaver, thread: string): Promise<CheckpointTuple[]> {
  const tuples: CheckpointTuple[] = [];
  const whole = new Set<string>();
  for await (const tuple of checkpointer.list({ configurable: { thread_id: thread } })) {
    if (whole.has(namespaceOf(tuple))) continue;
    tuples.push(tuple);
    if (!tuple.metadata?.counters_since_delta_snapshot) whole.add(namespaceOf(tuple));
  }
  return tuples;
}

/** A graph's values differ least from those at its last pause, or else from what the node was given. */
function baseFor(namespace: string, earlier: readonly CheckpointTuple[], input: unknown): unknown {
  const before = earlier.find((tuple) => namespaceOf(tuple) === namespace);
  return before?.checkpoint.channel_values ?? input;
}

function record(
  tuple: CheckpointTuple,
  earlier: readonly CheckpointTuple[],
  input: unknown,
): Pause["checkpoints"][number] {
  const namespace = namespaceOf(tuple);
  const { channel_values: values, ...checkpoint } = tuple.checkpoint;
  return {
    namespace,
    values: differenceOf(baseFor(namespace, earlier, input), values, "state"),
    rest: encode({ ...tuple, checkpoint }, "checkpoint"),
  };
}

function revive({ checkpoints }: Pause, earlier: readonly CheckpointTuple[], input: unknown): CheckpointTuple[] {
  return checkpoints.map(({ namespace, values, rest }) => {
    // It was encoded from this type.
    const tuple = decode(rest) as CheckpointTuple;
    tuple.checkpoint.channel_values = Object(applyDifference(baseFor(namespace, earlier, input), values));
    return tuple;
  });
}

async function load(checkpointer: MemorySaver, tuples: readonly CheckpointTuple[]): Promise<void> {
  for (const { config, parentConfig, checkpoint, metadata, pendingWrites = [] } of tuples) {
    const parent = {
      configurable: { ...config.configurable, checkpoint_id: parentConfig?.configurable?.checkpoint_id },
    };
    await checkpointer.put(parent, checkpoint, metadata ?? { source: "loop", step: 0, parents: {} });
    for (const task of new Set(pendingWrites.map(([id]) => id))) {
      const writes = pendingWrites
        .filter(([id]) => id === task)
        .map(([, key, value]): [string, unknown] => [key, value]);
      await checkpointer.putWrites(config, writes, task);
    }
  }
}
