import { backgroundTimer, soon } from "#platform";
import { backoffDelay } from "../protocol/backoff.ts";

/** Time, as the engine sees it. Tests put one in that they control. */
export interface Clock {
  now(): number;
  /** A wait too short for anyone to notice. It is 0 on a clock that does not move by itself. */
  readonly shortWait: number;
  /** Calls back after `ms`, without keeping the process alive. Returns the function that cancels it. */
  after(ms: number, callback: () => void): () => void;
  /** Calls back once the promises and the input that are ready have had their turn. */
  soon(callback: () => void): void;
}

/** Past this, `setTimeout` fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: Date.now,
  shortWait: 5,
  soon,
  after(ms, callback) {
    let timer: ReturnType<typeof setTimeout>;
    const arm = (left: number): void => {
      timer = backgroundTimer(
        left > LONGEST_TIMER ? () => arm(left - LONGEST_TIMER) : callback,
        Math.min(left, LONGEST_TIMER),
      );
    };
    arm(Math.max(ms, 0));
    return () => clearTimeout(timer);
  },
};

export function delay(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

/** The pause before the store is tried again, after this many earlier failures in a row. */
export function backOff(clock: Clock, failures: number): Promise<void> {
  return delay(clock, backoffDelay({ initial: 25, max: 500 }, failures));
}

/** Waits for `work`, but no longer than `ms`. */
export async function atMost(clock: Clock, ms: number, work: Promise<unknown>): Promise<void> {
  let cancel = (): void => {};
  const timeout = new Promise<void>((resolve) => {
    cancel = clock.after(ms, resolve);
  });
  await Promise.race([work, timeout]).finally(cancel);
}
