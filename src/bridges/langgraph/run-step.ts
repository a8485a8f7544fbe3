/** Steps inside a node or a tool. */
import { AsyncLocalStorage } from "node:async_hooks";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { getConfig, isGraphInterrupt, type LangGraphRunnableConfig, task } from "@langchain/langgraph";
import type { Json } from "../../index.ts";
import { type ModelContext, withToolContext } from "../agent-loop/index.ts";
import type { GraphRun } from "./graph-run.ts";
import type { ModelCalls } from "./model-calls.ts";
import { stepWithModels } from "./retries.ts";
import { decode, encode } from "./values.ts";

/** One attempt at a step in which the author's code runs. */
export interface Attempt {
  readonly run: GraphRun;
  readonly context: Omit<ModelContext, "reasoning">;
  readonly calls: ModelCalls;
  /** The config that LangGraph has given the node. */
  readonly config: LangGraphRunnableConfig;
  /** The idempotency key, if it is not the step's own. */
  readonly key?: string;
  readonly isTool?: boolean;
}

const attempts = new AsyncLocalStorage<Attempt>();

/** Runs `work` so that `toolContext` and `runStep` find this attempt. */
export function within<T>(attempt: Attempt, work: () => T): T {
  const { run, context, calls, key = context.key, isTool = false } = attempt;
  const toolContext = {
    ...context,
    task: run.task,
    get key(): string {
      return calls.tools.keyWithin(context.key, isTool) ?? key;
    },
  };
  return attempts.run(attempt, () => withToolContext(toolContext, work));
}

/**
 * Makes a part of a node or a tool a step of its own, which is not run again after a crash or an interrupt. Its models are
 * retried as a node's are, and do not stream. Its result may be whatever a state can hold, such as a message.
 * @example const draft = await runStep("draft", () => model.invoke(messages))
 */
export async function runStep<T>(name: string, work: (config: LangGraphRunnableConfig) => T): Promise<Awaited<T>> {
  if (typeof name !== "string" || typeof work !== "function")
    throw new TypeError("runStep takes a name and a function");
  const outer = attempts.getStore();
  if (!outer) throw new Error("runStep works only inside a node or a tool that runAgent runs");
  const { run, config } = outer;
  const given = getConfig();

  async function attempt(context: ModelContext, calls: ModelCalls): Promise<Json> {
    const own = calls.watch({ ...given, callbacks: config.callbacks }, context.signal);
    try {
      const result = await within({ run, context, calls, config }, () =>
        AsyncLocalStorageProviderSingleton.runWithConfig(own, () => work(own)),
      );
      return encode(result, `The result of ${name}`);
    } catch (error) {
      throw isGraphInterrupt(error) ? new TypeError(`Call interrupt() outside runStep, and not in ${name}`) : error;
    }
  }

  let thrown: unknown;
  // A task that throws would end the graph, even if the node catches its error.
  async function settle(): Promise<{ value: Json } | { error: Json }> {
    try {
      // Its text would be out of order with the node's own, and would stay if the node were tried again.
      return { value: await stepWithModels(run, name, false, {}, attempt) };
    } catch (error) {
      thrown = error;
      return { error: encode(error, `The error of ${name}`) };
    }
  }

  // After an interrupt the node is another step, and LangGraph hands it the results of the first one's tasks.
  const outcome = await task(name, settle)();
  if ("error" in outcome) throw thrown ?? decode(outcome.error);
  // It was encoded from this type.
  return decode(outcome.value) as Awaited<T>;
}
