import { sha256 } from "#platform";
import type { Clock } from "./clock.ts";

const HEX = Array.from("0123456789abcdef", (digit) => digit.charCodeAt(0));
/** Where a UUIDv7's text has digits of the sequence, and where random ones that are free of the variant. */
const SEQUENCE_DIGITS = [17, 16, 15];
const RANDOM_DIGITS = [20, 21, 22, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35];
const VARIANT_DIGIT = 19;

/** Makes ids and timestamps. The time is formatted once a millisecond, which matters at tens of thousands a second. */
export class Stamps {
  readonly #clock: Clock;
  /** The characters of the next id. Made of them at once, it is one flat string, which is cheap to keep and look up. */
  readonly #id = Array.from("00000000-0000-7000-8000-000000000000", (each) => each.charCodeAt(0));
  readonly #random = new Uint8Array(4096);
  #used = this.#random.length;
  #millisecond = -1;
  #timestamp = "";
  #sequence = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A UUIDv7 with 62 random bits. Those of one process sort in the order in which they were made. */
  id(): string {
    this.#tick();
    let sequence = Math.min(this.#sequence++, 0xfff);
    for (const at of SEQUENCE_DIGITS) {
      this.#put(at, sequence);
      sequence >>= 4;
    }
    this.#put(VARIANT_DIGIT, 8 | (this.#randomByte() & 3));
    for (const at of RANDOM_DIGITS) this.#put(at, this.#randomByte());
    return String.fromCharCode(...this.#id);
  }

  timestamp(): string {
    this.#tick();
    return this.#timestamp;
  }

  #put(at: number, digit: number): void {
    this.#id[at] = HEX[digit & 15] as number;
  }

  #randomByte(): number {
    if (this.#used === this.#random.length) {
      crypto.getRandomValues(this.#random);
      this.#used = 0;
    }
    return this.#random[this.#used++] as number;
  }

  #tick(): void {
    const now = this.#clock.now();
    if (now === this.#millisecond) return;
    const hex = now.toString(16).padStart(12, "0");
    for (let digit = 0; digit < 12; digit++) this.#id[digit < 8 ? digit : digit + 1] = hex.charCodeAt(digit);
    this.#millisecond = now;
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
