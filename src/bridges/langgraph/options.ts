import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import type { Content } from "../../index.ts";
import { checkOptions, type KnownOptions } from "../../toolkit/index.ts";
import { type LoopOptions, splitOptions } from "../agent-loop/index.ts";
import type { Values } from "./channels.ts";

const CONFIG = {
  callbacks: true,
  configurable: true,
  context: true,
  maxConcurrency: true,
  metadata: true,
  recursionLimit: true,
  runName: true,
  tags: "list",
} as const;

/** The options of `graph.invoke` that are yours to set. */
type InvokeOptions = Pick<LangGraphRunnableConfig, keyof typeof CONFIG>;

export interface GraphOptions<State = Values, Output = Content | undefined> extends InvokeOptions {
  /** The graph's input. The caller's message is added as `messages`, unless this has that key. */
  input?: Values;
  /** Makes the answer from the state at the end. By default it is `structuredResponse`, or the model's last text. */
  output?: (state: State) => Output;
  /** The nodes whose models stream into the answer. By default all but hooks and tools do, unless a hook may censor the answer. */
  streamFrom?: readonly string[];
  /** Gives what `interrupt` is to return, or `undefined` to ask as usual. It is part of the handler, and may use `task.ask`. */
  onInterrupt?: (value: unknown) => unknown;
}

/** What `runAgent` takes for a graph. */
export interface RunAgentOptions<State = Values, Output = Content | undefined>
  extends GraphOptions<State, Output>,
    Pick<LoopOptions, "approval" | "steps" | "show"> {}

const KNOWN = {
  ...CONFIG,
  input: true,
  output: "function",
  streamFrom: "list",
  onInterrupt: "function",
  approval: true,
  steps: true,
  show: true,
} satisfies KnownOptions<RunAgentOptions>;

const TRIM = "The graph decides what its model reads: trim or summarize the messages in a node or a middleware.";
const HINTS = { budget: TRIM, summarize: TRIM, checkpointer: "The task's store keeps the graph's state." };

export function readOptions(options: RunAgentOptions): {
  shared: LoopOptions;
  own: GraphOptions;
  config: InvokeOptions;
} {
  checkOptions("runAgent", options, KNOWN, HINTS);
  const [shared, own] = splitOptions(options);
  const { input, output, streamFrom, onInterrupt, ...config } = own;
  return { shared, own, config };
}
