import { LRUCache } from "lru-cache";

const MINUTE = 60_000;

/** A token bucket for each key, which holds a minute's worth. */
export class RateLimiter {
  readonly #interval: number;
  readonly #now: () => number;
  /** When each key's bucket is full again. Past the bound, the keys that have been quiet longest start afresh. */
  readonly #fullAt = new LRUCache<string, number>({ maxSize: 100_000, sizeCalculation: () => 1 });

  constructor(perMinute: number, now: () => number) {
    this.#interval = MINUTE / perMinute;
    this.#now = now;
  }

  /** Seconds until the key has a token: 0 if it has one now. */
  retryAfter(key: string): number {
    // 0.99 of a token is enough, so that rounding never costs the last one.
    return Math.max(0, Math.ceil((this.#debt(key) + this.#interval * 0.99 - MINUTE) / 1000));
  }

  /** Takes a token, on credit if there is none. */
  consume(key: string): void {
    this.#fullAt.set(key, this.#now() + this.#debt(key) + this.#interval);
  }

  #debt(key: string): number {
    return Math.max(0, (this.#fullAt.get(key) ?? 0) - this.#now());
  }
}
