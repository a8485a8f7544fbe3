import type { Outcome } from "../../tasks/entries.ts";
import { type Queue, shareOf } from "../../tasks/queues.ts";
import type { RunContext } from "./context.ts";
import type { Nest } from "./nests.ts";
import { SlotRequest } from "./slot-request.ts";

export type StepResult = Omit<Outcome, "key" | "at">;

/** One attempt at a step. */
export interface Attempt {
  /** It never rejects. */
  work(): Promise<StepResult>;
  /** `key` is a digest. */
  readonly limit: { readonly key: string; readonly max: number } | undefined;
  /** Given if `work` may call verbs. */
  readonly nest: Nest | undefined;
  /** Is called straight before the attempt's outcome is written, or with none if that will not be. */
  onEnd(result: StepResult | undefined): void;
}

/** What steps need of their run, beside what the verbs do. */
export interface SteppingRun extends RunContext {
  readonly writer: { readonly confirmedAt: number };
  requestSlot(request: SlotRequest): void;
}

/** A step starts without asking the store only this soon after a commit was sent, and in the tick of its answer. */
const FRESH = 100;

/** Starts a run's steps when they may start, and keeps track of those that have. */
export class Steps {
  /** Whether the store has answered a commit in this turn of the event loop. */
  isFresh = true;
  /** The latest patch that the run has written. No step starts before that is committed. */
  patch: string | undefined;
  readonly #run: SteppingRun;
  readonly #onRequestChange: () => void;
  readonly #requests = new Map<string, SlotRequest>();
  /** The steps that are running, and that the journal does not know of. */
  readonly #unrecorded = new Set<string>();
  #cancelTimer: (() => void) | undefined;
  /** Whether the log says that the run only waits for a slot. */
  #isExcused = false;

  /** @param onRequestChange Is told whenever a step's request for a slot has changed. */
  constructor(run: SteppingRun, onRequestChange: () => void) {
    this.#run = run;
    this.#onRequestChange = onRequestChange;
  }

  /** The steps that have been refused a slot. They do not keep their task from being suspended. */
  get refused(): SlotRequest[] {
    return [...this.#requests.values()].filter(({ state }) => state === "refused");
  }

  /**
   * Keeps a crash from counting against a task that has crashed before, if all that it does is to wait in line for a slot.
   * @param busy How many of its verbs are neither waits nor refused.
   */
  excuseIfInLine(busy: number): void {
    if (this.#isExcused || busy === 0 || this.#run.record.suspicion.crashes === 0) return;
    this.#isExcused = busy === [...this.#requests.values()].filter(({ state }) => state === "inLine").length;
    if (this.#isExcused) this.#run.write({ inLine: true });
  }

  /** Where a task waits that is suspended now. */
  get queue(): Queue | undefined {
    const [first] = this.refused;
    return first && { kind: "limit", key: first.key, max: first.max, share: shareOf(this.#run.record.owner) };
  }

  /** Gives `undefined` if the step did not start. */
  async perform(key: string, attempt: Attempt): Promise<StepResult | undefined> {
    const { limit } = attempt;
    const run = this.#run;
    if (!this.#isConfirmed) await this.#confirm();
    if (run.phase !== "active") return undefined;
    const slot = limit && (await this.#slotUnder(key, limit));
    try {
      if (slot?.state === "granted") {
        if (this.#isExcused || run.record.isInLine) run.write({ began: key });
        this.#isExcused = false;
        await this.#confirm();
      }
      if (run.phase !== "active" || slot?.state === "ended") return undefined;
      if (!run.record.journal.reached.has(key)) this.#unrecorded.add(key);
      return await attempt.work();
    } finally {
      this.#unrecorded.delete(key);
      slot?.end();
    }
  }

  /** Has the journal told of the steps that still run a moment from now. Code without one of them must not go on. */
  recordSoon(): void {
    if (this.#unrecorded.size === 0 || this.#cancelTimer) return;
    const { clock } = this.#run.core;
    this.#cancelTimer = clock.after(clock.shortWait, () => this.recordNow());
  }

  recordNow(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    if (this.#run.phase === "active") for (const began of this.#unrecorded) this.#run.write({ began });
    this.#unrecorded.clear();
  }

  /** Those that wait for a slot, or only the one with this key, do not start. */
  stopWaiting(only?: string): void {
    for (const [key, request] of this.#requests) {
      if (only !== undefined && key !== only) continue;
      request.end();
      this.#requests.delete(key);
    }
  }

  /** A step starts only straight after the store has confirmed the lease: never after a cancel or a takeover. */
  get #isConfirmed(): boolean {
    const { patch } = this;
    return this.isFresh && this.#age <= FRESH && (patch === undefined || this.#run.record.journal.patches.has(patch));
  }

  get #age(): number {
    return this.#run.core.clock.now() - this.#run.writer.confirmedAt;
  }

  async #confirm(): Promise<void> {
    const run = this.#run;
    do await run.committed();
    while (run.phase === "active" && this.#age > run.core.lease / 2);
  }

  /** Gives the request once it has been granted, or has ended. */
  async #slotUnder(key: string, limit: NonNullable<Attempt["limit"]>): Promise<SlotRequest> {
    const run = this.#run;
    const request = new SlotRequest({
      ...limit,
      taskId: run.record.id,
      fence: run.fence,
      since: run.core.clock.now(),
    });
    this.#requests.set(key, request);
    run.requestSlot(request);
    this.#onRequestChange();
    while (request.isWaiting) {
      await (request.state === "inLine" ? run.whileWaiting(request.changed()) : request.changed());
      this.#onRequestChange();
    }
    if (this.#requests.get(key) === request) this.#requests.delete(key);
    return request;
  }
}
