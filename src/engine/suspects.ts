/** A task that may be what keeps killing its process, and runs in this one. */
export interface Suspect {
  /** It runs among no more than this many. */
  readonly among: number;
  /** If it is still running then, it makes way for other suspects. */
  readonly clearsAt: number;
  /** False once it has got further, or no longer runs here. */
  isSuspect(): boolean;
  clear(): void;
}

/** Keeps the suspects in one process few, whichever agent they are of. Other tasks run beside them as usual. */
export class Suspects {
  readonly #running = new Set<Suspect>();

  add(suspect: Suspect): void {
    this.#running.add(suspect);
  }

  /** When the next one is cleared by time alone. */
  get nextClearing(): number {
    return Math.min(...Array.from(this.#running, ({ clearsAt }) => clearsAt));
  }

  /** How many could start now that are to run among no more than so many. A lone suspect is never cleared by time. */
  roomFor(among: number, now: number): number {
    this.prune();
    if (this.#room(among) > 0) return this.#room(among);
    for (const suspect of this.#running) if (suspect.clearsAt <= now && this.#running.delete(suspect)) suspect.clear();
    return this.#room(among);
  }

  prune(): void {
    for (const suspect of this.#running) if (!suspect.isSuspect()) this.#running.delete(suspect);
  }

  #room(among: number): number {
    return Math.min(among, ...Array.from(this.#running, (suspect) => suspect.among)) - this.#running.size;
  }
}
