import { TimeoutError } from "../../agent/durable-task.ts";
import type { EventOptions, TurnEnd } from "../../agent/task.ts";
import type { TaskState } from "../../protocol/schema.ts";
import type { Json } from "../../protocol/shape.ts";
import { isInterrupted, isTerminal } from "../../protocol/states.ts";
import type { Entry, StatusEntry } from "../../tasks/entries.ts";
import { unheldStatus } from "../../tasks/held.ts";
import type { Queue } from "../../tasks/queues.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import type { Encoded } from "../../tasks/rows.ts";
import type { Release } from "../../tasks/transitions.ts";
import type { RunTrace } from "../../telemetry/runs.ts";
import type { Core } from "../core.ts";
import { PublicError } from "../public-error.ts";
import type { Emitter, Phase, RunContext } from "./context.ts";
import { hold } from "./hold.ts";
import { Mismatch } from "./mismatch.ts";
import { Output } from "./output.ts";
import { Questions } from "./questions.ts";
import { Quota } from "./quota.ts";
import { Replay } from "./replay.ts";
import type { SlotRequest } from "./slot-request.ts";
import { statusInWords, TURN_END, withNotices } from "./statuses.ts";
import { traceRun } from "./trace.ts";
import type { Endings, Verbs } from "./verbs.ts";
import { type Grant, Writer, type WriterEvents } from "./writer.ts";

/** Keeps track of the runs that hold a lease. */
export interface RunHost {
  readonly phase: "open" | "draining" | "closed";
  /** Calls the agent's code, and gives what is to become the artifact. */
  readonly callHandler: (verbs: Verbs) => unknown;
  enter(run: Run): void;
  /** @param dueIn When the task is due, if the run gave it up for a time. */
  leave(run: Run, dueIn: number | null, release: Release | undefined): void;
  whileWaiting<T>(run: Run, waiting: Promise<T>): Promise<T>;
  requestSlot(request: SlotRequest): void;
}

/**
 * For how many leases a plain handler goes on without the store: enough for a database to fail over. Nobody else will
 * run its task, so stopping it only loses work. A durable one stops after one, since it may be resumed elsewhere.
 */
const PLAIN_PATIENCE = 12;
const ENDED: Release = { reason: "ended" };

/** One call of the agent's `run`, from taking the task's lease until the turn ends or the task is lost. */
export class Run implements RunContext, Endings, WriterEvents {
  readonly core: Core;
  readonly record: TaskRecord;
  phase: Phase = "active";
  trace: RunTrace | undefined;
  writer: Writer;
  /** The queue that the task was last taken from. */
  queue: Queue | undefined;
  /** It may be infinite. */
  readonly deadlineAt: number;
  /** Resolves when the task asks a question, or the lease is given up or lost. */
  done!: Promise<void>;

  readonly #host: RunHost;
  readonly #quota: Quota;
  readonly #questions: Questions;
  readonly #replay: Replay | undefined;
  readonly #output: Output;
  readonly #journalNumber: number;
  /** What the handler has put out before its code is known to match the journal. Other code's output must not be seen. */
  #unmatched: Encoded[] | undefined;
  #resolveDone!: () => void;
  #onCommit: (() => void)[] | undefined;
  /** Set while a success waits for the work that the handler did not await. */
  #finishing: Promise<unknown> | undefined;
  #controller: AbortController | undefined;
  #abortReason: Error | undefined;
  #cancelDeadline: (() => void) | undefined;

  constructor(core: Core, host: RunHost, record: TaskRecord, grant: Grant) {
    this.core = core;
    this.record = record;
    this.#host = host;
    this.#journalNumber = record.journalNumber;
    this.deadlineAt = Number.isFinite(core.deadline) ? Date.parse(record.firstTurn.at) + core.deadline : core.deadline;
    this.writer = new Writer(core, this, record, grant, this.deadlineAt);
    this.queue = grant.queue;
    this.#quota = new Quota(core.limits, record);
    this.#questions = new Questions(this);
    this.#replay = core.agent.durable ? new Replay(this, this.#questions) : undefined;
    this.#output = new Output(this, this.#quota, this.#questions, this.#replay);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  get emitter(): Emitter {
    return this.#output;
  }

  get fence(): number {
    return this.writer.fence;
  }

  get endReason(): Error {
    return this.#abortReason ?? new Error(`This turn of task ${this.record.id} has ended`);
  }

  get isReplayable(): boolean {
    return this.#replay !== undefined;
  }

  // Beginning

