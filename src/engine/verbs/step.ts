import type { StepOptions } from "../../agent/durable-task.ts";
import type { ArtifactOptions, TaskHandle } from "../../agent/task.ts";
import { backoffDelay } from "../../protocol/backoff.ts";
import { textOf } from "../../protocol/content.ts";
import { toMilliseconds } from "../../protocol/duration.ts";
import { digest } from "../../system/ids.ts";
import { PublicError } from "../public-error.ts";
import { reviveError } from "../recorded-error.ts";
import { reviveResult } from "../recorded-result.ts";
import type { Output } from "../run/output.ts";
import type { Replay } from "../run/replay.ts";
import type { Attempt } from "../run/steps.ts";
import { type Step, StepAttempt, type Work } from "./attempt.ts";

const LONGEST_BACKOFF = 60 * 60 * 1000;
const FIRST_BACKOFF = 1000;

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
  const checked: Step = {
    key,
    work,
    retries: checkRetries(options.retries, "A step's retries"),
    backoff: toMilliseconds(options.backoff ?? FIRST_BACKOFF, "A step's backoff"),
    timeout: options.timeout === undefined ? undefined : toMilliseconds(options.timeout, "A step's timeout"),
    retryIf: options.retryIf,
    beforeRetry: options.beforeRetry,
    limit: options.limit === undefined ? undefined : checkLimit(options.limit),
    isNested: options.nested === true && options.limit === undefined,
    fingerprint,
  };
  if (fingerprint !== undefined) replay.checkPlace(key, fingerprint);
  return withRetries(replay, checked);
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

async function withRetries(replay: Replay, step: Step): Promise<unknown> {
  const inSpan = replay.run.trace?.step(step.key);
  for (let number = 1; ; number++) {
    const attempt = new StepAttempt(replay, step, number, inSpan);
    const outcome = await replay.perform(attempt.key, attempt);
    if (!outcome.error) return reviveResult(outcome);
    if (outcome.final || number > step.retries) throw reviveError(outcome.error);
    const pause = Math.max(pauseAfter(number, step.backoff), outcome.retryAfter ?? 0);
    await replay.wait({ wait: { key: `${attempt.key}/backoff`, until: outcome.at + pause } });
    if (step.beforeRetry) await step.beforeRetry(number + 1);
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
