import { taskNotFound } from "../protocol/errors.ts";
import { isUuid } from "../protocol/repeats.ts";
import type { Head, LogStore, Owner } from "../store/ports/index.ts";

export function owns(owner: Owner, task: Owner): boolean {
  return task.agent === owner.agent && task.tenant === owner.tenant && task.caller === owner.caller;
}

/** Without authentication a context's id is all that keeps strangers apart, so a guessable one must reveal nothing. */
export function isPrivateContext(owner: Owner, contextId: string | undefined): boolean {
  return owner.caller !== "" || (contextId !== undefined && isUuid(contextId));
}

/** @throws TASK_NOT_FOUND, alike for a task that does not exist and for one that is someone else's. */
export async function ownHead(store: LogStore, id: string, owner: Owner): Promise<Head> {
  const [head] = isUuid(id) ? await store.heads([id]) : [];
  if (!head || !owns(owner, head)) throw taskNotFound(id);
  return head;
}
