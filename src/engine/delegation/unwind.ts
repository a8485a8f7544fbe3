import { isTransient } from "../../client/retries.ts";
import { A2AError } from "../../protocol/errors.ts";
import { isTerminal } from "../../protocol/states.ts";
import type { Core } from "../core.ts";
import type { Remote } from "../log/entries.ts";
import type { Loaded } from "../log/task-log.ts";
import type { Run } from "../running/run.ts";
import { inTraceOf } from "../traced.ts";

const LONGEST_PAUSE = 10 * 60 * 1000;
const GIVE_UP_AFTER = 24 * 60 * 60 * 1000;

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
  const { id: taskId } = head;
  const age = core.clock.now() - head.statusAt;
  const remotes = [...(record.remotes?.values() ?? [])];
  const dueIn = remotes.length === 0 || age > GIVE_UP_AFTER ? null : Math.min(Math.max(age, 1000), LONGEST_PAUSE);
  const taken = await core.log.write({
    taskId,
    ifFence: head.fence,
    ifDue: true,
    entries: [],
    assign: { leased: false, dueIn },
  });
  if (!taken || dueIn === null) return;
  Promise.all(remotes.map((remote) => inTraceOf(record, () => cancelRemote(core, taskId, remote))))
    .then((done) =>
      done.every(Boolean) ? core.log.write({ taskId, entries: [], assign: { leased: false, dueIn: null } }) : undefined,
    )
    // The store is away. The task falls due again.
    .catch(() => {});
}
