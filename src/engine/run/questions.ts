import type { Part, TaskState } from "../../protocol/schema.ts";
import type { Wait } from "../../tasks/entries.ts";
import type { RunContext } from "./context.ts";
import { statusEntry } from "./statuses.ts";

/** What a task awaits under `authRequired`. The handler itself knows when that is over. */
export const CREDENTIAL = "credential";

/** How a wait is shown to the caller. */
export interface ShownQuestion {
  readonly state: TaskState;
  readonly parts: Part[];
  readonly confidential?: Part[];
}

/** The question that a task shows in the middle of a turn, and what its caller still has to be told. */
export class Questions {
  readonly #run: RunContext;
  /** The key of the latest question put, which may not be committed yet. */
  #asked: string | undefined;
  #notices: Part[] | undefined;

  constructor(run: RunContext) {
    this.#run = run;
    this.refresh();
  }

  /** Takes the question shown from the record, which others may have changed while the run held no lease. */
  refresh(): void {
    this.#asked = this.#run.record.awaits;
  }

  get isOpen(): boolean {
    const { record } = this.#run;
    if (record.awaits !== undefined && record.awaits !== CREDENTIAL) return true;
    return this.#asked !== undefined && !record.journal.ended.has(this.#asked);
  }

  /** Shows the question, unless it is shown already. */
  show({ key, auth }: Wait, question: () => ShownQuestion): void {
    if (this.#asked === key) return;
    const { state, parts, confidential } = question();
    const { core, record } = this.#run;
    this.#asked = key;
    this.#run.write({ ...statusEntry(core, record, state, parts), confidential, awaits: key, outOfBand: auth });
  }

  /** Takes the question back, if it is the one shown. */
  withdraw(key: string): void {
    if (this.#asked === key) this.#run.write(statusEntry(this.#run.core, this.#run.record, "TASK_STATE_WORKING"));
  }

  /** The same for a wait that will never have an outcome. */
  drop(key: string): void {
    this.withdraw(key);
    if (this.#asked === key) this.#asked = undefined;
  }

  /** Has the next question, or else the end of the turn, begin with this text. Progress might go unseen. */
  addNotice(text: string): void {
    this.#notices = [...(this.#notices ?? []), { text }];
  }

  takeNotices(): Part[] {
    const notices = this.#notices ?? [];
    this.#notices = undefined;
    return notices;
  }
}
