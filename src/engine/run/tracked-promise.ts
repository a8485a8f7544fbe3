type Reaction = ((value: never) => unknown) | null | undefined;

/** One call of `then`. */
interface Listeners {
  readonly onValue: Reaction;
  readonly onError: Reaction;
  /** What it returned. */
  readonly derived: TrackedPromise<unknown>;
}

/** The listeners that a tracked promise has called. Any other promise with such a listener has lost a race. */
const called = new WeakSet<object>();

/**
 * A promise that knows what a handler has done with it, and with those that it has derived from it.
 *
 * The language has `await`, `then` and `Promise.resolve` each read a promise's `constructor`, so a getter there counts every
 * use. It answers Promise, which has two effects. An `await` does not call `then`. And `Promise.race`, `any` and `all` call
 * `Promise.resolve` and then `then` on the promise itself, with a nameless function that all their entrants share.
 */
export class TrackedPromise<T> extends Promise<T> {
  state: "pending" | "fulfilled" | "rejected" = "pending";
  /** Is told before each use of it, or of a promise derived from it. */
  onUse: (() => void) | undefined;
  /** How often `constructor` has been read. */
  #reads = 0;
  readonly #listeners: Listeners[] = [];

  static {
    Object.defineProperty(TrackedPromise.prototype, "constructor", {
      get(this: object): PromiseConstructor {
        if (#reads in this) {
          this.onUse?.();
          this.#reads++;
        }
        return Promise;
      },
    });
  }

  constructor(source: Promise<T>, onSettled?: () => void) {
    super((resolve) => resolve(source));
    const settle = (state: "fulfilled" | "rejected", listener: "onValue" | "onError") => (): void => {
      this.state = state;
      for (const { [listener]: each } of this.#listeners) if (each) called.add(each);
      onSettled?.();
    };
    source.then(settle("fulfilled", "onValue"), settle("rejected", "onError"));
  }

  /** Keeps its rejection from being reported as unhandled. That is no use of it. */
  mute(): this {
    super.then(undefined, () => {});
    this.#reads--;
    return this;
  }

  get isUsed(): boolean {
    return this.#reads > 0;
  }

  /** Whether nothing but `await` has used it. */
  get isOnlyAwaited(): boolean {
    return this.isUsed && this.#listeners.length === 0;
  }

  /** Whether `catch` has been called on it. */
  get isCaught(): boolean {
    return this.#listeners.some(({ onValue }) => !onValue);
  }

  /** Whether its value can only go to `Promise.race` and its kin. */
  get isOnlyRacing(): boolean {
    let reads = 0;
    for (const listeners of this.#listeners) {
      if (!isEntry(listeners) && !listeners.derived.isOnlyRacing) return false;
      reads += isEntry(listeners) ? 2 : 1;
    }
    return reads > 0 && reads === this.#reads;
  }

  /** Whether it is in some race that another tracked promise has decided. */
  get hasLostARace(): boolean {
    return this.#listeners.some((each) => (isEntry(each) ? isDecided(each) : each.derived.hasLostARace));
  }

  /** Whether its value can only go to races that are over. */
  get isUnwanted(): boolean {
    return (
      this.isOnlyRacing && this.#listeners.every((each) => (isEntry(each) ? isDecided(each) : each.derived.isUnwanted))
    );
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise
  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    const derived = new TrackedPromise(super.then(onValue, onError));
    derived.onUse = () => this.onUse?.();
    // A loop may enter it in a race each round. One race that is over tells as much as many.
    if (this.#listeners.length > 1 && this.#listeners.slice(-2).every((each) => isEntry(each) && isDecided(each))) {
      this.#listeners.pop();
      this.#reads -= 2;
    }
    this.#listeners.push({ onValue, onError, derived });
    return derived;
  }

  override finally(onFinally?: (() => void) | null): Promise<T> {
    const derived = super.finally(onFinally);
    // It has read `constructor` itself, and again through `then`.
    this.#reads--;
    return derived;
  }
}

/** Whether a race may have made this call of `then`. A race ignores what that returns. */
function isEntry({ onValue, onError, derived }: Listeners): boolean {
  return onValue?.name === "" && onError?.name === "" && !derived.isUsed;
}

function isDecided({ onValue, onError }: Listeners): boolean {
  return [onValue, onError].some((listener) => !!listener && called.has(listener));
}
