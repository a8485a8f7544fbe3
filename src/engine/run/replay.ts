import type { Outcome } from "../../tasks/entries.ts";
import type { Journal } from "../../tasks/journal.ts";
import type { Queue } from "../../tasks/queues.ts";
import type { RunContext } from "./context.ts";
import { JournalCursor } from "./journal-cursor.ts";
import { Keys } from "./keys.ts";
import type { Mismatch } from "./mismatch.ts";
import { type Nest, Nests } from "./nests.ts";
import { type Awaited, OpenWaits, questionAmong } from "./open-waits.ts";
import { OrderedReads } from "./ordered-reads.ts";
import { PendingWork } from "./pending-work.ts";
import type { Questions } from "./questions.ts";
import { type Attempt, type SteppingRun, type StepResult, Steps } from "./steps.ts";

/** What a replay needs of its run, beside what the verbs do. */
interface ReplayedRun extends SteppingRun {
  wake(): boolean;
  suspend(until: number, watched: boolean, queue: Queue | undefined): void;
  /** The handler has come to all that its journal has. */
  onMatch(): void;
  /** Holds the task, but goes on if the handler calls a verb after all. */
  holdForNow(mismatch: Mismatch): void;
  fail(err: unknown): unknown;
}

interface Verb {
  readonly resolve: (outcome: Outcome) => void;
  readonly does: Awaited | Attempt;
  /** Set once this run has written it. The handler gets it when it is committed. */
  result: StepResult | undefined;
}

/** For how long a handler may be stuck short of its journal's next entry, before its task is held. */
const STALL = 1000;

/**
 * Drives a durable handler. Every verb gets its result from the committed journal, in the journal's order and one to a
 * turn of the event loop, on the first run as on a replay. So both take the same path. A verb that the journal does not
 * know begins only when the journal is used up.
 */
export class Replay {
  readonly keys: Keys;
  readonly journal: Journal;
  readonly #run: ReplayedRun;
  readonly #questions: Questions;
  /** Called, and not yet given a result. Those that are neither deferred nor waiting are busy. */
  readonly #verbs = new Map<string, Verb>();
  /** Not in the journal, and not begun yet. */
  readonly #deferred = new Set<string>();
  readonly #waiting: OpenWaits;
  readonly #cursor: JournalCursor;
  readonly #steps: Steps;
  readonly #nests = new Nests();
  readonly #reads = new OrderedReads(() => this.#schedule());
  /** What each patch that the handler has asked about has given. */
  readonly #patches = new Map<string, boolean>();
  #reading = 0;
  #scheduled = false;
  #leaving = false;
  #cancelTimer: (() => void) | undefined;
  #stall: ReturnType<typeof setTimeout> | undefined;

  constructor(run: ReplayedRun, questions: Questions) {
    this.#run = run;
    this.#questions = questions;
    this.journal = run.record.journal;
    this.keys = new Keys(run.record.id, run.record.journalNumber);
    this.#cursor = new JournalCursor(this.journal, (key) => this.#verbs.has(key) || this.#patches.has(key));
    this.#waiting = new OpenWaits(run, (key, result) => this.#record(key, result));
    this.#steps = new Steps(run, () => this.#schedule());
    this.#schedule();
  }

  get run(): RunContext {
    return this.#run;
  }

  /** Whether the handler is further than any earlier run of this turn got. */
  get atFrontier(): boolean {
    return this.#cursor.atFrontier;
  }

