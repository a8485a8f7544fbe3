import { taskNotFound } from "../protocol/errors.ts";
import type { Head, Owner } from "../store/port.ts";
import type { Call, Core } from "./core.ts";
import { isUuid } from "./stamps.ts";
import type { Loaded } from "./task-log.ts";

export function owns(owner: Owner, head: Head): boolean {
  return head.agent === owner.agent && head.tenant === owner.tenant && head.caller === owner.caller;
}

/** Without authentication a context's id is all that keeps strangers apart, so a guessable one must reveal nothing. */
export function isPrivateContext(owner: Owner, contextId: string | undefined): boolean {
  return owner.caller !== "" || (contextId !== undefined && isUuid(contextId));
}

/** @throws TASK_NOT_FOUND, alike for a task that does not exist and for one that is someone else's. */
export async function headFor(core: Core, id: string, call: Call): Promise<Head> {
  const [head] = isUuid(id) ? await core.store.heads([id]) : [];
  if (!head || !owns(call.owner, head)) throw taskNotFound(id);
  return head;
}

/** Like `headFor`, with the whole task. */
export async function loadFor(core: Core, id: string, call: Call): Promise<Loaded> {
  const loaded = isUuid(id) ? await core.log.load(id) : undefined;
  if (!loaded || !owns(call.owner, loaded.head)) throw taskNotFound(id);
  return loaded;
}
