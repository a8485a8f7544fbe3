import { type Backoff, backoffDelay, pause } from "../../protocol/backoff.ts";
import { A2AError } from "../../protocol/errors.ts";
import { TaskFold } from "../../protocol/fold.ts";
import type { StreamResponse, Task } from "../../protocol/schema.ts";
import { asksGuest, isSettled } from "../../protocol/states.ts";
import { isTransient, requestedDelay } from "../calls/retries.ts";
import { eventsBetween } from "./catch-up.ts";

/** The ways to look at a task again. */
export interface Resumption {
  /** Left out for an agent that cannot stream, whose task is polled. */
  readonly subscribe?: (taskId: string) => AsyncIterable<StreamResponse[]>;
  readonly get: (taskId: string) => Promise<Task>;
  /** Given if a question to a guest is to be outlasted by a caller who cannot answer it. */
  readonly waitsForOthers?: (task: TaskFold) => Promise<boolean>;
  /** How long the agent may stay out of reach, in milliseconds. */
  readonly patience: number;
  readonly signal?: AbortSignal;
}

const LOOK_BACKOFF: Backoff = { initial: 50, max: 2000, jitter: true };

/** A task from its present state on. One that has ended cannot be subscribed to, and is read. */
async function* look({ subscribe, get }: Resumption, taskId: string): AsyncIterable<StreamResponse[]> {
  try {
    if (subscribe) return yield* subscribe(taskId);
  } catch (error) {
    if (isTransient(error) || !(error instanceof A2AError)) throw error;
  }
  yield [{ task: await get(taskId) }];
}

/**
 * The events of a send, or of the task with this id, until the task ends or asks a question. When a stream is cut it
 * looks at the task again and gives only what was missed.
 */
export async function* resumed(
  start: AsyncIterable<StreamResponse[]> | string,
  how: Resumption,
): AsyncGenerator<StreamResponse, void, undefined> {
  let taskId = typeof start === "string" ? start : undefined;
  let source = typeof start === "string" ? look(how, start) : start;
  let seen: TaskFold | undefined;
  /** Looks at the task since its last event. */
  let idleLooks = 0;
  /** A stream that brought events before it was cut is opened again at once. */
  const nextDelay = (): number => {
    const earlierWaits = how.subscribe || !seen ? idleLooks - 1 : idleLooks;
    return earlierWaits < 0 ? 0 : backoffDelay(LOOK_BACKOFF, earlierWaits);
  };
  let failingSince: number | undefined;
  const isOver = async (task: TaskFold): Promise<boolean> =>
    !(asksGuest(task.status) && (await how.waitsForOthers?.(task)));
  for (;;) {
    // A send's own stream knows when to close. A subscription stays open through a question.
    const own = source === start;
    let rest: number;
    try {
      for await (const batch of source) {
        failingSince = undefined;
        for (const event of batch) {
          how.signal?.throwIfAborted();
          const news = !own && seen && event.task ? eventsBetween(seen, event.task) : [event];
          for (const each of news) {
            seen = fold(seen, each);
            taskId = seen?.id;
            idleLooks = 0;
            yield each;
          }
          if (!own && seen && isSettled(seen.status.state) && (await isOver(seen))) return;
        }
      }
      if (!seen || (isSettled(seen.status.state) && (await isOver(seen)))) return;
      rest = nextDelay();
    } catch (error) {
      failingSince ??= Date.now();
      rest = requestedDelay(error) + nextDelay();
      if (taskId === undefined || !isTransient(error) || Date.now() + rest - failingSince > how.patience) throw error;
    }
    await pause(rest, how.signal);
    idleLooks++;
    source = look(how, taskId ?? "");
  }
}

/** Adds an event to what has been seen of its task. Some agents begin a stream with an update instead of the task. */
export function fold(seen: TaskFold | undefined, event: StreamResponse): TaskFold | undefined {
  if (event.task) return new TaskFold(event.task);
  const update = event.statusUpdate ?? event.artifactUpdate;
  if (!update) return seen;
  const task =
    seen ?? new TaskFold({ id: update.taskId, contextId: update.contextId, status: { state: "TASK_STATE_WORKING" } });
  task.apply(event);
  return task;
}
