import { sha256 } from "#platform";
import type { Clock } from "./clock.ts";

/** An instant, in milliseconds and as the protocol writes it. */
export interface Time {
  readonly instant: number;
  readonly timestamp: string;
}

/**
 * When the last id was made, and how many were made before it in that millisecond. It goes with the clock, since a test's
 * clock stands still while one process takes over from another.
 */
const lastByClock = new WeakMap<Clock, { instant: number; sequence: number }>();

/** Makes ids and timestamps by a clock. */
export class Ids {
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A UUIDv7 with a counter (RFC 9562 §6.2) and 62 random bits. Those of one process sort in the order of their making. */
  next(): string {
    const instant = this.#clock.now();
    const last = lastByClock.get(this.#clock);
    const sequence = instant === last?.instant ? Math.min(last.sequence + 1, 0xfff) : 0;
    lastByClock.set(this.#clock, { instant, sequence });
    const time = instant.toString(16).padStart(12, "0");
    const counter = sequence.toString(16).padStart(3, "0");
    // The last two groups of a random UUID are its variant and 62 random bits.
    return [time.slice(0, 8), time.slice(8), `7${counter}`, crypto.randomUUID().slice(19)].join("-");
  }

  time(): Time {
    const instant = this.#clock.now();
    return { instant, timestamp: new Date(instant).toISOString() };
  }
}

/** When a UUIDv7 was made. */
export function instantOfId(id: string): number {
  return Number.parseInt(id.slice(0, 8) + id.slice(9, 13), 16);
}

/** 132 bits of SHA-256, in 22 characters. */
export function digest(text: string): string {
  return sha256(text, "base64url").slice(0, 22);
}

/** A UUID (version 8) that depends on `text` alone. */
export function uuidFrom(text: string): string {
  const hex = sha256(text, "hex");
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-8${hex.slice(15, 18)}-${hex.slice(18, 30)}`;
}
