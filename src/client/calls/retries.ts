/** Whether, and when, a failed request is made again. */

import { ConnectionError } from "../../bindings/transport.ts";
import { type Backoff, backoffDelay } from "../../protocol/backoff.ts";
import { toMilliseconds } from "../../protocol/duration.ts";
import { A2AError } from "../../protocol/errors.ts";
import { isUuid, type Repeats } from "../../protocol/repeats.ts";
import type { RetryOptions } from "./options.ts";

const RETRY_BACKOFF: Backoff = { initial: 100, max: 2000, jitter: true };
/** A request that was held for this long found the agent up, so its failure begins a new outage. */
const NEW_OUTAGE_AFTER = 5000;

/** Whether the same call may well succeed a little later. */
export function isTransient(error: unknown): boolean {
  if (error instanceof ConnectionError) return !error.lasting;
  return error instanceof A2AError && (error.code === "UNAVAILABLE" || error.code === "RATE_LIMITED");
}

/**
 * Whether the agent cannot have acted on the request. A 503 is no proof: a proxy also answers so when the agent dies in
 * the middle of a call.
 */
export function hadNoEffect(error: unknown): boolean {
  return error instanceof ConnectionError ? error.unsent : error instanceof A2AError && error.code === "RATE_LIMITED";
}

/** The milliseconds that the agent asked its caller to wait. They come on top of the backoff. */
export function requestedDelay(error: unknown): number {
  return error instanceof A2AError ? (error.retryAfter ?? 0) * 1000 : 0;
}

/** For how many milliseconds this message may be sent again. A tenth is kept for the repeat's way to the agent. */
export function repeatWindow(repeats: Repeats | undefined, messageId = ""): number {
  const isRecognized = repeats && (repeats.messageIds === "any" || isUuid(messageId));
  return isRecognized ? repeats.seconds * 1000 * 0.9 : 0;
}

export function resumeFor({ resumeFor = 60_000 }: RetryOptions): number {
  return toMilliseconds(resumeFor, "resumeFor");
}

/** The failures of one call. */
export class Retries {
  #failures = 0;
  #since = 0;

  /**
   * The pause before the next attempt, or `undefined` if there is to be none.
   * @param isResuming The agent may be at work on this message, so it is waited for as a cut stream is.
   */
  next(error: unknown, options: RetryOptions, startedAt: number, isResuming: boolean): number | undefined {
    if (options.retry === false || !isTransient(error)) return undefined;
    const { attempts = 4, within = 10_000 } = options.retry ?? {};
    const now = Date.now();
    if (isResuming && !hadNoEffect(error) && now - startedAt > NEW_OUTAGE_AFTER) this.#failures = 0;
    if (this.#failures === 0) this.#since = now;
    const wait = requestedDelay(error) + backoffDelay(RETRY_BACKOFF, this.#failures);
    this.#failures++;
    const timeLimit = isResuming ? resumeFor(options) : toMilliseconds(within, "retry.within");
    const hasAttemptsLeft = isResuming || this.#failures < attempts;
    const startsInTime = now + wait - this.#since <= timeLimit;
    return hasAttemptsLeft && startsInTime ? wait : undefined;
  }
}
