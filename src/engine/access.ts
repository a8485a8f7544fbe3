/** Who may reach a task: its owner, and those whom the agent's `access` lets in. */
import type { AccessRequest } from "../agent/define.ts";
import { taskNotFound } from "../protocol/errors.ts";
import { copyJson } from "../protocol/json.ts";
import { isUuid } from "../protocol/repeats.ts";
import { policyOf, scopeRefusal } from "../security/policy.ts";
import type { Head, Owner } from "../store/ports/index.ts";
import type { Call } from "../tasks/context.ts";
import { DamagedRecord } from "../tasks/damage.ts";
import { ownHead, owns } from "../tasks/ownership.ts";
import type { Loaded } from "../tasks/read.ts";
import type { Reader, TaskView } from "../tasks/view.ts";
import { type Detail, WHOLE } from "../tasks/views.ts";
import type { Core } from "./core.ts";

type Action = AccessRequest["action"];

/** A task's head, and its view at that head. */
export interface Viewed {
  readonly head: Head;
  readonly view: TaskView;
}

/** @throws TASK_NOT_FOUND, alike for a task that does not exist and for one that the caller may not reach. */
export async function viewFor(core: Core, id: string, call: Call, action: Action, detail: Detail): Promise<Viewed> {
  const [head] = isUuid(id) ? await core.store.heads([id]) : [];
  if (!head) throw taskNotFound(id);
  const isOwner = owns(call.owner, head);
  if (!isOwner && !mayBeInvited(core, head, call)) throw taskNotFound(id);
  // The agent's `access` is shown the whole task.
  const [view] = await core.views.of([head], isOwner ? detail : { ...WHOLE, links: true });
  if (!view || !(isOwner || (await isInvited(core, view, call, action)))) throw taskNotFound(id);
  if (!(view instanceof DamagedRecord)) return { head, view };
  // Loading it fails the task, if it has not ended.
  const loaded = await core.log.load(id);
  if (!loaded) throw taskNotFound(id);
  return { head: loaded.head, view: loaded.record };
}

/** Like `viewFor`, for a caller who answers the task. `work` gets its whole record. */
export async function withTaskToAnswer<T>(
  core: Core,
  id: string,
  call: Call,
  work: (task: Loaded) => Promise<T>,
): Promise<T> {
  if (!isUuid(id)) throw taskNotFound(id);
  let wasRead = false;
  try {
    return await core.log.withLoaded(id, async (loaded) => {
      wasRead = true;
      if (loaded && (await mayAnswer(core, loaded, call))) return work(loaded);
      throw taskNotFound(id);
    });
  } catch (error) {
    // Only its owner may learn that a task cannot be read.
    if (!wasRead) await ownHead(core.store, id, call.owner);
    throw error;
  }
}

export async function mayAnswer(core: Core, { head, record }: Loaded, call: Call): Promise<boolean> {
  return owns(call.owner, head) || (mayBeInvited(core, head, call) && isInvited(core, record, call, "answer"));
}

/** Of a caller who has been let in. Under another scheme the owner is another caller, and still not one whom a question to a guest is for. */
export function readerOf(call: Call, owner: Owner, { firstCaller }: TaskView): Reader {
  return owns(call.owner, owner) || call.caller?.id === firstCaller?.id ? "owner" : "guest";
}

/** No hook reaches across agents or tenants. */
function mayBeInvited({ agent }: Core, head: Head, { caller, owner }: Call): boolean {
  return !!agent.access && !!caller && head.agent === owner.agent && head.tenant === owner.tenant;
}

async function isInvited({ agent }: Core, view: TaskView, { caller }: Call, action: Action): Promise<boolean> {
  const owner = view.firstCaller;
  // A tenant that a verifier gave is not one that a request merely names.
  if (!caller || !owner || owner.tenant !== caller.tenant) return false;
  return (await agent.access?.(copyJson({ action, caller, owner, task: view.shownTo("guest") }))) === true;
}

/** @throws PERMISSION_DENIED when the caller lacks a scope of this skill. */
export function checkSkillScopes({ agent }: Core, skillId: string | undefined, { caller }: Call): void {
  const scopes = skillId === undefined ? undefined : agent.skills?.find(({ id }) => id === skillId)?.scopes;
  const policy = scopes && policyOf(agent);
  const refusal = policy && scopeRefusal(policy, caller, scopes);
  if (refusal) throw refusal;
}
