import { atMost } from "../../system/clock.ts";
import { Loop } from "../../system/loop.ts";
import { RENEWALS } from "../../tasks/context.ts";
import { rowsOf } from "../../tasks/log.ts";
import { isUnderWay, type Queue, shareOf } from "../../tasks/queues.ts";
import type { Loaded } from "../../tasks/read.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import { enqueue, expireLease, type Release, resume, type Start, type Write } from "../../tasks/transitions.ts";
import type { Core } from "../core.ts";
import { Run, type RunHost } from "../run/run.ts";
import type { SlotRequest } from "../run/slot-request.ts";
import type { Grant } from "../run/writer.ts";
import { ActiveRuns } from "./active-runs.ts";
import { Capacity, type Occasion, type Reservation, shuttingDown } from "./capacity.ts";
import { DueTasks, type Origin } from "./due-tasks.ts";
import { fenceAfter } from "./lost-answer.ts";
import { StepLimits } from "./step-limits.ts";
import { SuspendedRuns } from "./suspended-runs.ts";

/** A suspect that runs for this many leases makes way for others. Each time that clears it wrongly, it takes twice as long. */
const PROBATION = 3;

/** Starts the tasks that run in this process, keeps their leases, and stops them. */
export class Scheduler implements RunHost {
  readonly capacity: Capacity;
  readonly stepLimits: StepLimits;
  readonly callHandler: RunHost["callHandler"];
  phase: RunHost["phase"] = "open";

  readonly #core: Core;
  readonly #runs = new ActiveRuns();
  readonly #suspended: SuspendedRuns;
  readonly #dueTasks: DueTasks;
  readonly #renewals: Loop;
  readonly #onIdle: (() => void)[] = [];
  /** The runs that a drain does not wait for. */
  readonly #notAwaited = new Set<Run>();
  /** Counts the tasks that were ever taken, so that `settle` can tell whether anything happened. */
  #taken = 0;

