/** When a node's step is tried again. */
import type { PregelNode, RetryPolicy } from "@langchain/langgraph";
import type { StepOptions } from "../../index.ts";
import { isObject } from "../../protocol/index.ts";
import { isTransient, type ModelContext, stepOptionsFor } from "../agent-loop/index.ts";
import type { GraphRun } from "./graph-run.ts";
import { ModelCalls } from "./model-calls.ts";

const MODEL_RETRIES = 10;

/** A step that is tried again when a model in it is unavailable. Other errors may follow a side effect, and are not retried unasked. */
export async function stepWithModels<T>(
  run: GraphRun,
  name: string,
  speaks: boolean,
  { retryPolicy, timeout }: Pick<PregelNode, "retryPolicy" | "timeout">,
  work: (step: ModelContext, calls: ModelCalls) => Promise<T>,
  beforeRetry?: () => unknown,
): Promise<T> {
  const policy = retriesFor(retryPolicy);
  let latest: { attempt: number; calls: ModelCalls } | undefined;

  async function attempt(step: ModelContext): Promise<T> {
    const calls = new ModelCalls(step, speaks, run.speakers);
    latest = { attempt: step.attempt, calls };
    try {
      const result = await work(step, calls);
      await calls.finish();
      return result;
    } finally {
      run.speakers.delete(calls);
    }
  }

  function retryIf(error: unknown): boolean {
    if (latest?.calls.hasUnfinished && (isTransient(error) || Object(error).name === "IncompleteStreamError"))
      return true;
    return (latest?.attempt ?? 1) <= policy.retries && policy.retryIf(error);
  }

  const given = name === "model" ? {} : stepOptionsFor(run.shared, name);
  const options: StepOptions = {
    ...policy,
    retries: Math.max(MODEL_RETRIES, policy.retries),
    ...(timeout && { timeout: undefined }),
    retryIf: given.retries === undefined ? retryIf : undefined,
    ...stepOptionsFor(run.shared, "model"),
    ...given,
  };
  // It is JSON, so the journal gives it back as it was.
  return (await run.loop.model(attempt, { name, options }, beforeRetry)) as T;
}

/** LangGraph would sleep between attempts on every replay too, so a node's policy becomes its step's. */
export function retriesFor(policy: RetryPolicy = { maxAttempts: 1, initialInterval: 1000 }): Retries {
  const { maxAttempts = 3, initialInterval = 500, retryOn = mayPass } = policy;
  return { retries: maxAttempts - 1, backoff: initialInterval, retryIf: retryOn };
}

interface Retries {
  readonly retries: number;
  readonly backoff: number;
  readonly retryIf: (error: unknown) => boolean;
}

/** As by LangGraph's default, any error but a refused request. */
function mayPass(error: unknown): boolean {
  const status = isObject(error) ? Number(error.status ?? Object(error.response).status) : Number.NaN;
  return !(status >= 400 && status < 500) || isTransient(error);
}
