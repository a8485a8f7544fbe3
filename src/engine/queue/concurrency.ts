import { type Share, shareOf } from "../../tasks/queues.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import { Tally } from "./tally.ts";

interface Holder {
  readonly record: TaskRecord;
}

/** A run that has given up its place, and keeps its lease. */
interface Waiter {
  readonly share: Share;
  waits: number;
  /** Set once its waits are over, and it needs a place again. */
  goOn?: () => void;
}

/** The part of `limits.running` that is added to it, so that one caller's batch cannot hold up others' tasks under way. */
const RESERVE = 0.1;

/** Keeps count of the places in which tasks run in this process. */
export class Concurrency {
  /** The tasks that have a place, or have been promised one. */
  readonly running = new Tally();
  readonly #limit: number;
  readonly #waiting: Tally;
  readonly #onRoom: () => void;
  readonly #waiters = new Map<Holder, Waiter>();
  /** Those whose waits are over, in that order. They go before any task in the store. */
  readonly #returning = new Map<Holder, Waiter>();

  /** @param waiting Where the runs that wait in memory are counted. */
  constructor(limit: number, waiting: Tally, onRoom: () => void) {
    this.#limit = limit;
    this.#waiting = waiting;
    this.#onRoom = onRoom;
  }

  /** How many more tasks could run. It is below zero while the reserve is in use. */
  get room(): number {
    return this.#limit - this.running.total;
  }

  /** The same for tasks that may use the reserve. */
  get roomWithReserve(): number {
    return this.room + Math.ceil(this.#limit * RESERVE);
  }

  /** Whether a task under way could run now although others wait. That is for those who have under half of the places. */
  mayUseReserve(share: Share): boolean {
    return this.roomWithReserve > 0 && this.running.of(share) < this.#limit / 2;
  }

  enter({ record }: Holder): void {
    this.running.add(shareOf(record.owner), 1);
  }

  leave(run: Holder): void {
    const waiter = this.#waiters.get(run);
    if (waiter) this.#return(run, waiter);
    this.vacate(shareOf(run.record.owner));
  }

  vacate(share: Share): void {
    this.running.add(share, -1);
    for (const [run, waiter] of this.#returning)
      if (this.room > 0) this.#return(run, waiter);
      else break;
  }

  /** Lets another task have the run's place for as long as it waits, and then waits for a place. */
  async whileWaiting<T>(run: Holder, waiting: Promise<T>): Promise<T> {
    const waiter = this.#waiters.get(run) ?? this.#stepOut(run);
    waiter.waits++;
    if (this.#returning.delete(run)) waiter.goOn?.();
    try {
      return await waiting;
    } finally {
      if (--waiter.waits === 0 && this.#waiters.get(run) === waiter) {
        await new Promise<void>((resolve) => {
          waiter.goOn = resolve;
          if (this.room > 0 || this.mayUseReserve(waiter.share)) this.#return(run, waiter);
          else this.#returning.set(run, waiter);
        });
      }
    }
  }

  #stepOut(run: Holder): Waiter {
    const waiter = { share: shareOf(run.record.owner), waits: 0 };
    this.#waiters.set(run, waiter);
    this.#waiting.add(waiter.share, 1);
    this.vacate(waiter.share);
    this.#onRoom();
    return waiter;
  }

  #return(run: Holder, { share, goOn }: Waiter): void {
    this.#waiters.delete(run);
    this.#returning.delete(run);
    this.#waiting.add(share, -1);
    this.running.add(share, 1);
    goOn?.();
  }
}