  constructor(core: Core, callHandler: RunHost["callHandler"]) {
    this.#core = core;
    this.callHandler = callHandler;
    this.capacity = new Capacity(core, { isOpen: () => this.phase === "open", onRoom: () => this.#offerRoom() });
    this.stepLimits = new StepLimits(core, this.capacity.backlog, () => this.wakeIn(0));
    this.#suspended = new SuspendedRuns(core);
    this.#dueTasks = new DueTasks(core, this);
    this.#renewals = new Loop(core, "Renewing leases", async () => {
      for (const run of this.#runs.all()) run.tick();
      return core.lease / RENEWALS;
    });
    this.#renewals.within(0);
  }

  get taskIds(): Iterable<string> {
    return this.#runs.taskIds;
  }

  runOf(taskId: string): Run | undefined {
    return this.#runs.get(taskId);
  }

  /** The record of a task that runs here, or has been kept since it did. */
  recordOf(taskId: string): TaskRecord | undefined {
    return (this.#runs.get(taskId) ?? this.#suspended.get(taskId))?.record;
  }

  /**
   * Commits the write that `transition` gives, which leases the task to this process or queues it, and only then starts
   * its handler. Gives `undefined` if someone else wrote first.
   * @param from The queue that it is resumed from.
   * @throws UNAVAILABLE when the queue is full, or the process is overloaded or stopping.
   */
  async take(
    record: TaskRecord,
    transition: (start: Start) => Write,
    occasion: Occasion,
    from?: Queue,
  ): Promise<{ run?: Run } | undefined> {
    if (this.phase !== "open") throw shuttingDown();
    const { log, lease, ids } = this.#core;
    const reserved = this.capacity.reserve(record.owner, occasion, record.size);
    const { queue } = reserved;
    const now = ids.time();
    if (!queue) this.capacity.holdLog(transition, record.size);
    let write: Write | undefined;
    this.#taken++;
    try {
      write = transition({ to: queue ?? lease, claim: () => ids.next(), now });
      const applied = await log.commit(write);
      this.capacity.written(now.instant);
      if (!applied) return undefined;
      for (const row of rowsOf(write, applied.position)) record.add(row);
      const { fence, position } = applied;
      if (!queue) return { run: this.#start(record, { fence, position, sentAt: now.instant, queue: from }) };
      this.#queued(queue, 0);
      return {};
    } catch (error) {
      // Without a receipt, the caller's next try makes another task, so this one must not run as well.
      if (!queue && write?.change.append && (!write.change.create || write.change.receipt))
        void this.#adopt(record, write, now.instant);
      throw error;
    } finally {
      this.capacity.freeLog(transition);
      this.#free(reserved);
    }
  }

  /** Runs a task from the store, unless it is a suspect that has to wait for others. */
  async resume(loaded: Loaded, { queue, isEarly }: Origin): Promise<void> {
    const { log, suspects, clock, lease } = this.#core;
    const { head, record } = loaded;
    const { among, clearings } = record.suspicion;
    const { concurrency } = this.capacity;
    // A message may have taken the place meanwhile.
    if (concurrency.room <= 0 && !(isUnderWay(queue) && concurrency.mayUseReserve(shareOf(head))))
      return this.wakeIn(0);
    if (among !== undefined && suspects.roomFor(among, clock.now()) <= 0) {
      if (await log.commit(enqueue(head, { kind: "suspect", among }, isEarly)))
        this.#queued({ kind: "suspect", among }, 0);
      return;
    }
    let isTaking = true;
    if (among !== undefined) {
      suspects.add({
        among,
        clearsAt: clock.now() + PROBATION * lease * 2 ** clearings,
        isSuspect: () => record.suspicion.among !== undefined && (isTaking || this.runOf(head.id)?.record === record),
        clear: () => this.runOf(head.id)?.noteCleared(),
      });
    }
    const limit = queue?.kind === "limit" && isEarly ? queue : undefined;
    if (limit) this.stepLimits.of(limit).expected.add(head.id);
    try {
      await this.take(record, (start) => resume(loaded, start, isEarly), "resumed", queue);
    } finally {
      isTaking = false;
      if (limit && !this.runOf(head.id)) this.stepLimits.unexpect(limit.key, head.id);
    }
  }

  requestSlot(request: SlotRequest): void {
    this.stepLimits.request(request);
  }

  whileWaiting<T>(run: Run, waiting: Promise<T>): Promise<T> {
    return this.#runs.get(run.record.id) === run ? this.capacity.concurrency.whileWaiting(run, waiting) : waiting;
  }

  /** Looks for due tasks within this time. */
  wakeIn(ms: number): void {
    this.#dueTasks.loop.within(ms);
  }

  /** Something other than its run has written to the task. */
  changed(taskId: string, { change }: Write): void {
    this.#runs.get(taskId)?.writer.renew();
    if (change.assign?.dueIn === 0) this.wakeIn(0);
  }

  /** The task has been canceled, so nothing of it stays in this process. */
  canceled(taskId: string): void {
    this.#core.vault.forget(taskId);
    this.#core.remoteWatcher.stop(taskId);
    this.#suspended.delete(taskId);
    this.#runs.get(taskId)?.writer.lose("it was canceled");
  }

  enter(run: Run): void {
    const { id } = run.record;
    const stale = this.#runs.get(id);
    if (stale === run) return;
    this.#runs.set(run);
    this.capacity.concurrency.enter(run);
    if (stale) this.capacity.concurrency.leave(stale);
    this.#suspended.delete(id);
    // A new task has only its message, which the limits on requests bound.
    if (run.writer.fence > 1) this.capacity.holdLog(run, run.record.size);
    this.#core.remoteWatcher.setSuspension(id, undefined);
    stale?.writer.lose("it is no longer this process's to run");
  }

  leave(run: Run, dueIn: number | null, release: Release | undefined): void {
    const { remoteWatcher, clock } = this.#core;
    const { id } = run.record;
    this.capacity.freeLog(run);
    this.#notAwaited.delete(run);
    if (this.#suspended.get(id)?.run === run) this.#suspended.delete(id);
    if (this.#runs.get(id) === run) {
      this.#runs.delete(id);
      this.capacity.concurrency.leave(run);
      if (run.queue?.kind === "limit") this.stepLimits.unexpect(run.queue.key, id);
      if (release?.reason === "suspended") {
        const until = Math.min(release.until, run.deadlineAt);
        remoteWatcher.setSuspension(id, { fence: run.writer.fence, until, dueAt: clock.now() + (dueIn ?? Infinity) });
      } else remoteWatcher.stop(id);
      if (this.phase === "open" && release?.reason !== "held") this.#suspended.offer(run);
    }
    if (dueIn !== null && release && "queue" in release && release.queue) this.#queued(release.queue, dueIn);
    else if (dueIn !== null) this.wakeIn(dueIn);
    this.#offerRoom();
    this.#checkIdle();
  }

  /**
   * Takes no more work, and gives running tasks `grace` to end. Halfway, durable ones stop before their next step. At
   * the end durable ones are left to other replicas, and the rest fail.
   * @param hasCrashed Whether something has gone wrong in the process, which any of those tasks may have caused.
   */
  async drain(grace: number, hasCrashed: boolean): Promise<void> {
    const { clock } = this.#core;
    this.phase = "draining";
    this.capacity.concurrency.fill();
    // The task that threw is likely to be a suspect, and never to end. No new work is served while it is waited for.
    for (const run of hasCrashed ? this.#runs.all() : [])
      if (run.record.suspicion.among !== undefined) this.#notAwaited.add(run);
    const idle = this.#dueTasks.loop.stop().then(() => this.#idle());
    await atMost(clock, grace / 2, idle);
    for (const run of this.#runs.all()) run.stepAside();
    await atMost(clock, grace / 2, idle);
    const isRepeat = this.#notAwaited.size > 0;
    const stops = this.#runs
      .all()
      .map((run) => (hasCrashed && run.isReplayable ? this.#crash(run, isRepeat) : run.abandon()));
    await atMost(clock, this.#core.lease, Promise.all([idle, ...stops]));
  }

  /** Takes up what is due, and resolves once nothing runs here and a look at the store has found nothing more. */
  async settle(): Promise<void> {
    for (let taken = -1; taken !== this.#taken || (this.#dueTasks.more && this.phase === "open"); ) {
      await this.#idle();
      taken = this.#taken;
      await this.#dueTasks.loop.now();
    }
  }

  /** Stops at once and writes nothing more, as if the process had died. */
  async halt(): Promise<void> {
    this.phase = "closed";
    for (const run of this.#runs.all()) run.writer.lose("its process is stopping");
    await Promise.all([
      this.#dueTasks.loop.stop(),
      this.#renewals.stop(),
      this.#suspended.close(),
      this.stepLimits.close(),
    ]);
  }

  #start(record: TaskRecord, grant: Grant): Run {
    const suspended = this.#suspended.get(record.id)?.run;
    if (suspended?.record === record && suspended.resume(grant)) return suspended;
    return new Run(this.#core, this, record, grant).start();
  }

  /**
   * Leaves the task to be recovered, which counts the crash.
   * @param isRepeat Then its lease runs out first, so that the next process serves others before it crashes in turn.
   */
  async #crash({ record, writer }: Run, isRepeat: boolean): Promise<void> {
    writer.lose("its process has crashed");
    if (isRepeat) return;
    // If the store is away, the lease runs out by itself.
    await this.#core.log.commit(expireLease(record.id, writer.fence)).catch(() => {});
  }

  #queued(queue: Queue, dueIn: number): void {
    this.capacity.backlog.add(queue, dueIn);
    this.#dueTasks.wantsRoom = true;
    if (queue.kind !== "new" || this.capacity.concurrency.room > 0) this.wakeIn(0);
  }

  #offerRoom(): void {
    if (this.#dueTasks.wantsRoom) this.wakeIn(0);
  }

  #free(reservation: Reservation): void {
    this.capacity.free(reservation);
    this.#checkIdle();
  }

  /** A write that failed may have landed. Then its task is leased to this process, and would be failed as an orphan. */
  async #adopt(record: TaskRecord, write: Write, sentAt: number): Promise<void> {
    const reserved = this.capacity.reserve(record.owner, "resumed", 0);
    const fence = await fenceAfter(this.#core, write, () => this.phase !== "open");
    if (fence !== undefined) {
      const position = (write.change.ifPosition ?? 0) + write.entries.length;
      for (const row of rowsOf(write, position)) record.add(row);
      this.#start(record, { fence, position, sentAt });
    }
    this.#free(reserved);
  }

  #idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle.push(resolve);
      this.#checkIdle();
    });
  }

  #checkIdle(): void {
    if (this.#onIdle.length === 0 || this.#runs.size + this.capacity.entering > this.#notAwaited.size) return;
    for (const tell of this.#onIdle.splice(0)) tell();
  }
}
