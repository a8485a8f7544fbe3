import { type Duration, toMilliseconds } from "../../protocol/duration.ts";

/** A call took longer than its `timeout`. A task that it started goes on. */
export class DeadlineError extends Error {
  override readonly name: string = "DeadlineError";
}

/** A timer fires at once if it is set for longer. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** When a call's time is up. It is a symbol so that it passes the checks of a user's options. */
export const DEADLINE = Symbol();

export interface DeadlineOptions {
  [DEADLINE]?: number;
  signal?: AbortSignal;
  timeout?: Duration;
}

function start<T extends DeadlineOptions>(call: T, timeout: Duration): [timed: T, end: () => void] {
  const ms = toMilliseconds(timeout, "timeout");
  const deadline = new AbortController();
  const late = (): void => deadline.abort(new DeadlineError(`The agent did not finish answering within ${ms} ms`));
  const timer = setTimeout(late, Math.min(ms, LONGEST_TIMER));
  const signal = call.signal ? AbortSignal.any([call.signal, deadline.signal]) : deadline.signal;
  const at = Math.min(Date.now() + ms, call[DEADLINE] ?? Infinity);
  return [{ ...call, signal, [DEADLINE]: at }, () => clearTimeout(timer)];
}

/** Runs `work` with the timeout folded into the call's signal. */
export function withDeadline<T extends DeadlineOptions, R>(
  call: T,
  defaults: DeadlineOptions,
  work: (call: T) => Promise<R>,
): Promise<R> {
  const timeout = call.timeout ?? defaults.timeout;
  if (timeout === undefined) return work(call);
  const [timed, end] = start(call, timeout);
  return work(timed).finally(end);
}

/** The same for a stream, whose time starts at the first read. */
export function streamWithDeadline<T extends DeadlineOptions, E>(
  call: T,
  defaults: DeadlineOptions,
  work: (call: T) => AsyncGenerator<E, void, undefined>,
): AsyncGenerator<E, void, undefined> {
  const timeout = call.timeout ?? defaults.timeout;
  if (timeout === undefined) return work(call);
  return (async function* () {
    const [timed, end] = start(call, timeout);
    try {
      yield* work(timed);
    } finally {
      end();
    }
  })();
}
