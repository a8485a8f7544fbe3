import { isTerminal } from "../../protocol/states.ts";
import type { Owner } from "../../store/ports/index.ts";
import type { Time } from "../../system/ids.ts";
import type { Entry } from "../entries.ts";
import type { TaskRecord } from "../record.ts";
import { encode } from "../rows.ts";
import { type Attachments, appending, dueIn, type Hands, idle, ownerOf, type Write, write } from "./write.ts";

function handsOfRelayed(entries: readonly Entry[], nextLook: number | undefined): Hands | undefined {
  const last = entries.findLast((entry) => "status" in entry);
  if (last && isTerminal(last.status.state)) return idle;
  return nextLook === undefined ? undefined : dueIn(nextLook);
}

export function createRelayed(
  task: { readonly id: string; readonly contextId: string; readonly owner: Owner },
  entries: readonly Entry[],
  { nextLook, ...attachments }: Attachments & { readonly nextLook: number },
  now: Time,
): Write {
  const create = { ...ownerOf(task.owner), contextId: task.contextId };
  const assign = handsOfRelayed(entries, nextLook);
  return appending({ taskId: task.id, create, assign, ...attachments }, entries.map(encode), now);
}

/** Records what has been seen of the task, unless someone else has written since `record` was read. */
export function updateRelayed(
  record: TaskRecord,
  entries: readonly Entry[],
  { nextLook, receipt }: Pick<Attachments, "receipt"> & { readonly nextLook?: number },
  now: Time,
): Write {
  const assign = isTerminal(record.state) ? undefined : handsOfRelayed(entries, nextLook);
  const change = { taskId: record.id, ifPosition: record.position, assign, receipt };
  return appending(change, entries.map(encode), now, record.rowKeys);
}

export function lookAgainIn(taskId: string, ms: number): Write {
  return write({ taskId, ifOpen: true, assign: dueIn(ms) });
}
