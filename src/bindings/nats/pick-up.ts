/** Finding a replica that is awake. The broker gives a frozen one its share of messages for minutes. */
import { ConnectionError } from "../transport.ts";
import type { Link } from "./link.ts";
import { type Head, NOTHING, type Pipe } from "./pipe.ts";

/** The pause before the next try, in milliseconds. The broker chooses at random, so it may take several. */
const pauseAfter = (tries: number): number => (tries <= 12 ? 250 : 1000);

/**
 * Sends a frame that is harmless to repeat until some replica answers, and gives that call.
 * @param head Without one it is a hail, and the call's `peer` is then where that replica takes calls.
 */
export async function pickedUp(link: Link, subject: string, head?: Head, signal?: AbortSignal): Promise<Pipe> {
  const tries: Pipe[] = [];
  let timer: NodeJS.Timeout | undefined;
  let answered: Pipe | undefined;
  const abort = (): void => tries[0]?.fail(signal?.reason);
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort);
  try {
    answered = await new Promise<Pipe>(function again(resolve, reject) {
      const pipe = link.open(subject, true);
      timer = setTimeout(again, pauseAfter(tries.push(pipe)), resolve, reject);
      pipe
        .write(NOTHING, { head, end: true })
        .then(() => pipe.head())
        .then(() => resolve(pipe), reject);
    });
    return answered;
  } catch (cause) {
    if (!(cause instanceof ConnectionError) || cause.unsent) throw cause;
    throw new ConnectionError(cause.message, { cause, unsent: true });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
    for (const pipe of tries) if (pipe !== answered) pipe.fail(undefined);
  }
}
