/** Stops waiting for `work`, which goes on for whoever else waits, and throws the signal's reason. */
export function unlessAborted<T>(work: T | Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal === undefined || !(work instanceof Promise)) return Promise.resolve(work);
  return new Promise((resolve, reject) => {
    // A signal of our own takes the listener, since the user's may govern any number of calls.
    const own = AbortSignal.any([signal]);
    const giveUp = (): void => reject(signal.reason);
    if (own.aborted) giveUp();
    own.addEventListener("abort", giveUp);
    work.then(resolve, reject).finally(() => own.removeEventListener("abort", giveUp));
  });
}

/** A wait that a signal can end. It then throws the signal's reason. */
export function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, ms);
    signal?.addEventListener("abort", abort, { once: true });
  });
}
