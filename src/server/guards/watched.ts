import type { StreamResponse } from "../../protocol/schema.ts";

export type Step = IteratorResult<StreamResponse>;

/** A stream whose steps and failure pass through functions, and that says when its caller closes it. */
export class Watched implements AsyncIterableIterator<StreamResponse> {
  readonly #events: AsyncIterator<StreamResponse>;
  readonly #step: (step: Step) => Step | Promise<Step>;
  readonly #fail: (error: unknown) => never;
  readonly #close: () => void;

  constructor(
    events: AsyncIterator<StreamResponse>,
    step: (step: Step) => Step | Promise<Step>,
    fail: (error: unknown) => never,
    close: () => void,
  ) {
    this.#events = events;
    this.#step = step;
    this.#fail = fail;
    this.#close = close;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<Step> {
    return this.#events.next().then(this.#step, this.#fail);
  }

  async return(): Promise<Step> {
    this.#close();
    return (await this.#events.return?.()) ?? { done: true, value: undefined };
  }
}
