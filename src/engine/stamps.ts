import { sha256 } from "#platform";
import type { Clock } from "./clock.ts";

/** Makes ids and timestamps. Both are formatted once a millisecond, which matters at tens of thousands a second. */
export class Stamps {
  readonly #clock: Clock;
  #millisecond = -1;
  #prefix = "";
  #timestamp = "";
  #sequence = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A UUIDv7 with 62 random bits. Those of one process sort in the order in which they were made. */
  id(): string {
    this.#tick();
    const sequence = Math.min(this.#sequence++, 0xfff);
    // Joining gives one flat string, which is cheaper than a concatenation to keep and to look up.
    return [this.#prefix, (0x7000 + sequence).toString(16), crypto.randomUUID().slice(19)].join("-");
  }

  timestamp(): string {
    this.#tick();
    return this.#timestamp;
  }

  #tick(): void {
    const now = this.#clock.now();
    if (now === this.#millisecond) return;
    const hex = now.toString(16).padStart(12, "0");
    this.#millisecond = now;
    this.#prefix = `${hex.slice(0, 8)}-${hex.slice(8)}`;
    this.#timestamp = new Date(now).toISOString();
    this.#sequence = 0;
  }
}

/** 132 bits of SHA-256, in 22 characters. */
export function digest(text: string): string {
  return sha256(text, "base64url").slice(0, 22);
}

/** A UUID (version 8) that depends on `text` alone. */
export function uuidFrom(text: string): string {
  return sha256(text, "hex").replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, "$1-$2-8$3-8$4-$5");
}
