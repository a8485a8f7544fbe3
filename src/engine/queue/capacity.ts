import { A2AError } from "../../protocol/errors.ts";
import type { Owner } from "../../store/ports/index.ts";
import { type Queue, type Share, shareOf } from "../../tasks/queues.ts";
import type { Core } from "../core.ts";
import { Backlog } from "./backlog.ts";
import { Concurrency } from "./concurrency.ts";
import { OverloadDetector } from "./overload.ts";
import { Tally } from "./tally.ts";

/** Why a task is ready. Only the first two can be refused. A delegated one goes before new ones, since a task waits for it. */
export type Occasion = "new" | "delegated" | "answered" | "resumed";

/** A promise to a task, until its write is answered: of a place here or, with `queue`, of one in that queue. */
export interface Reservation {
  readonly share: Share;
  readonly queue: Queue | undefined;
}

/** How many due tasks one look at the store takes up. */
export const TASKS_A_ROUND = 200;
/** `limits.running` bounds the logs up to this size well enough, and their tasks never wait behind larger ones. */
const SMALL_LOG = 128 * 1024;
const WARNING_INTERVAL = 60_000;
/** A full queue still takes the tasks of callers with few in it, until it is this many times as long as its limit. */
const OVERFLOW = { ofLightGroup: 2, ofHeavyGroup: 1.5 };
/** For a delegated task, the runs that wait in memory count only this much. It may be the one that they wait for. */
const WEIGHT_OF_CALLERS = 0.1;

/** Keeps count of this process's room, and so decides whether a message runs, waits or is refused. */
export class Capacity {
  readonly concurrency: Concurrency;
  readonly backlog: Backlog;
  /** How many tasks are on their way in. */
  entering = 0;

