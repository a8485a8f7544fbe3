/** Whether, and when, a failed request is made again. */
import { ConnectionError } from "../../bindings/transport.ts";
import { toMilliseconds } from "../../protocol/duration.ts";
import { A2AError } from "../../protocol/errors.ts";
import { isUuid, type Repeats } from "../../protocol/repeats.ts";
import type { Patience } from "./options.ts";

const FIRST_PAUSE = 100;
const LONGEST_PAUSE = 2000;
/** A request that was held for this long found the agent up, so its failure begins a new outage. */
const HELD = 5000;

/** Whether the same call may well succeed a little later. */
export function isTransient(error: unknown): boolean {
  if (error instanceof ConnectionError) return !error.lasting;
  return error instanceof A2AError && (error.code === "UNAVAILABLE" || error.code === "RATE_LIMITED");
}

/** A 503 is no such proof: a proxy also answers so when the agent dies in the middle of a call. */
export function hadNoEffect(error: unknown): boolean {
  return error instanceof ConnectionError ? error.unsent : error instanceof A2AError && error.code === "RATE_LIMITED";
}

/** Up to `ceiling` milliseconds, at random so that callers spread out, on top of what the agent asked for. */
export function pauseAfter(error: unknown, ceiling: number): number {
  const asked = error instanceof A2AError ? (error.retryAfter ?? 0) * 1000 : 0;
  return asked + Math.min(ceiling, LONGEST_PAUSE) * (0.5 + Math.random() / 2);
}

/** For how many milliseconds this message may be sent again. A tenth is kept for the repeat's way to the agent. */
export function repeatWindow(repeats: Repeats | undefined, messageId = ""): number {
  return repeats && (repeats.messageIds === "any" || isUuid(messageId)) ? repeats.seconds * 900 : 0;
}

export function resumeFor({ resumeFor = 60_000 }: Patience): number {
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
  next(error: unknown, patience: Patience, startedAt: number, isResuming: boolean): number | undefined {
    if (patience.retry === false || !isTransient(error)) return undefined;
    const { attempts = 4, within = 10_000 } = patience.retry ?? {};
    const now = Date.now();
    if (isResuming && !hadNoEffect(error) && now - startedAt > HELD) this.#failures = 0;
    if (this.#failures === 0) this.#since = now;
    const wait = pauseAfter(error, FIRST_PAUSE * 2 ** this.#failures++);
    const time = isResuming ? resumeFor(patience) : toMilliseconds(within, "retry.within");
    return (isResuming || this.#failures < attempts) && now + wait - this.#since <= time ? wait : undefined;
  }
}
