import { type StepContext, type StepOptions, TimeoutError } from "../../agent/durable-task.ts";
import type { ArtifactOptions, TaskHandle } from "../../agent/task.ts";
import { backoffDelay } from "../../protocol/backoff.ts";
import { textOf } from "../../protocol/content.ts";
import { toMilliseconds } from "../../protocol/duration.ts";
import { digest } from "../../system/ids.ts";
import { PublicError } from "../public-error.ts";
import { recordError, reviveError } from "../recorded-error.ts";
import { recordResult, reviveResult } from "../recorded-result.ts";
import { describe } from "../run/keys.ts";
import type { Output } from "../run/output.ts";
import type { Replay } from "../run/replay.ts";
import type { Attempt, Result } from "../run/steps.ts";
import { retryAfterOf } from "./retry-after.ts";

const LONGEST_BACKOFF = 60 * 60 * 1000;
const FIRST_BACKOFF = 1000;

type Work = (step: StepContext) => unknown;

/** A step's options, checked. */
interface Policy extends Pick<StepOptions, "retryIf">, Pick<Attempt, "limit"> {
  readonly retries: number;
  readonly backoff: number;
  readonly timeout: number | undefined;
  readonly fingerprint: string | undefined;
}

export function step(replay: Replay, name: string, work: Work, options?: StepOptions): Promise<unknown> {
  if (typeof name !== "string" || typeof work !== "function")
    throw new TypeError("task.step takes a name and a function");
  return keyedStep(replay, replay.keys.next(`step:${name}`), work, options, fingerprintOf(`${name} ${work}`));
}

/** Short, since each step records one. It is only compared with those of the same journal. */
export function fingerprintOf(text: string): string {
  return digest(text).slice(0, 8);
}

/** Each attempt, and each wait between two, is a verb of its own. So retries survive a crash and need no memory. */
export function keyedStep(
  replay: Replay,
  key: string,
  work: Work,
  options: StepOptions = {},
  fingerprint?: string,
): Promise<unknown> {
  const policy: Policy = {
    retries: checkRetries(options.retries, "A step's retries"),
    backoff: toMilliseconds(options.backoff ?? FIRST_BACKOFF, "A step's backoff"),
    timeout: options.timeout === undefined ? undefined : toMilliseconds(options.timeout, "A step's timeout"),
    retryIf: options.retryIf,
    limit: options.limit === undefined ? undefined : checkLimit(options.limit),
    fingerprint,
  };
  if (fingerprint !== undefined) replay.checkPlace(key, fingerprint);
  return withRetries(replay, key, work, policy);
}

export function checkRetries(retries: number | undefined, what: string): number {
  if (retries === undefined || (typeof retries === "number" && retries >= 0)) return retries ?? 0;
  throw new TypeError(`${what} must be a number, 0 or more`);
}

function checkLimit({ key, max }: NonNullable<StepOptions["limit"]>): Attempt["limit"] {
  if (typeof key === "string" && Number.isSafeInteger(max) && max > 0) return { key: digest(key), max };
  throw new TypeError("A step's limit is { key, max }: a string, and a whole number above 0");
}

/** The pause after this attempt has failed. */
export function pauseAfter(attempt: number, initial: number = FIRST_BACKOFF): number {
  return backoffDelay({ initial, max: Math.max(initial, LONGEST_BACKOFF) }, attempt - 1);
}

async function withRetries(replay: Replay, key: string, work: Work, policy: Policy): Promise<unknown> {
  const inSpan = replay.run.trace?.step(key);
  for (let attempt = 1; ; attempt++) {
    const attemptKey = attempt === 1 ? key : `${key}/${attempt}`;
    const once = (): Promise<Result> => tryOnce(replay, key, attempt, work, policy);
    const traced = inSpan ? () => inSpan(attempt, once) : once;
    const outcome = await replay.perform(key, attemptKey, { work: traced, limit: policy.limit });
    if (!outcome.error) return reviveResult(outcome);
    if (outcome.final || attempt > policy.retries) throw reviveError(outcome.error);
    const pause = Math.max(pauseAfter(attempt, policy.backoff), outcome.retryAfter ?? 0);
    await replay.wait({ wait: { key: `${attemptKey}/backoff`, until: outcome.at + pause } });
  }
}

async function tryOnce(
  replay: Replay,
  key: string,
  attempt: number,
  work: Work,
  { timeout, retries, retryIf, fingerprint }: Policy,
): Promise<Result> {
  const { run } = replay;
  const { clock, logger } = run.core;
  const startedAt = clock.now();
  const limit = timeout === undefined ? undefined : new AbortController();
  const signal = limit ? AbortSignal.any([run.signal, limit.signal]) : run.signal;
  const context: StepContext = { attempt, key: replay.keys.uuid(key), signal };
  let cancelTimer: (() => void) | undefined;
  let succeeded: true | undefined;
  try {
    const value: unknown = await new Promise((resolve, reject) => {
      if (timeout !== undefined) {
        cancelTimer = clock.after(timeout, () => {
          const error = new TimeoutError(`The ${describe(key)} took longer than ${timeout} ms`);
          reject(error);
          limit?.abort(error);
        });
      }
      Promise.resolve(work(context)).then(resolve, reject);
    });
    succeeded = true;
    return { took: clock.now() - startedAt, fingerprint, ...recordResult(value) };
  } catch (err) {
    // The journal keeps no stack, so this is where an author finds it.
    if (run.phase === "active") logger.warn({ err, taskId: run.record.id, step: key, attempt }, "A step failed");
    const failure = { took: clock.now() - startedAt, fingerprint, error: recordError(err) };
    if (succeeded) return { ...failure, final: true };
    return attempt > retries ? failure : { ...failure, ...(await judgeError(err, retryIf, clock.now())) };
  } finally {
    cancelTimer?.();
  }
}

/** Whether, and after how long, to try again. That is decided here, since only a part of the error is recorded. */
async function judgeError(error: unknown, retryIf: Policy["retryIf"], now: number): Promise<Partial<Result>> {
  try {
    return retryIf && !(await retryIf(error)) ? { final: true } : { retryAfter: retryAfterOf(error, now) };
  } catch (mistake) {
    return { final: true, error: recordError(mistake) };
  }
}

/** The journal records only which artifact it was: the text is in the log already. */
export function streamStep(
  replay: Replay,
  output: Output,
  source: Parameters<TaskHandle["stream"]>[0],
  options?: ArtifactOptions,
): Promise<string> {
  if (typeof source !== "function") {
    throw new PublicError(
      "In a durable agent task.stream takes a function, so that a replay need not start the stream again.",
    );
  }
  const { record } = replay.run;
  const key = replay.keys.next(options?.name ? `stream:${options.name}` : "stream");
  const work = async (): Promise<object> => {
    const { artifactId, text } = await output.stream(await source(), options, key);
    // An artifact with an id of the handler's choosing may be replaced later, so its text is kept.
    return options?.artifactId ? { text } : { artifactId };
  };
  return keyedStep(replay, key, work, {}, fingerprintOf(`${options?.name} ${source}`)).then((recorded) => {
    const { artifactId = "", text } = recorded as { artifactId?: string; text?: string };
    return text ?? textOf(record.fold.artifacts.get(artifactId));
  });
}