  start(): this {
    if (!this.#enter()) return this;
    if (this.trace) void this.trace.within(() => this.#execute());
    else void this.#execute();
    return this;
  }

  /**
   * Goes on from where it was suspended, under a new lease, in place of a replay. The handler gets whatever the journal
   * has gained since, just as a replay would. False if the task has moved on to another journal.
   */
  resume(grant: Grant): boolean {
    if (this.phase !== "suspended" || !this.writer.isDone || this.record.journalNumber !== this.#journalNumber)
      return false;
    this.phase = "active";
    this.writer = new Writer(this.core, this, this.record, grant, this.deadlineAt);
    this.queue = grant.queue;
    this.#replay?.refresh();
    this.#quota.refresh();
    this.#questions.refresh();
    this.#output.refresh();
    if (this.#enter()) this.#replay?.onResume();
    return true;
  }

  /** False if the handler is not to run. */
  #enter(): boolean {
    const { record, core } = this;
    this.done = new Promise((resolve) => {
      this.#resolveDone = resolve;
    });
    this.#host.enter(this);
    if (this.#host.phase === "closed") this.writer.lose("its process is stopping");
    else this.#watchDeadline();
    if (this.phase !== "active") return false;
    if (record.betweenTurns) this.#release(ENDED);
    else if (record.turn.durable && !this.#replay) this.fail(new Mismatch("The agent is no longer durable."));
    else this.trace = traceRun(core.agentId, record, this.#replay);
    if (this.#replay?.atFrontier === false || record.heldSince !== undefined) this.#unmatched ??= [];
    return this.phase === "active";
  }

  async #execute(): Promise<void> {
    try {
      const verbs = {
        run: this,
        endings: this,
        output: this.#output,
        questions: this.#questions,
        replay: this.#replay,
      };
      const called = this.#host.callHandler(verbs);
      if (this.#replay?.atFrontier !== false) this.onMatch();
      const result: unknown = await called;
      if (this.phase === "ended" || this.#finishing) return;
      const pending = this.#output.result(result);
      if (pending) await pending;
      this.end("TASK_STATE_COMPLETED");
    } catch (err) {
      this.fail(err);
    }
  }

  #watchDeadline(): void {
    if (!Number.isFinite(this.deadlineAt)) return;
    const expire = (): void => {
      const text = "The task was stopped because it passed its deadline.";
      this.#failAnyway(text);
      this.#abort(new TimeoutError(text));
    };
    const left = this.deadlineAt - this.core.clock.now();
    if (left > 0) this.#cancelDeadline = this.core.clock.after(left, expire);
    else expire();
  }

  // Writing

  /** False once the turn is over. A handler that goes on after its suspension was not idle after all, and wakes. */
  wake(): boolean {
    if (this.phase === "suspended") {
      this.phase = "active";
      if (this.#host.phase === "closed") this.writer.lose("its process is stopping");
      else {
        this.writer.retake();
        this.#watchDeadline();
      }
    }
    return this.phase === "active";
  }

  /** An entry past a limit fails the task instead. */
  write(entry: Entry): void {
    if (!this.wake()) return;
    const admitted = this.#quota.admit(entry, this.writer.pendingSize);
    if (admitted instanceof Error) this.fail(admitted);
    else if (this.#unmatched) this.#unmatched.push(admitted);
    else this.writer.add(admitted);
  }

  onMatch(): void {
    const { core, record } = this;
    const unmatched = this.#unmatched;
    if (!unmatched || this.phase !== "active") return;
    this.#unmatched = undefined;
    if (record.heldSince !== undefined) this.write(unheldStatus(record, core.ids.time()));
    for (const encoded of unmatched) this.writer.add(encoded);
  }

  noteCleared(): void {
    if (this.phase === "active") this.write({ cleared: this.core.clock.now() });
  }

  committed(): Promise<void> {
    return this.writer.committed();
  }

  nextCommit(): Promise<void> {
    return new Promise((resolve) => {
      this.#onCommit ??= [];
      this.#onCommit.push(resolve);
    });
  }

  whileWaiting<T>(waiting: Promise<T>): Promise<T> {
    return this.#host.whileWaiting(this, waiting);
  }

  requestSlot(request: SlotRequest): void {
    this.#host.requestSlot(request);
  }

  // Ending

  end(state: TaskState, content?: unknown, options?: EventOptions): TurnEnd {
    return this.#endWith(statusInWords(this.core, this.record, state, content, options));
  }

  complete(content: unknown, options?: EventOptions, reply?: true): TurnEnd {
    const { core, record } = this;
    const entry = { ...statusInWords(core, record, "TASK_STATE_COMPLETED", content, options), reply };
    return this.#afterPendingWork(() => {
      this.#endWith({ ...entry, status: { ...entry.status, timestamp: core.ids.time().timestamp } });
    });
  }

  continueAsNew(state: Json | undefined): TurnEnd {
    this.#quota.checkState(state);
    return this.#afterPendingWork(() => {
      const notices = this.#questions.takeNotices();
      if (notices.length > 0) void this.#output.progress(notices, false);
      this.#output.close();
      if (!this.wake()) return;
      this.onMatch();
      this.#release({ reason: "continued", state });
    });
  }

  fail(err: unknown): TurnEnd {
    if (this.phase === "ended") return TURN_END;
    if (err instanceof Mismatch) return this.#hold(err);
    // An earlier run got further, so it is this code that fails, or something outside a step.
    const mismatch = this.#replay?.mismatch();
    if (mismatch) return this.#hold(mismatch, { err });
    const reference = this.core.ids.next();
    this.core.logger.error({ err, reference, taskId: this.record.id }, "The handler failed");
    const text =
      err instanceof PublicError
        ? err.message
        : `The agent could not finish this task. Its log has the cause, under reference ${reference}.`;
    return this.end("TASK_STATE_FAILED", text);
  }

  failAndAbort(err: unknown): void {
    if (this.phase === "ended") return;
    this.fail(err);
    this.#abort(new DOMException(`Task ${this.record.id} was stopped: its handler misused a verb`, "AbortError"));
  }

  #afterPendingWork(end: () => void): TurnEnd {
    if (this.phase === "ended" || this.#finishing) return TURN_END;
    const pending = this.#output.result(undefined);
    if (pending) this.#finishing = pending.then(end, (err) => this.fail(err));
    else end();
    return TURN_END;
  }

  #endWith(entry: StatusEntry): TurnEnd {
    const { state } = entry.status;
    if (!this.wake()) return TURN_END;
    const mismatch = this.#replay?.mismatch();
    if (mismatch) return this.#hold(mismatch, state === "TASK_STATE_FAILED" ? {} : undefined);
    this.onMatch();
    if (state !== "TASK_STATE_FAILED") this.#output.close();
    return this.#finish(entry);
  }

  /** Fails the task whether or not its code matches. */
  #failAnyway(text: string): void {
    this.#unmatched = undefined;
    if (this.wake()) this.#finish(statusInWords(this.core, this.record, "TASK_STATE_FAILED", text));
  }

  #finish(entry: StatusEntry): TurnEnd {
    this.#output.hideDraft();
    this.write(withNotices(this.core, this.record, entry, this.#questions.takeNotices()));
    if (this.phase === "ended") return TURN_END;
    if (isTerminal(entry.status.state)) this.core.vault.forget(this.record.id);
    this.#release(ENDED);
    return TURN_END;
  }

  /** Gives up the lease until the instant, or until someone ends a wait. */
  suspend(until: number, watched: boolean, queue: Queue | undefined): void {
    this.onMatch();
    this.#release({ reason: "suspended", until, watched, queue });
  }

  holdForNow(mismatch: Mismatch): void {
    this.#output.hideDraft();
    this.#stop("suspended");
    this.writer.release(hold(this, mismatch, undefined));
  }

  #hold(mismatch: Mismatch, failure?: { err?: unknown }): TurnEnd {
    if (!this.wake()) return TURN_END;
    this.#replay?.recordSteps();
    this.#release(hold(this, mismatch, failure));
    this.#abort(new DOMException(`Task ${this.record.id} was stopped: it is held`, "AbortError"));
    return TURN_END;
  }

  #release(release: Release): void {
    this.#output.hideDraft();
    this.#stop(release.reason === "suspended" ? "suspended" : "ended");
    this.writer.release(release);
  }

  #stop(phase: "suspended" | "ended"): void {
    this.phase = phase;
    this.#cancelDeadline?.();
    this.#replay?.onStop();
    this.#tellOfCommit();
  }

  #abort(reason: Error): void {
    this.#abortReason ??= reason;
    this.#controller?.abort(reason);
  }

