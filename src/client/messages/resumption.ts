import { type Backoff, backoffDelay } from "../../protocol/backoff.ts";
import { A2AError } from "../../protocol/errors.ts";
import { fold, type TaskFold } from "../../protocol/fold.ts";
import type { StreamResponse, Task } from "../../protocol/schema.ts";
import { asksGuest, isSettled } from "../../protocol/states.ts";
import { pause } from "../../protocol/unless-aborted.ts";
import { isTransient, requestedDelay } from "../calls/retries.ts";
import { eventsBetween } from "./catch-up.ts";

/** The ways to read a task again. */
export interface Resumption {
  /** Left out for an agent that cannot stream, whose task is polled. */
  readonly subscribe?: (taskId: string) => AsyncIterable<StreamResponse[]>;
  readonly get: (taskId: string) => Promise<Task>;
  /** Whether to go on past a question to a guest. Without it, every question ends the events. */
  readonly waitsForOthers?: (task: TaskFold) => Promise<boolean>;
  /** How long the agent may stay out of reach, in milliseconds. */
  readonly resumeFor: number;
  readonly signal?: AbortSignal;
}

const RESUME_BACKOFF: Backoff = { initial: 50, max: 2000, jitter: true };

/** A task from its present state on. One that has ended cannot be subscribed to, and is read. */
async function* reopen({ subscribe, get }: Resumption, taskId: string): AsyncIterable<StreamResponse[]> {
  try {
    if (subscribe) return yield* subscribe(taskId);
  } catch (error) {
    if (isTransient(error) || !(error instanceof A2AError)) throw error;
  }
  yield [{ task: await get(taskId) }];
}

/**
 * The events of a send, or of the task with this id, until the task ends or asks a question. When a stream is cut it
 * reads the task again and gives only what was missed.
 */
export async function* resumableEvents(
  start: AsyncIterable<StreamResponse[]> | string,
  how: Resumption,
): AsyncGenerator<StreamResponse, void, undefined> {
  let taskId = typeof start === "string" ? start : undefined;
  let source = typeof start === "string" ? reopen(how, start) : start;
  let seen: TaskFold | undefined;
  /** How often the task has been reopened since its last event. */
  let attempts = 0;
  let failingSince: number | undefined;

  async function waitsForGuest(task: TaskFold): Promise<boolean | undefined> {
    return asksGuest(task.status) && how.waitsForOthers?.(task);
  }

  /** A cut stream is reopened at once the first time. A poll always waits. */
  function nextDelay(): number {
    const earlierWaits = how.subscribe || !seen ? attempts - 1 : attempts;
    return earlierWaits < 0 ? 0 : backoffDelay(RESUME_BACKOFF, earlierWaits);
  }

  for (;;) {
    // A send's own stream knows when to close. A subscription stays open through a question.
    const isReopened = source !== start;
    let delay: number;
    try {
      for await (const batch of source) {
        failingSince = undefined;
        for (const event of batch) {
          how.signal?.throwIfAborted();
          const unseen = isReopened && seen && event.task ? eventsBetween(seen, event.task) : [event];
          for (const each of unseen) {
            seen = fold(seen, each);
            taskId = seen?.id;
            attempts = 0;
            yield each;
          }
          if (!isReopened || !seen || !isSettled(seen.status.state)) continue;
          if (!(await waitsForGuest(seen))) return;
        }
      }
      if (!seen) return;
      if (isSettled(seen.status.state) && !(await waitsForGuest(seen))) return;
      delay = nextDelay();
    } catch (error) {
      if (taskId === undefined || !isTransient(error)) throw error;
      failingSince ??= Date.now();
      delay = requestedDelay(error) + nextDelay();
      if (Date.now() + delay - failingSince > how.resumeFor) throw error;
    }
    await pause(delay, how.signal);
    attempts++;
    source = reopen(how, taskId ?? "");
  }
}
