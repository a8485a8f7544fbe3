import type { Clock } from "../../system/clock.ts";
import { PublicError } from "../public-error.ts";
import { TrackedPromise } from "./tracked-promise.ts";

/** A rejection that nobody awaits yet would end the process, and every other task with it. */
export function muted<P extends Promise<unknown>>(promise: P): P {
  Promise.prototype.then.call(promise, undefined, () => {});
  return promise;
}

/** The verbs whose promises outlast the call. */
export type VerbName = "step" | "stream" | "call" | "memory" | "messages" | "ask" | "waitFor" | "sleep";

/** Whether the handler still wants what a wait would give. */
export interface Interest {
  /** True while all that the handler has done with the wait is to enter it in races, or in `Promise.all`. */
  isRacing(): boolean;
  /** True once those are over, too. */
  isLost(): boolean;
  /** Is called when the handler uses it again after that. */
  onRegained?: () => void;
}

/**
 * What a handler has begun, and not seen to its end. If it forgets an `await`, the task still waits for work, and fails
 * with it. A wait cannot be made up for at the end: the handler has gone on without it, and that is no success.
 */
export class PendingWork {
  readonly #work = new Map<TrackedPromise<unknown>, VerbName>();
  readonly #waits = new Map<TrackedPromise<unknown>, VerbName>();

  /** Begins a verb, and gives the promise for the handler. */
  track<T>(verb: VerbName, begin: (interest: Interest) => Promise<T>): Promise<T> {
    let tracked: TrackedPromise<T> | undefined;
    const interest: Interest = {
      isRacing: () => tracked?.isOnlyRacing === true,
      isLost: () => tracked?.isUnwanted === true,
    };
    const isWork = verb === "step" || verb === "stream" || verb === "call" || verb === "memory";
    const open = isWork ? this.#work : this.#waits;
    const promise: TrackedPromise<T> = new TrackedPromise(begin(interest), () => {
      if (promise.isUsed || (isWork && promise.state === "fulfilled")) open.delete(promise);
    }).mute();
    promise.onUse = () => interest.onRegained && interest.isLost() && interest.onRegained();
    tracked = promise;
    open.set(promise, verb);
    return promise;
  }

  get isEmpty(): boolean {
    return this.#work.size + this.#waits.size === 0;
  }

  /** Waits for the work. @throws If the handler has gone on without a wait. */
  async finish(clock: Clock): Promise<void> {
    while (this.#work.size > 0) {
      for (const [work, verb] of this.#work) {
        if (!work.isUsed) await work;
        // A call that has lost a race is canceled when the task ends. A step cannot be.
        else if (verb !== "call") await work.catch(() => {});
        this.#work.delete(work);
      }
      // A branch that was left behind may go on to its next step.
      await new Promise<void>((resolve) => clock.soon(resolve));
    }
    // A promise that is returned or resolved with gets its listeners a moment later.
    await undefined;
    const forgotten = [...this.#waits].find(([wait, verb]) => isForgotten(wait, verb));
    this.#waits.clear();
    if (forgotten) throw new PublicError(`The agent did not await its task.${forgotten[1]}, and went on without it.`);
  }
}

function isForgotten(wait: TrackedPromise<unknown>, verb: VerbName): boolean {
  if (!wait.isUsed) return true;
  // `catch` is how a wait is dropped on purpose, and an open sleep is how a timeout looks.
  if (wait.state !== "pending" || wait.isCaught || verb === "sleep") return false;
  // Some function is still at its `await`, so the handler did not wait for that function.
  if (wait.isOnlyAwaited) return true;
  return verb === "ask" && !wait.hasLostARace;
}
