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
