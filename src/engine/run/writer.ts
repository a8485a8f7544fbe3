import type { Head, Row } from "../../store/ports/index.ts";
import { backOff } from "../../system/clock.ts";
import type { Time } from "../../system/ids.ts";
import { RENEWALS, type TaskContext } from "../../tasks/context.ts";
import type { Entry } from "../../tasks/entries.ts";
import { beginWith, rowsOf } from "../../tasks/log.ts";
import type { Queue } from "../../tasks/queues.ts";
import { pagesAfter } from "../../tasks/read.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import { decodeRow, type Encoded, encode } from "../../tasks/rows.ts";
import type { Release, Write } from "../../tasks/transitions.ts";
import * as transitions from "../../tasks/transitions.ts";

/** How far a handler may run ahead of its commits, and so the usual size of a commit. */
const AHEAD_SIZE = 256 * 1024;

/** A lease that the store has granted. */
export interface Grant {
  readonly fence: number;
  /** The length of the log when it did. */
  readonly position: number;
  /** When the write that asked for it was sent. */
  readonly sentAt: number;
  /** The queue that the task was taken from. */
  readonly queue?: Queue;
}

export interface WriterEvents {
  /** The record has grown, or the store has confirmed the lease. */
  onCommit(): void;
  /** The lease has been given up, and the task is due in this long, or never. */
  onRelease(dueIn: number | null, release?: Release): void;
  /** It has been taken again after that. */
  onRetake(): void;
  /** Nothing more will be written. */
  onLoss(reason: string): void;
}

/** What one commit is to do. It is repeated until it is known to have landed. */
interface Commit {
  readonly entries: readonly Encoded[];
  release: Release | undefined;
  readonly waiters: readonly (() => void)[];
}

/**
 * The one writer of a running task. Every commit is guarded by the fence and by the log's length, so it can be tried
 * again after any failure, and cannot pass over what others have appended.
 */
export class Writer {
  fence: number;
  /** How much of the log it has seen. */
  position: number;
  /** When the latest successful commit was sent. The lease was certainly held at some moment after that. */
  confirmedAt: number;

  /** What the store last said. */
  #lease: "taken" | "released" | "lost" = "taken";
  /** What the run wants: to keep the lease, to give it up in this way, or nothing, since that has been done. */
  #goal: "keep" | Release | "done" = "keep";
  /** While gathering, it waits a moment for more chunks. A row and a packet for each would cost far more. */
  #activity: "idle" | "gathering" | "writing" = "idle";

  readonly #context: TaskContext;
  readonly #events: WriterEvents;
  readonly #record: TaskRecord;
  readonly #deadline: number;
  #pending: Encoded[] = [];
  #pendingSize = 0;
  #waiters: (() => void)[] = [];
  #missedRenewals = 0;

  /** @param deadline The instant of the task's deadline, which may be infinite. */
  constructor(context: TaskContext, events: WriterEvents, record: TaskRecord, grant: Grant, deadline: number) {
    this.#context = context;
    this.#events = events;
    this.#record = record;
    this.#deadline = deadline;
    this.fence = grant.fence;
    this.position = grant.position;
    this.confirmedAt = grant.sentAt;
  }

  /** The size of the entries that have not left yet. */
  get pendingSize(): number {
    return this.#pendingSize;
  }

  /** Whether the run should await `committed()` before it adds more. */
  get isBehind(): boolean {
    return this.#pendingSize > AHEAD_SIZE;
  }

  /** Whether it has given up the lease, and has nothing left to write. */
  get isDone(): boolean {
    return this.#goal === "done";
  }

