import type { Wait } from "../../tasks/entries.ts";
import type { RemoteQuestion } from "../remote-watcher.ts";
import type { RunContext } from "./context.ts";
import type { Interest } from "./pending-work.ts";
import type { ShownQuestion } from "./questions.ts";
import type { StepResult } from "./steps.ts";

/** Something to wait for. */
export interface Awaited {
  /** Recorded when the wait first begins. A replay keeps what was recorded. */
  readonly wait: Wait;
  /** What the task shows its caller while it is suspended on this wait. */
  readonly show?: (wait: Wait) => ShownQuestion;
  /** The wait also ends when this question is answered at the agent that asks it. */
  readonly remote?: RemoteQuestion;
  /** A wait that has lost a race takes no signal, and its question gives way to others, until it is awaited again. */
  readonly interest?: Interest;
}

/** The waits that a handler has begun and that have no result yet. It ends those whose signal or time has come. */
export class OpenWaits {
  readonly #run: RunContext;
  readonly #end: (key: string, result: StepResult) => void;
  readonly #byKey = new Map<string, Awaited>();

  /** @param end Records a wait's result, and deletes it here. */
  constructor(run: RunContext, end: (key: string, result: StepResult) => void) {
    this.#run = run;
    this.#end = end;
  }

  get size(): number {
    return this.#byKey.size;
  }

  get all(): Awaited[] {
    return [...this.#byKey.values()];
  }

  add(awaited: Awaited): void {
    const { key } = awaited.wait;
    const recorded = this.#run.record.journal.waits.get(key);
    if (!recorded) this.#run.write({ wait: awaited.wait });
    this.#byKey.set(key, { ...awaited, wait: recorded ?? awaited.wait });
    this.#watch(awaited);
  }

  delete(key: string): void {
    if (this.#byKey.get(key)?.remote) this.#run.core.remoteWatcher.stop(this.#run.record.id, key);
    this.#byKey.delete(key);
  }

  /** While the task was in other hands, this process may have stopped watching other agents for it. */
  watchAgain(): void {
    for (const awaited of this.#byKey.values()) this.#watch(awaited);
  }

  /**
   * Ends those that are over, and gives the earliest time of the rest.
   * @param onTheirWay Gives the results that have been written, and that the handler has not got yet.
   */
  endDue(onTheirWay: () => StepResult[]): number {
    const now = this.#run.core.clock.now();
    const areSignalsLeft = !this.#handOutSignals(onTheirWay);
    let earliest = Infinity;
    for (const [key, { wait }] of this.#byKey) {
      const { until = Infinity, name } = wait;
      if (until > now) earliest = Math.min(until, earliest);
      else if (name === undefined || !areSignalsLeft) this.#end(key, { expired: true });
    }
    return earliest;
  }

  /** Gives each signal, in their order, to the first wait that wants it. False if some have to wait for a later call. */
  #handOutSignals(onTheirWay: () => StepResult[]): boolean {
    const { signals } = this.#run.record;
    if (!signals?.size) return true;
    const taken = new Set(onTheirWay().map(({ signal }) => signal));
    for (const [position, { name, value }] of signals) {
      const taker = taken.has(position) ? undefined : this.#takerOf(name);
      if (!taker) continue;
      // An outcome that is on its way may win the race that this wait is in, and the signal would be lost.
      if (taken.size > 0 && taker.interest?.isRacing()) return false;
      this.#end(taker.wait.key, { signal: position, value });
      taken.add(position);
    }
    return true;
  }

  #takerOf(name: string): Awaited | undefined {
    for (const awaited of this.#byKey.values())
      if (awaited.wait.name === name && !awaited.wait.auth && !awaited.interest?.isLost()) return awaited;
    return undefined;
  }

  #watch({ wait: { key }, remote }: Awaited): void {
    const { core, record } = this.#run;
    if (remote) core.remoteWatcher.watch({ taskId: record.id, journalNumber: record.journalNumber, key }, remote);
  }
}

/** The caller sees one question at a time: the first that the handler asked, of those that it still wants answered. */
export function questionAmong(waits: readonly Awaited[]): Awaited | undefined {
  const questions = waits.filter(({ show }) => show);
  return questions.find(({ interest }) => !interest?.isLost()) ?? questions[0];
}
