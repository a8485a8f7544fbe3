import { keyOfShare, type Share, shareOf } from "../../tasks/queues.ts";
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

/** One share's runs whose waits are over, in that order. */
interface Returning {
  readonly share: Share;
  readonly runs: Map<Holder, Waiter>;
}

/** What is known of those who want a place, and are not in this process. */
export interface Demand {
  /** How many tasks in the store, of other shares than this, wait for a place that this process could give them. */
  rivalsOf(share: Share): number;
  /** There is a place to deal out. */
  onRoom(): void;
}

/** The part of `limits.running` that is added to it, so that one caller's batch cannot hold up others' tasks under way. */
const RESERVE = 0.1;

/** Keeps count of the places in which tasks run in this process. */
export class Concurrency {
  /** The tasks that have a place, or have been promised one. */
  readonly running = new Tally();
  readonly #limit: number;
  readonly #waiting: Tally;
  readonly #demand: Demand;
  readonly #waiters = new Map<Holder, Waiter>();
  /** By share, in the order of their turns. They go before their own share's tasks in the store. */
  readonly #returning = new Map<string, Returning>();

  /** @param waiting Where the runs that wait in memory are counted. */
  constructor(limit: number, waiting: Tally, demand: Demand) {
    this.#limit = limit;
    this.#waiting = waiting;
    this.#demand = demand;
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
    this.fill();
  }

  /** The shares that have runs whose waits are over, and how many. */
  get returning(): { readonly share: Share; readonly count: number }[] {
    return Array.from(this.#returning.values(), ({ share, runs }) => ({ share, count: runs.size }));
  }

  /** Gives those runs the places that no other share's task in the store waits for. The rest are dealt out in turns. */
  fill(): void {
    for (const { share } of this.#returning.values())
      if (this.#hasSparePlace(share)) this.letReturn(share, 1);
      else break;
  }

  /** Gives places to the first of a share's runs whose waits are over. Tells how many took one. */
  letReturn(share: Share, places: number): number {
    const key = keyOfShare(share);
    const returning = this.#returning.get(key);
    if (!returning) return 0;
    let taken = 0;
    for (const [run, waiter] of returning.runs) {
      this.#return(run, waiter);
      if (++taken >= places) break;
    }
    if (this.#returning.delete(key)) this.#returning.set(key, returning);
    return taken;
  }

  /** Lets another task have the run's place for as long as it waits, and then waits for a place. */
  async whileWaiting<T>(run: Holder, waiting: Promise<T>): Promise<T> {
    const waiter = this.#waiters.get(run) ?? this.#stepOut(run);
    waiter.waits++;
    if (this.#leaveLine(run, waiter.share)) waiter.goOn?.();
    try {
      return await waiting;
    } finally {
      if (--waiter.waits === 0 && this.#waiters.get(run) === waiter) {
        await new Promise<void>((resolve) => {
          waiter.goOn = resolve;
          if (this.#hasSparePlace(waiter.share) || this.mayUseReserve(waiter.share)) this.#return(run, waiter);
          else this.#joinLine(run, waiter);
        });
      }
    }
  }

  #hasSparePlace(share: Share): boolean {
    return this.room > this.#demand.rivalsOf(share);
  }

  #joinLine(run: Holder, waiter: Waiter): void {
    const { share } = waiter;
    const returning = this.#returning.get(keyOfShare(share)) ?? { share, runs: new Map<Holder, Waiter>() };
    returning.runs.set(run, waiter);
    this.#returning.set(keyOfShare(share), returning);
    if (this.room > 0) this.#demand.onRoom();
  }

  /** False if it was not in line. */
  #leaveLine(run: Holder, share: Share): boolean {
    const runs = this.#returning.get(keyOfShare(share))?.runs;
    if (!runs?.delete(run)) return false;
    if (runs.size === 0) this.#returning.delete(keyOfShare(share));
    return true;
  }

  #stepOut(run: Holder): Waiter {
    const waiter = { share: shareOf(run.record.owner), waits: 0 };
    this.#waiters.set(run, waiter);
    this.#waiting.add(waiter.share, 1);
    this.vacate(waiter.share);
    this.#demand.onRoom();
    return waiter;
  }

  #return(run: Holder, { share, goOn }: Waiter): void {
    this.#waiters.delete(run);
    this.#leaveLine(run, share);
    this.#waiting.add(share, -1);
    this.running.add(share, 1);
    goOn?.();
  }
}
