/** One attempt at a step: what its function is given, how long it may take, and what is recorded of it. */
import { captureScopes } from "#platform";
import { type ModelUsage, type StepContext, type StepOptions, TimeoutError } from "../../agent/durable-task.ts";
import { pathInside } from "../../tasks/nesting.ts";
import { recordError } from "../recorded-error.ts";
import { recordResult } from "../recorded-result.ts";
import { describe } from "../run/keys.ts";
import { Nest } from "../run/nests.ts";
import { muted } from "../run/pending-work.ts";
import type { Replay } from "../run/replay.ts";
import type { Attempt, StepResult } from "../run/steps.ts";
import { retryAfterOf } from "./retry-after.ts";

export type Work = (step: StepContext) => unknown;

/** A step, with its options checked. */
export interface Step extends Pick<StepOptions, "retryIf" | "beforeRetry">, Pick<Attempt, "limit"> {
  readonly key: string;
  readonly work: Work;
  readonly retries: number;
  readonly backoff: number;
  readonly timeout: number | undefined;
  readonly isNested: boolean;
  readonly fingerprint: string | undefined;
}

export class StepAttempt implements Attempt {
  readonly key: string;
  readonly limit: Attempt["limit"];
  readonly nest: Nest | undefined;
  readonly #replay: Replay;
  readonly #step: Step;
  readonly #number: number;
  readonly #inSpan: InSpan | undefined;
  /** Those of the code that called the step. An attempt that has to wait is started by other code. */
  readonly #scopes = captureScopes();
  #usage: ModelUsage[] | undefined;
  #isOver = false;
  #cancelTimer: (() => void) | undefined;

  constructor(replay: Replay, step: Step, number: number, inSpan: InSpan | undefined) {
    this.key = number === 1 ? step.key : `${step.key}/${number}`;
    this.limit = step.limit;
    this.nest = step.isNested ? new Nest(pathInside(this.key)) : undefined;
    this.#replay = replay;
    this.#step = step;
    this.#number = number;
    this.#inSpan = inSpan;
  }

  work(): Promise<StepResult> {
    const once = (): Promise<StepResult> =>
      this.#replay.keys.within(this.#step.key, this.key, this.#step.isNested, () => this.#try());
    return this.#scopes.runInAsyncScope(() => (this.#inSpan ? this.#inSpan(this.#number, once) : once()));
  }

  onEnd(result: StepResult | undefined): void {
    this.#stop();
    const end = result?.error ? "failed" : "succeeded";
    this.#replay.run.emitter.endAttempt(this.key, result ? end : "abandoned");
  }

  async #try(): Promise<StepResult> {
    const { run } = this.#replay;
    const { clock, logger } = run.core;
    const { key, fingerprint, retries, retryIf } = this.#step;
    const startedAt = clock.now();
    let hasReturned = false;
    try {
      const value = await this.#callInTime();
      hasReturned = true;
      if (this.nest?.pendingWork.isEmpty === false) await this.nest.pendingWork.finish(clock);
      return { took: clock.now() - startedAt, fingerprint, usage: this.#usage, ...recordResult(value) };
    } catch (err) {
      // The journal keeps no stack, so this is where an author finds it.
      if (run.phase === "active")
        logger.warn({ err, taskId: run.record.id, step: key, attempt: this.#number }, "A step failed");
      const failure = { took: clock.now() - startedAt, fingerprint, usage: this.#usage, error: recordError(err) };
      if (hasReturned) return { ...failure, final: true };
      return this.#number > retries ? failure : { ...failure, ...(await judgeError(err, retryIf, clock.now())) };
    } finally {
      this.#stop();
    }
  }

  #callInTime(): Promise<unknown> {
    const { run } = this.#replay;
    const { key, work, timeout } = this.#step;
    return new Promise((resolve, reject) => {
      const limit = timeout === undefined ? undefined : new AbortController();
      if (timeout !== undefined) {
        this.#startTimer(timeout, () => {
          const error = new TimeoutError(`The ${describe(key)} took longer than ${timeout} ms`);
          this.#stop();
          reject(error);
          limit?.abort(error);
        });
      }
      const signal = limit ? AbortSignal.any([run.signal, limit.signal]) : run.signal;
      Promise.resolve(work(this.#contextWith(signal))).then(resolve, reject);
    });
  }

  /** A nested step's time runs only while it does work of its own, and anew after each verb. A replay could not tell more. */
  #startTimer(timeout: number, expire: () => void): void {
    const onWaiting = (isWaiting: boolean): void => {
      this.#cancelTimer?.();
      this.#cancelTimer = isWaiting || this.#isOver ? undefined : this.#replay.run.core.clock.after(timeout, expire);
    };
    if (this.nest) this.nest.onWaiting = onWaiting;
    onWaiting(false);
  }

  #contextWith(signal: AbortSignal): StepContext {
    const { run, keys } = this.#replay;
    return {
      attempt: this.#number,
      key: keys.idempotencyKey(this.#step.key),
      signal,
      emit: (chunk) => {
        if (!this.#isOver) return run.emitter.emit(this.key, chunk);
        const error = new Error(`The ${describe(this.#step.key)} has ended, and can emit no more`);
        if (!signal.aborted) run.core.logger.warn({ taskId: run.record.id }, `${error.message}. Is an await missing?`);
        return muted(Promise.reject(error));
      },
      usage: (given) => {
        this.#usage = [...(this.#usage ?? []), usageOf(given)];
      },
    };
  }

  #stop(): void {
    this.#isOver = true;
    this.#cancelTimer?.();
  }
}

/** Runs an attempt in its span. */
type InSpan = (attempt: number, work: () => Promise<StepResult>) => Promise<StepResult>;

/** Providers leave counts out, or give NaN for them. That is no reason to lose a call that has been paid for. */
function usageOf({ model, provider, inputTokens, outputTokens }: ModelUsage): ModelUsage {
  const count = (tokens: number | undefined): number | undefined => (Number.isFinite(tokens) ? tokens : undefined);
  return {
    model: String(model),
    provider: provider === undefined ? undefined : String(provider),
    inputTokens: count(inputTokens),
    outputTokens: count(outputTokens),
  };
}

/** Whether, and after how long, to try again. That is decided here, since only a part of the error is recorded. */
async function judgeError(error: unknown, retryIf: Step["retryIf"], now: number): Promise<Partial<StepResult>> {
  try {
    return retryIf && !(await retryIf(error)) ? { final: true } : { retryAfter: retryAfterOf(error, now) };
  } catch (mistake) {
    return { final: true, error: recordError(mistake) };
  }
}
