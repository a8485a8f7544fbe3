import { A2AError } from "../../protocol/errors.ts";
import type { StreamResponse } from "../../protocol/schema.ts";

type NextEvent = IteratorResult<StreamResponse>;

export interface StreamGuards {
  /** When the caller's credentials are next to be checked. Left out for an anonymous caller. */
  readonly trustedUntil: number | undefined;
  /** Checks them again. Gives the time of the next check, or nothing if they no longer let the caller in. */
  reauthenticate(): Promise<number | undefined>;
  onFirstEvent(event: StreamResponse): void;
  onError(error: unknown): void;
  /** Frees the stream's share of the limits. Harmless when repeated. */
  release(): void;
}

/**
 * A stream of events that ends when its caller's credentials stop counting. It is no generator, since one would cost
 * every event several turns of the microtask queue.
 */
export class GuardedStream implements AsyncIterableIterator<StreamResponse> {
  readonly #events: AsyncIterator<StreamResponse>;
  readonly #guards: StreamGuards;
  #trustedUntil: number | undefined;
  #hasBegun = false;

  constructor(events: AsyncIterator<StreamResponse>, guards: StreamGuards) {
    this.#events = events;
    this.#guards = guards;
    this.#trustedUntil = guards.trustedUntil;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<NextEvent> {
    return this.#events.next().then(this.#pass, this.#fail);
  }

  async return(): Promise<NextEvent> {
    this.#guards.release();
    return (await this.#events.return?.()) ?? { done: true, value: undefined };
  }

  readonly #pass = (step: NextEvent): NextEvent | Promise<NextEvent> => {
    if (step.done) {
      this.#guards.release();
    } else if (!this.#hasBegun) {
      // The first event always goes out, since it names the task to come back to.
      this.#hasBegun = true;
      this.#guards.onFirstEvent(step.value);
    } else if (this.#trustedUntil !== undefined && Date.now() >= this.#trustedUntil) {
      return this.#passIfStillTrusted(step);
    }
    return step;
  };

  async #passIfStillTrusted(step: NextEvent): Promise<NextEvent> {
    this.#trustedUntil = await this.#guards.reauthenticate();
    if (this.#trustedUntil !== undefined) return step;
    await this.#events.return?.();
    // Not UNAUTHENTICATED: clients take that as final, and resume after this.
    return this.#fail(
      new A2AError("UNAVAILABLE", "This stream's token has expired or no longer counts. Subscribe again."),
    );
  }

  readonly #fail = (error: unknown): never => {
    this.#guards.release();
    this.#guards.onError(error);
    throw error;
  };
}