  readonly #core: Core;
  readonly #overload = new OverloadDetector();
  /** The tasks that wait for a place, in the store or on their way there, and the runs that wait in memory. */
  readonly #waiting = new Tally();
  #enteringQueue = 0;
  /** Made once: an overloaded process has no time to take a stack trace for each refusal. */
  readonly #refusals = {
    full: tryLater("This agent has too many tasks waiting. Try again shortly."),
    busy: tryLater("This agent is getting more messages than it can take in. Try again shortly."),
  };
  /** Messages let in during this turn of an overloaded event loop that have not made their reservations yet. */
  #admitted = 0;
  /** The large logs that are in memory for tasks that run or are about to. */
  readonly #logs = new Map<object, number>();
  #logsSize = 0;
  #warnedAt = Number.NEGATIVE_INFINITY;

  /** @param scheduler Deals out places to the tasks in the store, for as long as it is open. */
  constructor(core: Core, scheduler: { isOpen(): boolean; onRoom(): void }) {
    this.#core = core;
    this.concurrency = new Concurrency(core.limits.running, this.#waiting, {
      rivalsOf: (share) => (scheduler.isOpen() ? this.backlog.rivalsOf(share) : 0),
      onRoom: scheduler.onRoom,
    });
    this.backlog = new Backlog(core, this.#waiting);
  }

  /**
   * Comes before any work on a message that would start a task, even the look for a repeat: refusals that cost half as
   * much as tasks would leave no time for tasks.
   * @throws UNAVAILABLE if the process cannot keep up with the tasks that it has.
   */
  shed(owner: Owner): void {
    const allowed = this.#allowed;
    if (allowed === Number.POSITIVE_INFINITY) return;
    const share = shareOf(owner);
    const entering = this.entering + this.#admitted;
    // A caller who has no task here is not the cause. Others are, and the queue would never empty while they joined it.
    const hasTasks = this.concurrency.running.of(share) + this.#waiting.of(share) > 0;
    const isRefused = hasTasks ? entering >= allowed || this.concurrency.room <= this.#queued : entering >= 2 * allowed;
    if (isRefused) throw this.#refusal("busy");
    if (this.#admitted++ === 0) this.#core.clock.soon(() => (this.#admitted = 0));
  }

  /** Whether a task whose log has this size could be resumed. Any one can while there is room, however large it is. */
  hasRoomForLog(size: number): boolean {
    return size <= SMALL_LOG || this.#logsSize < this.#core.limits.resumedBytes;
  }

  /** Counts a log against `limits.resumedBytes` until `freeLog` is called for the same holder. */
  holdLog(holder: object, size: number): void {
    if (size <= SMALL_LOG) return;
    this.freeLog(holder);
    this.#logs.set(holder, size);
    this.#logsSize += size;
  }

  freeLog(holder: object): void {
    const size = this.#logs.get(holder);
    if (size === undefined) return;
    this.#logsSize -= size;
    this.#logs.delete(holder);
  }

  /** Decides where a task goes, and keeps that room for it until `free`. @throws UNAVAILABLE if it is refused. */
  reserve(owner: Owner, occasion: Occasion, logSize: number): Reservation {
    const share = shareOf(owner);
    if (occasion === "new" || occasion === "delegated") this.#checkRoom(share, occasion);
    const kind = occasion === "new" ? "new" : "underWay";
    const runsNow = occasion === "resumed" || (this.#hasPlace(share, kind) && this.hasRoomForLog(logSize));
    this.entering++;
    if (this.#admitted > 0) this.#admitted--;
    const queue: Queue | undefined = runsNow ? undefined : { kind, share };
    if (queue) this.#countQueued(share, queue, 1);
    else this.concurrency.running.add(share, 1);
    return { share, queue };
  }

  /** Takes note that the write for a reservation has been answered. */
  written(sentAt: number): void {
    this.#overload.note(sentAt, this.#core.clock.now(), this.entering);
  }

  free({ share, queue }: Reservation): void {
    this.entering--;
    if (queue) this.#countQueued(share, queue, -1);
    else this.concurrency.vacate(share);
  }

  #countQueued(share: Share, queue: Queue, tasks: 1 | -1): void {
    this.backlog.countEntering(queue, tasks);
    this.#enteringQueue += tasks;
    this.#waiting.add(share, tasks);
  }

  get #queued(): number {
    return this.backlog.length + this.#enteringQueue;
  }

  get #allowed(): number {
    return this.#overload.allowed(this.#core.clock.now(), this.entering);
  }

  /** A task runs at once if that leaves room for every one that waits. */
  #hasPlace(share: Share, kind: "new" | "underWay"): boolean {
    return this.concurrency.room > this.#queued || (kind === "underWay" && this.concurrency.mayUseReserve(share));
  }

  /** A full queue refuses those who have their even part of it, or more. */
  #checkRoom(share: Share, occasion: "new" | "delegated"): void {
    if (this.entering >= 2 * this.#allowed + TASKS_A_ROUND) throw this.#refusal("busy");
    const limit = this.#core.limits.queued;
    const inMemory = (this.#waiting.total - this.#queued) * (occasion === "new" ? 1 : WEIGHT_OF_CALLERS);
    const waiting = this.#queued + inMemory - Math.max(this.concurrency.room, 0);
    if (waiting < limit) return;
    // Tasks that wake are never refused, so one caller's can fill any overflow. That must not shut out everyone else.
    if (this.#waiting.of(share) === 0 && this.#waiting.shares < limit) return;
    const even = this.#waiting.evenPart(share, limit);
    const overflow = this.#waiting.ofGroup(share) < even.ofGroup ? OVERFLOW.ofLightGroup : OVERFLOW.ofHeavyGroup;
    if (this.#waiting.of(share) >= even.own || waiting >= overflow * limit) throw this.#refusal("full");
  }

  #refusal(cause: "full" | "busy"): A2AError {
    const { clock, logger, agentId: agent } = this.#core;
    this.#overload.refused(clock.now());
    if (clock.now() - this.#warnedAt >= WARNING_INTERVAL) {
      this.#warnedAt = clock.now();
      const advice =
        cause === "full"
          ? "the queue is full. Raise limits.running, or add a replica"
          : "this process or its store cannot keep up. Add a replica, or a faster store";
      logger.warn({ agent }, `Messages are being refused: ${advice}.`);
    }
    return this.#refusals[cause];
  }
}

export function shuttingDown(): A2AError {
  return tryLater("This server is shutting down. Try again.");
}

function tryLater(message: string): A2AError {
  return new A2AError("UNAVAILABLE", message, { retryAfter: 1 });
}
