/** A promise that knows whether anyone has awaited it. */
class Watched<T> extends Promise<T> {
  awaited = false;

  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.awaited = true;
    return super.then(onValue, onError);
  }
}

/** A rejection that nobody awaits yet would end the process, and every other task with it. */
export function muted<P extends Promise<unknown>>(promise: P): P {
  Promise.prototype.then.call(promise, undefined, () => {});
  return promise;
}

/** Work that a handler began. If it forgets an `await`, the task still waits for that work, and fails with it. */
export class LooseEnds {
  readonly #open = new Map<Watched<unknown>, { readonly always: boolean }>();

  /** @param always Wait for it even if the handler awaited it, as in a race, and went on. */
  track<T>(work: Promise<T>, always = false): Promise<T> {
    const watched = muted(new Watched<T>((resolve) => resolve(work)));
    this.#open.set(watched, { always });
    work.then(
      () => this.#open.delete(watched),
      () => watched.awaited && this.#open.delete(watched),
    );
    return watched;
  }

  async finish(): Promise<void> {
    for (const [work, { always }] of this.#open) {
      if (!work.awaited) await work;
      else if (always) await work.catch(() => {});
    }
  }
}
