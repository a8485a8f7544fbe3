import type { Outcome } from "../../tasks/entries.ts";
import type { Journal } from "../../tasks/journal.ts";
import { pathsAround } from "../../tasks/nesting.ts";
import { describe } from "./keys.ts";
import { Mismatch } from "./mismatch.ts";

const WHY = "The code has changed since, or depends on something outside a step.";

/** How far a handler has come through its journal, and whether it takes the same way as the runs before it. */
export class JournalCursor {
  readonly #journal: Journal;
  readonly #isCalled: (key: string) => boolean;
  #delivered = 0;
  /** The paths of the nested steps that have ended in this run, which the journal may not know yet. */
  readonly #closedNests = new Set<string>();
  /** What of the journal's `reached` the handler has yet to come to, in the same order. */
  #ahead = new Map<string, number>();
  /** The fingerprints of recorded verbs in whose place the handler has called something else. */
  #displaced: Set<string> | undefined;
  /** The journal's fingerprints, by verb and all together. They are gathered once a first one differs. */
  #fingerprints: { readonly byVerb: Map<string, string[]>; readonly all: Set<string> } | undefined;

  /** @param isCalled Whether the handler has come to a key. It need not know those whose outcome it has been given. */
  constructor(journal: Journal, isCalled: (key: string) => boolean) {
    this.#journal = journal;
    this.#isCalled = isCalled;
    this.refresh();
  }

  /** Takes in what other runs have added to the journal. */
  refresh(): void {
    this.#ahead = new Map([...this.#journal.reached].filter(([key]) => !this.#isCalled(key)));
    this.#fingerprints = undefined;
  }

  reach(key: string): void {
    this.#ahead.delete(key);
  }

  /** The handler need not come to anything inside this nested step. */
  close(path: string): void {
    this.#closedNests.add(path);
    for (const key of this.#ahead.keys()) if (this.isClosed(key)) this.#ahead.delete(key);
  }

  /** Whether a key is inside a nested step that has ended. */
  isClosed(key: string): boolean {
    return pathsAround(key).some((path) => this.#closedNests.has(path) || this.#journal.closedNests.has(path));
  }

  /** The outcome that the handler gets next. */
  get next(): Outcome | undefined {
    for (; ; this.#delivered++) {
      const outcome = this.#journal.outcomes[this.#delivered];
      if (!outcome || !this.isClosed(outcome.key)) return outcome;
    }
  }

  advance(): void {
    this.#delivered++;
  }

  /** Whether the handler is at least as far as any earlier run of this turn got. */
  get atFrontier(): boolean {
    return this.#ahead.size === 0 && this.next === undefined;
  }

  /** The key that the handler has to come to, before it gets any more. */
  get awaited(): string | undefined {
    const key = this.next?.key;
    for (const [ahead, outcomesBefore] of this.#ahead)
      if (outcomesBefore <= this.#delivered) return ahead;
      else break;
    return key === undefined || this.#isCalled(key) ? undefined : key;
  }

  /** The first of all keys in the journal that the handler has not come to. */
  get unreached(): string | undefined {
    const isCalled = ({ key }: Outcome, index: number): boolean =>
      index < this.#delivered || this.#isCalled(key) || this.isClosed(key);
    const [ahead] = this.#ahead.keys();
    return this.awaited ?? this.#journal.outcomes.find((outcome, index) => !isCalled(outcome, index))?.key ?? ahead;
  }

  /** For a handler that ends, or is stuck, short of something that it once did. */
  mismatch(instead: string | undefined): Mismatch | undefined {
    const missed = this.atFrontier ? undefined : this.unreached;
    if (missed === undefined) return undefined;
    const now = instead === undefined ? "does not come to it" : `comes to ${describe(instead)}`;
    return new Mismatch(`Its journal has ${describe(missed)}, but the code now ${now}. ${WHY}`);
  }

  /**
   * Verbs of one name are told apart by their order. So if what one does has changed into what another has recorded, they
   * have changed places, and each would get the other's result. A change into anything else is an edit.
   */
  swap(key: string, fingerprint: string): Mismatch | undefined {
    const recorded = this.#journal.ended.get(key)?.fingerprint ?? this.#journal.waits.get(key)?.asked;
    if (recorded === fingerprint) return undefined;
    const isSwapped = recorded === undefined ? this.#displaced?.has(fingerprint) : this.#displace(key, fingerprint);
    if (!isSwapped) return undefined;
    return new Mismatch(`The code's ${describe(key)} is in the journal in another place. ${WHY}`);
  }

  /** Takes note that a recorded verb does something else now. True if that is recorded for another. */
  #displace(key: string, fingerprint: string): boolean {
    this.#fingerprints ??= fingerprintsIn(this.#journal);
    const own = this.#fingerprints.byVerb.get(verbOf(key)) ?? [];
    if (own.includes(fingerprint)) return false;
    this.#displaced ??= new Set();
    for (const each of own) this.#displaced.add(each);
    return this.#fingerprints.all.has(fingerprint);
  }
}

function fingerprintsIn({ outcomes, waits }: Journal): { byVerb: Map<string, string[]>; all: Set<string> } {
  const byVerb = new Map<string, string[]>();
  const all = new Set<string>();
  function add(key: string, fingerprint: string | undefined): void {
    if (fingerprint === undefined) return;
    byVerb.set(verbOf(key), [...new Set(byVerb.get(verbOf(key))).add(fingerprint)]);
    all.add(fingerprint);
  }
  for (const { key, fingerprint } of outcomes) add(key, fingerprint);
  for (const { key, asked } of waits.values()) add(key, asked);
  return { byVerb, all };
}

/** `ask#2` of `ask#2/reworded`. */
function verbOf(key: string): string {
  return key.replace(/(#\d+[^#/]*)[^#]*$/, "$1");
}
