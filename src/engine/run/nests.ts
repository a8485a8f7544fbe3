import { pathOf } from "../../tasks/nesting.ts";
import { PendingWork } from "./pending-work.ts";

/** One attempt at a nested step, while its function runs. */
export class Nest {
  readonly path: string;
  /** What its function has begun. It is finished before the step is, as a handler's is before its task. */
  readonly pendingWork = new PendingWork();
  /** Whether its function has called a verb. */
  isUsed = false;
  /** Is told when it begins to wait for its verbs, and when it goes on with its own work. */
  onWaiting: ((isWaiting: boolean) => void) | undefined;
  /** The keys of the verbs directly inside it that have no result yet. */
  readonly open = new Set<string>();

  constructor(path: string) {
    this.path = path;
  }
}

/** The nested steps that are running. One that waits for its verbs is not at work itself, and does not keep its task in memory. */
export class Nests {
  readonly #byPath = new Map<string, Nest>();
  #waiting = 0;

  /** How many wait for their verbs. */
  get waiting(): number {
    return this.#waiting;
  }

  /** Whether any does work of its own, after which it may call a verb. */
  get isAnyAtWork(): boolean {
    return this.#byPath.size > this.#waiting;
  }

  at(path: string): Nest | undefined {
    return this.#byPath.get(path);
  }

  add(nest: Nest): void {
    this.#byPath.set(nest.path, nest);
  }

  remove(nest: Nest): void {
    if (this.#byPath.delete(nest.path) && nest.open.size > 0) this.#waiting--;
  }

  /** A verb has been called. */
  open(key: string): void {
    const nest = this.#byPath.get(pathOf(key));
    if (!nest) return;
    nest.isUsed = true;
    if (nest.open.add(key).size > 1) return;
    this.#waiting++;
    nest.onWaiting?.(true);
  }

  /** It has been given its result. */
  settle(key: string): void {
    const nest = this.#byPath.get(pathOf(key));
    if (!nest?.open.delete(key) || nest.open.size > 0) return;
    this.#waiting--;
    nest.onWaiting?.(false);
  }
}