  add(encoded: Encoded): void {
    if (this.#lease === "lost") return;
    this.#pending.push(encoded);
    this.#pendingSize += encoded.json.length;
    if (this.#activity !== "gathering" || !isChunk(encoded)) this.#proceed();
  }

  /** Replaces `entry`, if it is the latest and has not left yet. */
  amend(entry: Entry, replacement: Entry): boolean {
    if (this.#pending.at(-1)?.entry !== entry) return false;
    this.#pending[this.#pending.length - 1] = encode(replacement);
    return true;
  }

  /** Resolves after a commit that leaves later than this call, with all that was added before it, if any will. */
  committed(): Promise<void> {
    if (this.#lease === "lost" || this.#goal !== "keep") return Promise.resolve();
    return new Promise((resolve) => {
      this.#waiters.push(resolve);
      this.#proceed();
    });
  }

  release(release: Release): void {
    this.#goal = release;
    this.#proceed();
  }

  /** Undoes `release`, by taking the task again if need be. That fails, as a loss, if anyone else has had it since. */
  retake(): void {
    this.#goal = "keep";
    void this.committed();
  }

  /** Renews the lease, and thereby learns of whatever others have done to the task. */
  renew(): void {
    if (this.#activity !== "writing") void this.committed();
  }

  /**
   * Called `RENEWALS` times a lease. Counting these, not time, lets a process that was only busy keep its tasks.
   * @param patience For how many leases the store may be away.
   */
  tick(patience: number): void {
    if (this.#activity !== "writing") this.renew();
    else if (++this.#missedRenewals >= RENEWALS * patience) this.lose("its lease could not be renewed");
    else if (this.#missedRenewals >= RENEWALS && this.#goal === "keep") void this.#checkFence();
  }

  lose(reason: string): void {
    if (this.#lease === "lost") return;
    this.#lease = "lost";
    this.#pending = [];
    this.#pendingSize = 0;
    this.#events.onLoss(reason);
    for (const resolve of this.#waiters) resolve();
  }

  get #isLost(): boolean {
    return this.#lease === "lost";
  }

  /** While no write gets through, a read may still tell that the task has changed hands. */
  async #checkFence(): Promise<void> {
    const [head] = await this.#context.store.heads([this.#record.id]).catch(() => []);
    if (head && head.fence > this.fence && this.#goal === "keep") this.#loseTo(head);
  }

  #loseTo(head: Head | undefined): void {
    this.lose(head?.state === "TASK_STATE_CANCELED" ? "it was canceled" : "it is no longer this process's to run");
  }

  /** Begins to write or to gather, if there is anything to commit and no commit is under way. */
  #proceed(): void {
    if (this.#activity === "writing" || this.#isLost) return;
    const { clock } = this.#context;
    const isAwaited = this.#waiters.length > 0 || typeof this.#goal === "object";
    if (!isAwaited && this.#pending.length === 0) return;
    const mayWait = !isAwaited && this.#pending.every(isChunk) && clock.now() - this.confirmedAt < clock.shortWait;
    if (!mayWait) return void this.#write();
    this.#activity = "gathering";
    clock.after(clock.shortWait, () => this.#activity === "gathering" && this.#write());
  }

  /** Makes one commit, however many tries that takes. */
  async #write(): Promise<void> {
    const { log, clock, ids, logger } = this.#context;
    const taskId = this.#record.id;
    this.#activity = "writing";
    let attempt: Commit | undefined;
    for (let failures = 0, hasLanded = false; !hasLanded && !this.#isLost; ) {
      let write = transitions.NOTHING;
      let sentAt = 0;
      try {
        const applied = await log.commitLate(taskId, () => {
          // Its entries are gone, and a release without them would leave the task neither ended nor due.
          if (this.#isLost) return write;
          attempt ??= this.#takeAttempt();
          const now = ids.time();
          sentAt = now.instant;
          write = this.#writeOf(attempt, now);
          return write;
        });
        if (!attempt || this.#isLost) break;
        if (applied) this.confirmedAt = sentAt;
        hasLanded = applied !== undefined || (await this.#reconcile(attempt, write, failures > 0));
        if (hasLanded) this.#landed(attempt, write);
      } catch (err) {
        if (failures === 0) logger.warn({ err, taskId }, "A write failed, and will be tried again");
        await backOff(clock, failures++);
      }
    }
    this.#activity = "idle";
    for (const resolve of attempt?.waiters ?? []) resolve();
    this.#proceed();
  }

  #takeAttempt(): Commit {
    let count = 0;
    let size = 0;
    for (const { entry, json } of this.#pending) {
      count++;
      size += json.length;
      // What takes back a nested step's answer has to land with that step's outcome, which follows it.
      if (size > 2 * AHEAD_SIZE && !("takesBack" in entry)) break;
    }
    const entries = this.#pending.splice(0, count);
    this.#pendingSize = this.#pending.length > 0 ? this.#pendingSize - size : 0;
    if (this.#pending.length > 0) return { entries, release: undefined, waiters: [] };
    const release = typeof this.#goal === "object" ? this.#goal : undefined;
    return { entries, release, waiters: this.#waiters.splice(0) };
  }

  #writeOf({ entries, release }: Commit, now: Time): Write {
    const { fence, position } = this;
    const leased = this.#lease === "taken";
    const lease = { fence, position, leased, length: this.#context.lease, deadline: this.#deadline };
    return transitions.run(this.#record, lease, entries, release, now);
  }

  #landed({ release }: Commit, write: Write): void {
    this.position += write.entries.length;
    for (const row of rowsOf(write, this.position)) this.#record.add(row);
    this.#missedRenewals = 0;
    if (this.#isLost) return;
    const { assign } = write.change;
    if (assign) {
      this.fence++;
      this.#lease = assign.leased ? "taken" : "released";
      if (this.#goal === release) this.#goal = "done";
      if (assign.leased) this.#events.onRetake();
      else this.#events.onRelease(assign.dueIn, release);
    }
    if (this.#lease === "taken") this.#events.onCommit();
  }

  /** Finds out why a write was refused. True if it had landed before, when its answer was lost. */
  async #reconcile(attempt: Commit, write: Write, isUncertain: boolean): Promise<boolean> {
    const rows: Row[] = [];
    let head: Head | undefined;
    for await (const page of pagesAfter(this.#context.store, this.#record.id, this.position)) {
      head = page.head;
      if (head.fence > this.fence + 1) break;
      rows.push(...page.rows);
    }
    const hadLanded = isUncertain && beginWith(rows, write);
    if (head?.fence !== this.fence + (hadLanded && write.change.assign ? 1 : 0)) {
      this.#loseTo(head);
      return false;
    }
    if (hadLanded || rows.length === 0) return hadLanded;
    for (const row of rows) {
      this.#record.add(decodeRow(row));
      this.position = row.position;
    }
    // It may be what the task was about to wait for.
    const isSame = this.#goal === attempt.release;
    attempt.release &&= requeuedIfSuspended(attempt.release);
    if (typeof this.#goal === "object") this.#goal = (isSame && attempt.release) || requeuedIfSuspended(this.#goal);
    return false;
  }
}

function isChunk({ entry }: Encoded): boolean {
  return "append" in entry;
}

function requeuedIfSuspended(release: Release): Release {
  return release.reason === "suspended" ? { reason: "requeued" } : release;
}
