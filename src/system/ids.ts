import { sha256 } from "#platform";
import { idPrefixAt } from "../protocol/uuid-time.ts";
import type { Clock } from "./clock.ts";

/** An instant, in milliseconds and as the protocol writes it. */
export interface Time {
  readonly instant: number;
  readonly timestamp: string;
}

/** What the ids and timestamps of one millisecond share. Formatting it for each would add about 5% to a send. */
interface Millisecond {
  readonly time: Time;
  /** A UUIDv7 up to its counter. */
  readonly idPrefix: string;
  idsMade: number;
}

/** It goes with the clock, since a test's clock stands still while one process takes over from another. */
const latestByClock = new WeakMap<Clock, Millisecond>();

/** Makes ids and timestamps by a clock. */
export class Ids {
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A UUIDv7 with a counter (RFC 9562 §6.2) and 62 random bits. Those of one process sort in the order of their making. */
  next(): string {
    const now = this.#now();
    const versionAndCounter = 0x7000 + Math.min(now.idsMade++, 0xfff);
    // The last two groups of a random UUID are its variant and 62 random bits.
    return [now.idPrefix, versionAndCounter.toString(16), crypto.randomUUID().slice(19)].join("-");
  }

  time(): Time {
    return this.#now().time;
  }

  #now(): Millisecond {
    const instant = this.#clock.now();
    const latest = latestByClock.get(this.#clock);
    if (latest?.time.instant === instant) return latest;
    const time = { instant, timestamp: new Date(instant).toISOString() };
    const now = { time, idPrefix: idPrefixAt(instant), idsMade: 0 };
    latestByClock.set(this.#clock, now);
    return now;
  }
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
