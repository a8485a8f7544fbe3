import { A2AError } from "../../protocol/errors.ts";
import type { Task } from "../../protocol/schema.ts";
import type { CancelTaskRequest } from "../../protocol/schema-requests.ts";
import { isTerminal, stateInWords } from "../../protocol/states.ts";
import type { Call } from "../../tasks/context.ts";
import * as transitions from "../../tasks/transitions.ts";
import { ONLY_LINKS, WHOLE } from "../../tasks/views.ts";
import { viewFor } from "../access.ts";
import type { Core } from "../core.ts";
import type { Scheduler } from "../queue/scheduler.ts";

export async function cancel(core: Core, scheduler: Scheduler, { id }: CancelTaskRequest, call: Call): Promise<Task> {
  let triedFence: number | undefined;
  const write = await core.log.commitCurrent(async () => {
    const { head, view } = await viewFor(core, id, call, "cancel", ONLY_LINKS);
    if (head.state === "TASK_STATE_CANCELED") return undefined;
    if (isTerminal(head.state)) {
      const message = `Task ${id} has already ended as ${stateInWords(head.state)}`;
      throw new A2AError("TASK_NOT_CANCELABLE", message, { metadata: { taskId: id } });
    }
    if (!head.leased || !core.agent.durable) return transitions.cancel(head, view, core.ids.time());
    // The run wrote before the last try could land, and a busy one would do so every time.
    if (head.fence === triedFence) await core.log.commit(transitions.stopRun(head, core.lease));
    const loaded = await core.log.load(id);
    triedFence = loaded?.head.fence;
    return loaded && transitions.cancelStreaming(loaded, core.ids.time());
  });
  if (write) {
    scheduler.canceled(id);
    scheduler.changed(id, write);
  }
  return (await viewFor(core, id, call, "cancel", WHOLE)).view.fold.snapshot();
}