  /** That of the nested step in which the code that asks runs, if any. */
  get pendingWork(): PendingWork | undefined {
    const { path } = this.keys;
    return path ? (this.#nests.at(path)?.pendingWork ?? new PendingWork()) : undefined;
  }

  /** The outcome of one attempt at a step. Its work runs only if none is recorded. */
  perform(key: string, attempt: Attempt): Promise<Outcome> {
    return this.#call(key, attempt);
  }

  /** Holds the task if the verb with this key has changed places with another. */
  checkPlace(key: string, fingerprint: string): void {
    const mismatch = this.#cursor.swap(key, fingerprint);
    if (mismatch) this.#run.fail(mismatch);
  }

  /** True, unless the journal went past this point without the patch. A deprecated patch is always true. */
  patched(key: string, deprecated: boolean): boolean {
    const known = this.#patches.get(key);
    if (known !== undefined) return known;
    const isRecorded = this.journal.patches.has(key);
    const isNew = !isRecorded && (this.atFrontier || this.#cursor.unreached === undefined);
    const isPatched = isRecorded || isNew || deprecated;
    this.#patches.set(key, isPatched);
    if (this.#cursor.isClosed(key) || !this.#run.wake()) return isPatched;
    // A patch is a verb that has its result at once.
    this.#nests.open(key);
    this.#nests.settle(key);
    this.#reach(key);
    if (isNew) {
      this.#run.write({ patch: { key, deprecated: deprecated || undefined } });
      this.#steps.patch = key;
    }
    this.#schedule();
    return isPatched;
  }

  wait(awaited: Awaited): Promise<Outcome> {
    if (awaited.interest) awaited.interest.onRegained = () => this.#run.wake() && this.#schedule();
    return this.#call(awaited.wait.key, awaited);
  }

  /** Keeps the task from being suspended while the engine reads something for the handler. */
  stayAwake<T>(reading: Promise<T>): Promise<T> {
    this.#reading++;
    this.#schedule();
    return reading.finally(() => {
      this.#reading--;
      this.#schedule();
    });
  }

  /**
   * For a read that the journal does not have. The handler gets it before any further result, however long the store takes.
   * Otherwise parallel branches could number their steps in one order now, and in another on a replay.
   */
  inOrder<T>(reading: Promise<T>): Promise<T> {
    return this.keys.isInStep ? reading : this.#reads.add(reading);
  }

  /** The error for a handler that ends, or is stuck, short of something that it once did. */
  mismatch(): Mismatch | undefined {
    const instead = [...this.#deferred].find((key) => !this.journal.reached.has(key));
    return this.#cursor.mismatch(instead);
  }

  onCommit(): void {
    this.#steps.isFresh = true;
    if (!this.#scheduled) this.#advance();
    this.#schedule();
  }

  /** The run has its task again, and other runs may have added to its journal. */
  refresh(): void {
    this.#cursor.refresh();
  }

  /** Goes on after that. */
  onResume(): void {
    this.#waiting.watchAgain();
    this.onCommit();
  }

  stepAside(): void {
    this.#leaving = true;
    this.#steps.stopWaiting();
    this.#schedule();
  }

  /** The run is about to give up its lease while steps may still be running. */
  recordSteps(): void {
    this.#steps.recordNow();
  }

  /** The run has been suspended, or has ended. */
  onStop(): void {
    this.#stopTimers();
    this.#steps.stopWaiting();
  }

  #stopTimers(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    clearTimeout(this.#stall);
    this.#stall = undefined;
  }

  /** After the end of the turn the promise never settles: a throw could be caught. */
  #call(key: string, does: Verb["does"]): Promise<Outcome> {
    return new Promise((resolve) => {
      if (this.#cursor.isClosed(key) || !this.#run.wake()) return;
      this.#verbs.set(key, { resolve, does, result: undefined });
      this.#nests.open(key);
      if (this.journal.ended.has(key)) this.#reach(key);
      else if ("work" in does && does.nest && this.journal.nests.has(does.nest.path)) {
        // Only its function can come to the verbs that the journal has inside it.
        this.#reach(key);
        void this.#perform(key, does);
      } else {
        this.#deferred.add(key);
        this.#reach(key);
      }
      if (this.atFrontier) this.#beginDeferred();
      this.#schedule();
    });
  }

  #reach(key: string): void {
    this.#cursor.reach(key);
    if (this.atFrontier) this.#run.onMatch();
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    this.#run.core.clock.soon(() => {
      this.#scheduled = false;
      this.#steps.isFresh = false;
      this.#advance();
    });
  }

  #advance(): void {
    const run = this.#run;
    if (this.#reads.handOutNext()) return this.#schedule();
    if (run.phase !== "active") return;
    this.#steps.recordSoon();
    const { next, awaited } = this.#cursor;
    if (awaited !== undefined && this.#verbs.size > 0 && this.#reading === 0 && !this.#nests.isAnyAtWork) {
      // Another branch may yet come to it. That depends on the handler's own I/O, so this is real time under any clock.
      this.#stall ??= setTimeout(() => this.#stalled(), STALL);
      return;
    }
    this.#stopTimers();
    if (awaited !== undefined || !this.#reads.isEmpty) return;
    const verb = next && this.#verbs.get(next.key);
    if (next && verb) return this.#deliver(next, verb);
    const refused = this.#steps.refused.length;
    if (this.#deferred.size + this.#waiting.size + refused === 0)
      return this.#steps.excuseIfInLine(this.#reading + this.#verbs.size - this.#nests.waiting);
    this.#beginDeferred();
    const until = this.#waiting.endDue(() => [...this.#verbs.values()].flatMap(({ result }) => result ?? []));
    const idle = this.#deferred.size + this.#waiting.size + this.#nests.waiting + refused;
    const busy = this.#reading + this.#verbs.size - idle;
    const waits = this.#waiting.all;
    if (busy === 0 && this.#verbs.size > 0) return this.#suspend(waits, this.#deferred.size > 0 ? 0 : until);
    this.#steps.excuseIfInLine(busy);
    // A question does not wait for the steps beside it. A credential does: any replica may get it, and must then run.
    const question = questionAmong(waits);
    if (question && !question.wait.auth && !this.#show(question)) return;
    const { clock } = run.core;
    if (Number.isFinite(until)) this.#cancelTimer = clock.after(until - clock.now(), () => this.#schedule());
  }

  #stalled(): void {
    this.#stall = undefined;
    const mismatch = this.#cursor.awaited === undefined ? undefined : this.mismatch();
    if (mismatch) this.#run.holdForNow(mismatch);
  }

  #deliver(outcome: Outcome, verb: Verb): void {
    const { key } = outcome;
    const { core, record } = this.#run;
    const credential =
      outcome.withheld && core.vault.get({ taskId: record.id, journalNumber: record.journalNumber, key });
    if (outcome.withheld && credential === undefined && "wait" in verb.does) {
      // The credential was in the memory of another process, so it has to be asked for again.
      return this.#suspend([{ ...verb.does, wait: this.journal.waits.get(key) ?? verb.does.wait }], Infinity);
    }
    // A callback can land just before the status that asks for it.
    if (record.awaits === key) this.#questions.withdraw(key);
    this.#waiting.delete(key);
    this.#cursor.advance();
    this.#verbs.delete(key);
    this.#deferred.delete(key);
    this.#nests.settle(key);
    // Another run may have finished it, while this one was suspended inside it.
    if ("work" in verb.does && verb.does.nest && !verb.result) this.#abandon(verb.does);
    this.#reach(key);
    verb.resolve(outcome.withheld ? { ...outcome, value: credential } : outcome);
    this.#schedule();
  }

  #beginDeferred(): void {
    for (const key of this.#deferred) {
      const does = this.#verbs.get(key)?.does;
      if (!does || (this.#leaving && "work" in does)) continue;
      this.#deferred.delete(key);
      if ("work" in does) void this.#perform(key, does);
      else this.#waiting.add(does);
    }
  }

  async #perform(key: string, attempt: Attempt): Promise<void> {
    const { nest } = attempt;
    if (nest) this.#nests.add(nest);
    const result = await this.#steps.perform(key, attempt);
    if (!this.#verbs.has(key)) return;
    if (result && this.#run.wake()) {
      const nested = nest && this.#closeNest(nest);
      attempt.onEnd(result);
      this.#record(key, nested ? { ...result, nested } : result);
      if (!nested) return;
      this.#reach(key);
    } else {
      if (nest) this.#nests.remove(nest);
      this.#deferred.add(key);
    }
    this.#schedule();
  }

  /** Forgets the verbs inside a nested step that has ended. Their promises never settle. True if it has had any. */
  #closeNest(nest: Nest): true | undefined {
    this.#nests.remove(nest);
    this.#cursor.close(nest.path);
    for (const key of nest.open) {
      const does = this.#verbs.get(key)?.does;
      if (!this.journal.ended.has(key)) this.#questions.drop(key);
      this.#waiting.delete(key);
      this.#steps.stopWaiting(key);
      this.#verbs.delete(key);
      this.#deferred.delete(key);
      if (does && "work" in does) this.#abandon(does);
    }
    return nest.isUsed || this.journal.nests.has(nest.path) || undefined;
  }

  #abandon(attempt: Attempt): void {
    if (attempt.nest) this.#closeNest(attempt.nest);
    attempt.onEnd(undefined);
  }

  #record(key: string, result: StepResult): void {
    this.#waiting.delete(key);
    const verb = this.#verbs.get(key);
    if (verb) verb.result = result;
    this.#run.write({ outcome: { key, at: this.#run.core.clock.now(), ...result } });
    this.#questions.withdraw(key);
  }

  #suspend(waits: readonly Awaited[], until: number): void {
    const question = questionAmong(waits);
    if (question && !this.#show(question)) return;
    const watched = waits.some(({ remote }) => remote);
    if (this.#run.phase === "active") this.#run.suspend(until, watched, this.#steps.queue);
  }

  /** False if that failed the task. */
  #show({ wait, show }: Awaited): boolean {
    try {
      if (show) this.#questions.show(wait, () => show(wait));
    } catch (error) {
      this.#run.fail(error);
    }
    return this.#run.phase === "active";
  }
}
