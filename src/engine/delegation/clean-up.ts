import { isTransient } from "../../client/calls/retries.ts";
import { A2AError } from "../../protocol/errors.ts";
import { isTerminal } from "../../protocol/states.ts";
import type { Remote } from "../../tasks/entries.ts";
import type { Loaded } from "../../tasks/read.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import { inTraceOf } from "../../tasks/trace.ts";
import { CLEAN_UP_PAUSE, finishCleanUp, postpone } from "../../tasks/transitions.ts";
import type { Core } from "../core.ts";
import type { RunContext } from "../run/context.ts";

const LONGEST_PAUSE = 10 * 60 * 1000;
const GIVE_UP_AFTER = 24 * 60 * 60 * 1000;

type RemoteTask = Pick<Remote, "url" | "taskId">;

/** False if it should be tried again. */
export async function cancelRemote({ peers, logger }: Core, taskId: string, remote: RemoteTask): Promise<boolean> {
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
export async function cancelIfEnded({ core, record, phase }: RunContext, remote: RemoteTask): Promise<void> {
  if (phase !== "ended") return;
  const [head] = await core.store.heads([record.id]);
  if (!head || isTerminal(head.state)) await cancelRemote(core, record.id, remote);
}

/**
 * Cancels what a task that has ended left running at other agents. The task stays due until that is done, so it
 * happens after a crash too. Resolves once the job is taken, not once it is done.
 */
export async function cleanUp(core: Core, { head, record }: Loaded): Promise<void> {
  const age = core.clock.now() - head.statusAt;
  if (!record.remotes?.size || age > GIVE_UP_AFTER) return finish(core, record);
  const pause = Math.min(Math.max(age, CLEAN_UP_PAUSE), LONGEST_PAUSE);
  if (await core.log.commit(postpone(head, pause))) void cancelRemotes(core, record);
}

/** The caller of a task that stands in for a forgotten one, and is deleted once it is cleaned up. It is part of the format. */
export const callerOfCleanUp = (id: string): string => `heir ${id}`;

export async function cancelRemotes(core: Core, record: TaskRecord): Promise<void> {
  const remotes = [...(record.remotes?.values() ?? [])];
  const done = await Promise.all(
    remotes.map((remote) => inTraceOf(record, () => cancelRemote(core, record.id, remote))),
  );
  // If the store is away, the task falls due again.
  if (done.every(Boolean)) await finish(core, record).catch(() => {});
}

/** Nothing more is to be done for this task. */
async function finish({ store, log }: Core, { id, owner: { agent, caller } }: TaskRecord): Promise<void> {
  if (caller === callerOfCleanUp(id)) await store.remove({ agent, caller }, 1);
  else await log.commit(finishCleanUp(id));
}
