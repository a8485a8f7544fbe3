/** How long to wait before something is tried again. */

/** Exponential backoff. Times are in milliseconds. */
export interface Backoff {
  /** The first wait. */
  readonly initial: number;
  /** No wait is longer. */
  readonly max: number;
  /** Each wait is so many times the one before. 2 by default. */
  readonly factor?: number;
  /** Shortens each wait by up to half, at random, so that callers who failed together do not return together. */
  readonly jitter?: boolean;
}

/** The next wait, after `earlierWaits` others in a row. So 0 gives the first. */
export function backoffDelay({ initial, max, factor = 2, jitter = false }: Backoff, earlierWaits: number): number {
  // The power overflows after a thousand waits, and 0 times infinity is NaN.
  const delay = initial === 0 ? 0 : Math.min(initial * factor ** earlierWaits, max);
  return jitter ? delay * (0.5 + Math.random() / 2) : delay;
}

/**
 * The whole seconds that a `Retry-After` header asks for (RFC 9110 §10.2.3), or `undefined` if it holds neither seconds
 * nor a date. A date in the past gives 0.
 */
export function parseRetryAfter(value: string | null | undefined, now: number = Date.now()): number | undefined {
  const text = value?.trim() ?? "";
  if (/^\d+$/.test(text)) return Number(text);
  // All three forms of an HTTP date begin with the weekday. `Date.parse` would also take "1.5" or "-1" for a date.
  if (!/^[a-z]{3}/i.test(text)) return undefined;
  // The oldest form names no zone, and means GMT.
  const date = Date.parse(/\d\d:\d\d:\d\d \d{4}$/.test(text) ? `${text} GMT` : text);
  return Number.isNaN(date) ? undefined : Math.max(Math.ceil((date - now) / 1000), 0);
}