  // What the scheduler asks

  tick(): void {
    // With the handler done there is nothing to stop, and its result is worth waiting for the store.
    this.writer.tick(this.phase !== "active" ? Number.POSITIVE_INFINITY : this.#replay ? 1 : PLAIN_PATIENCE);
  }

  /** Has a durable run stop before its next step, for another process to go on. */
  stepAside(): void {
    this.#replay?.stepAside();
  }

  /** Stops now, since the process is about to. */
  abandon(): void {
    if (this.phase !== "active") return;
    const text = "The agent was shut down while it was working on this task. Part of the work may have been done.";
    this.#replay?.recordSteps();
    if (this.#replay) this.#release({ reason: "requeued" });
    else this.end("TASK_STATE_FAILED", text);
    this.#abort(new DOMException("The server is shutting down", "AbortError"));
  }

  // What the writer tells

  onCommit(): void {
    this.#replay?.onCommit();
    this.#tellOfCommit();
    if (isInterrupted(this.record.state)) this.#resolveDone();
  }

  onRetake(): void {
    this.#host.enter(this);
  }

  onRelease(dueIn: number | null, release?: Release): void {
    this.trace?.end(this.record.state);
    this.#host.leave(this, dueIn, release);
    this.#resolveDone();
  }

  onLoss(reason: string): void {
    const wasWorking = this.phase === "active";
    this.trace?.end();
    this.#stop("ended");
    this.onRelease(null);
    if (wasWorking) this.#abort(new DOMException(`Task ${this.record.id} was stopped: ${reason}`, "AbortError"));
  }

  #tellOfCommit(): void {
    for (const resolve of this.#onCommit?.splice(0) ?? []) resolve();
  }
}
