import { ConnectionError } from "../../bindings/transport.ts";
import { type Duration, toMilliseconds } from "../../protocol/duration.ts";

/** When a client stops calling an agent that keeps failing. */
export interface BreakerPolicy {
  /** How many calls in a row have to fail before the agent is left alone. 5 by default. */
  failures?: number;
  /** How long it is then left alone, before one call tries it again. Five seconds by default. */
  pause?: Duration;
}

/** The call was not made, because the calls before it failed. Its `cause` is the last of those failures. */
export class CircuitOpenError extends ConnectionError {
  override readonly name: string = "CircuitOpenError";
}

/** Spares an agent that keeps failing, and spares its callers the wait. */
export class Breaker {
  readonly #limit: number;
  readonly #pause: number;
  #failures = 0;
  #last: unknown;
  #openUntil = 0;

  constructor({ failures = 5, pause = 5000 }: BreakerPolicy = {}) {
    if (!(failures >= 1)) throw new TypeError("breaker.failures must be 1 or more");
    this.#limit = failures;
    this.#pause = toMilliseconds(pause, "breaker.pause");
  }

  /** Throws unless a call may be made now. */
  admit(): void {
    if (this.#failures < this.#limit) return;
    const left = this.#openUntil - Date.now();
    if (left > 0) {
      const message = `The agent failed ${this.#failures} calls in a row, and is not called for another ${left} ms`;
      throw new CircuitOpenError(message, { cause: this.#last, unsent: true });
    }
    this.#openUntil = Date.now() + this.#pause;
  }

  answered(): void {
    this.#failures = 0;
  }

  failed(error: unknown): void {
    this.#failures++;
    this.#last = error;
    this.#openUntil = Date.now() + this.#pause;
  }
}
