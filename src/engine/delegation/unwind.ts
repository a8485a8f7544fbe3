import { isTransient } from "../../client/retries.ts";
import { A2AError } from "../../protocol/errors.ts";
import { isTerminal } from "../../protocol/states.ts";
import type { Head } from "../../store/port.ts";
import { atMost } from "../clock.ts";
import { agentMessage, type Core, statusEntry } from "../core.ts";
import { forgetCaller } from "../housekeeping.ts";
import { encode, type Remote } from "../log/entries.ts";
import { TaskRecord } from "../log/record.ts";
import type { Loaded } from "../log/task-log.ts";
import type { Run } from "../running/run.ts";
import type { Scheduler } from "../scheduling/scheduler.ts";
import { inTraceOf } from "../traced.ts";

const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 10 * 60 * 1000;
const GIVE_UP_AFTER = 24 * 60 * 60 * 1000;
const DUE_SOON = { leased: false, dueIn: FIRST_PAUSE };
const WAIT_FOR_PEERS = 2000;
const TASKS_AT_ONCE = 500;

type RemoteTask = Pick<Remote, "url" | "taskId">;

/** False if it should be tried again. */
async function cancelRemote({ peers, logger }: Core, taskId: string, remote: RemoteTask): Promise<boolean> {
  try {
    await peers.cancel(remote.url, remote.taskId);
  } catch (err) {
    if (err instanceof A2AError && err.code === "TASK_NOT_CANCELABLE") return true;
    logger.warn({ err, taskId, remoteTaskId: remote.taskId }, "A delegated task could not be canceled");
    return err instanceof A2AError && !isTransient(err);
  }
  return true;
}

/** Only if our task is over: after a takeover or a shutdown, another process goes on with the remote one. */
export async function cancelIfEnded({ core, record, phase }: Run, remote: RemoteTask): Promise<void> {
  if (phase !== "ended") return;
  const [head] = await core.store.heads([record.id]);
  if (!head || isTerminal(head.state)) await cancelRemote(core, record.id, remote);
}

/**
 * Cancels what a task that has ended left running at other agents. The task stays due until that is done, so it
 * happens after a crash too. Resolves once the job is taken, not once it is done.
 */
export async function unwind(core: Core, { head, record }: Loaded): Promise<void> {
  const age = core.clock.now() - head.statusAt;
  if (!record.remotes?.size || age > GIVE_UP_AFTER) return release(core, record);
  const taken = await core.log.write({
    taskId: head.id,
    ifFence: head.fence,
    ifDue: true,
    entries: [],
    assign: { leased: false, dueIn: Math.min(Math.max(age, FIRST_PAUSE), LONGEST_PAUSE) },
  });
  if (taken) void cancelRemotes(core, record);
}

/**
 * Cancels and deletes a caller's tasks, and says how many. What they have delegated passes to heirs first, so the
 * deletion waits for no other agent, and a crash loses no cancel.
 */
export async function cancelAndForget(core: Core, scheduler: Scheduler, caller: string): Promise<number> {
  const { store, log, agentId: agent } = core;
  const ids = await store.outstanding({ agent, caller });
  const heirs: TaskRecord[] = [];
  while (ids.length > 0) {
    const some = ids.splice(0, TASKS_AT_ONCE);
    // Until it has ended, a task could delegate after its log was read.
    await Promise.all((await store.heads(some)).map((head) => end(core, scheduler, head)));
    const records = await log.loadAt(await store.heads(some), { outlineOnly: true });
    heirs.push(...(await Promise.all(records.flatMap(({ remotes }) => (remotes?.size ? heirTo(core, remotes) : [])))));
  }
  const removed = await forgetCaller(core, caller);
  await atMost(core.clock, WAIT_FOR_PEERS, Promise.all(heirs.map((heir) => cancelRemotes(core, heir))));
  return removed;
}

async function end(core: Core, scheduler: Scheduler, head: Head): Promise<void> {
  const entries = [encode(statusEntry(core, head, "TASK_STATE_CANCELED"))];
  await core.log.write({ taskId: head.id, ifOpen: true, entries, assign: DUE_SOON });
  core.vault.forget(head.id);
  scheduler.runOf(head.id)?.lease.lose("it was canceled");
}

/** A task that has ended, is no caller's, and holds nothing but where to cancel. It is deleted once it is unwound. */
async function heirTo(core: Core, remotes: ReadonlyMap<string, Remote>): Promise<TaskRecord> {
  const id = core.stamps.id();
  const owner = { agent: core.agentId, tenant: "", caller: ownerOfHeir(id) };
  const turn = { message: agentMessage(core, id, id, [{ text: "" }]), at: core.stamps.timestamp() };
  const heir = new TaskRecord(id, id, owner, turn);
  const rest = [...[...remotes.values()].map((remote) => ({ remote })), statusEntry(core, heir, "TASK_STATE_CANCELED")];
  const entries = [{ turn }, ...rest].map(encode);
  await core.log.write({ taskId: id, create: { ...owner, contextId: id }, entries, assign: DUE_SOON });
  for (const entry of rest) heir.apply(entry);
  return heir;
}

const ownerOfHeir = (id: string): string => `heir ${id}`;

async function cancelRemotes(core: Core, record: TaskRecord): Promise<void> {
  const remotes = [...(record.remotes?.values() ?? [])];
  const done = await Promise.all(
    remotes.map((remote) => inTraceOf(record, () => cancelRemote(core, record.id, remote))),
  );
  // If the store is away, the task falls due again.
  if (done.every(Boolean)) await release(core, record).catch(() => {});
}

/** Nothing more is to be done for this task. */
async function release({ store, log }: Core, { id, owner: { agent, caller } }: TaskRecord): Promise<void> {
  if (caller === ownerOfHeir(id)) await store.remove({ agent, caller }, 1);
  else await log.write({ taskId: id, entries: [], assign: { leased: false, dueIn: null } });
}
