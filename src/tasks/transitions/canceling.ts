import type { Head } from "../../store/ports/index.ts";
import type { Time } from "../../system/ids.ts";
import type { Remote } from "../entries.ts";
import type { Loaded } from "../read.ts";
import type { TaskRecord } from "../record.ts";
import { encode } from "../rows.ts";
import type { TaskView } from "../view.ts";
import { appending, dueIn, idle, leased, queued, status, unchanged, type Write, write } from "./write.ts";

/** The first pause before the tasks that an ended task had delegated are canceled once more. */
export const CLEAN_UP_PAUSE = 1000;

/** It needs nothing of the handler, or of the process that runs it: the new fence stops both. */
export function cancel(head: Head, { remotes }: TaskView, now: Time): Write {
  // It is due once more if it has delegated, or may be doing so now, so that those tasks are canceled too.
  const assign = head.leased || remotes?.size ? queued : idle;
  const entry = status("TASK_STATE_CANCELED", now);
  return appending({ taskId: head.id, ifFence: head.fence, assign }, [encode(entry)], now);
}

/** Like `cancel`, for a task whose step may be streaming. Its chunks are taken back, so none may have come since. */
export function cancelStreaming({ head, record }: Loaded, now: Time): Write {
  const entries = [...record.withoutDraft, status("TASK_STATE_CANCELED", now)];
  return appending({ ...unchanged(head), ifOpen: true, assign: queued }, entries.map(encode), now, record.rowKeys);
}

/** Takes the lease from a task's run, which then writes no more. If nothing follows, the task is recovered. */
export function stopRun({ id, fence }: Head, lease: number): Write {
  return write({ taskId: id, ifFence: fence, assign: leased(lease) });
}

/** Cancels a task that is about to be deleted. If that does not happen, it is cleaned up as any other. */
export function cancelToForget(taskId: string, now: Time): Write {
  const entry = status("TASK_STATE_CANCELED", now);
  return appending({ taskId, ifOpen: true, assign: dueIn(CLEAN_UP_PAUSE) }, [encode(entry)], now);
}

/** Makes a task that has ended, and holds nothing but the delegations of a deleted one, which are still to be canceled. */
export function createCleanUp(record: TaskRecord, remotes: Iterable<Remote>, now: Time): Write {
  const { id: taskId, owner, contextId, firstTurn: turn } = record;
  const entries = [{ turn }, ...Array.from(remotes, (remote) => ({ remote })), status("TASK_STATE_CANCELED", now)];
  const change = { taskId, create: { ...owner, contextId }, assign: dueIn(CLEAN_UP_PAUSE) };
  return appending(change, entries.map(encode), now);
}

/** Nothing more is to be done for a task that has ended. */
export function finishCleanUp(taskId: string): Write {
  return write({ taskId, assign: idle });
}
