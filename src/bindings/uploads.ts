import { A2AError } from "../protocol/errors.ts";

/** What keeping a chunk costs beside its bytes, so that a body sent a byte at a time counts for what it takes. */
const CHUNK_COST = 256;
const SMALL_REQUEST = 64 * 1024;
/** Large requests leave the rest to small ones. */
const LARGE_SHARE = 7 / 8;
/** A request may take this many times `patience` to arrive, however steadily it comes. */
export const WHOLE_REQUEST_FACTOR = 10;

/** What one request holds while it arrives. */
export interface Upload {
  /** False if there is no room. The request is then to be dropped, and refused with `uploadsFull()`. */
  hold(bytes: number): boolean;
  /** Harmless when repeated. */
  release(): void;
}

/** Bounds the memory that all unfinished requests of a server hold together. */
export class Uploads {
  #total = 0;
  readonly #limit: number;

  constructor(limit: number) {
    this.#limit = limit;
  }

  begin(): Upload {
    let held = 0;
    return {
      hold: (bytes) => {
        const cost = bytes + CHUNK_COST;
        if (this.#total + cost > this.#limit * (held + cost > SMALL_REQUEST ? LARGE_SHARE : 1)) return false;
        held += cost;
        this.#total += cost;
        return true;
      },
      release: () => {
        this.#total -= held;
        held = 0;
      },
    };
  }
}

export function uploadsFull(): A2AError {
  return new A2AError("UNAVAILABLE", "The server is receiving too much at once. Try again shortly.", { retryAfter: 1 });
}
