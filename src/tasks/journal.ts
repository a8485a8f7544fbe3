import { digest } from "../system/ids.ts";
import type { Outcome, Patch, Turn, Wait } from "./entries.ts";
import { outside, pathInside, pathsAround } from "./nesting.ts";

/** What a handler has done since its turn began, or since it continued as new. */
export class Journal {
  /** In the order in which they were recorded, which is the order in which the handler gets them. */
  readonly outcomes: Outcome[] = [];
  /** The same, by key. */
  readonly ended = new Map<string, Outcome>();
  readonly waits = new Map<string, Wait>();
  /** The waits that have no outcome yet. */
  readonly openWaits = new Map<string, Wait>();
  /**
   * What a replay has to come to although it has no outcome: open waits, steps that have begun, and patches. Each key has
   * the number of outcomes that were recorded before it.
   */
  readonly reached = new Map<string, number>();
  /** The keys of the patches that this journal has. */
  readonly patches = new Set<string>();
  /** The waits that have a callback, by a digest of their token. */
  readonly callbacks = new Map<string, Wait>();
  /** Of the outputs that a replay must not repeat. */
  readonly marks = new Set<string>();
  /** The paths of the attempts that have verbs inside them. */
  readonly nests = new Set<string>();
  /** Those that have ended. Nothing inside them counts any more. */
  readonly closedNests = new Set<string>();
  /** What each call of `task.messages` has taken, by its key, if anything. Each has its position in the log. */
  readonly messages = new Map<string, ReadonlyMap<number, Turn>>();
  /** The attempts whose chunks make up the answer, in its order, and how many parts each has there. */
  emitted: { readonly key: string; readonly length: number }[] = [];
  /** Whether a wait has been given a credential, which is only in some process's memory. */
  hasCredential = false;

  beginWait(wait: Wait): void {
    this.waits.set(wait.key, wait);
    if (!this.ended.has(wait.key)) this.openWaits.set(wait.key, wait);
    if (wait.token) this.callbacks.set(digest(wait.token), wait);
    this.reach(wait.key);
  }

  patch({ key, deprecated }: Patch): void {
    this.patches.add(key);
    if (!deprecated) this.reach(key);
  }

  reach(key: string): void {
    if (this.ended.has(key) || this.reached.has(key)) return;
    const paths = pathsAround(key);
    for (const path of paths) this.nests.add(path);
    if (!paths.some((path) => this.closedNests.has(path))) this.reached.set(key, this.outcomes.length);
  }

  /** False if the key had its outcome already. */
  end(outcome: Outcome): boolean {
    if (this.ended.has(outcome.key)) return false;
    this.ended.set(outcome.key, outcome);
    this.outcomes.push(outcome);
    this.openWaits.delete(outcome.key);
    this.reached.delete(outcome.key);
    if (outcome.withheld) this.hasCredential = true;
    for (const path of pathsAround(outcome.key)) this.nests.add(path);
    if (outcome.nested) this.#close(pathInside(outcome.key));
    if (outcome.nested && outcome.error) this.emitted = outside(outcome.key, this.emitted);
    return true;
  }

  #close(path: string): void {
    this.closedNests.add(path);
    for (const key of this.reached.keys()) {
      if (!pathsAround(key).includes(path)) continue;
      this.reached.delete(key);
      this.openWaits.delete(key);
    }
  }
}
