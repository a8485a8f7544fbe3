const MINUTE = 60_000;
/** Keys in one generation. Past it the generations turn early, which forgives the keys that have been quiet longest. */
const MOST_KEYS = 100_000;

/** A token bucket for each key, which holds a minute's worth. */
export class Rates {
  readonly #interval: number;
  readonly #now: () => number;
  /** When each key's bucket is full again. A key that is in neither generation has a full one. */
  #recent = new Map<string, number>();
  #older = new Map<string, number>();
  #turnsAt = 0;

  constructor(perMinute: number, now: () => number) {
    this.#interval = MINUTE / perMinute;
    this.#now = now;
  }

  /** Seconds until the key has a token: 0 if it has one now. */
  wait(key: string): number {
    // Less a hair, so that rounding never costs the last token.
    return Math.max(0, Math.ceil((this.#debt(key) + this.#interval * 0.99 - MINUTE) / 1000));
  }

  /** Takes a token, on credit if there is none. */
  spend(key: string): void {
    const now = this.#now();
    const fullAt = now + this.#debt(key) + this.#interval;
    if (now >= this.#turnsAt || this.#recent.size >= MOST_KEYS) {
      this.#older = this.#recent;
      this.#recent = new Map();
      this.#turnsAt = now + MINUTE;
    }
    this.#recent.set(key, fullAt);
  }

  #debt(key: string): number {
    return Math.max(0, (this.#recent.get(key) ?? this.#older.get(key) ?? 0) - this.#now());
  }
}
