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
  const write = await core.log.commitCurrent(async () => {
    const { head, view } = await viewFor(core, id, call, "cancel", ONLY_LINKS);
    if (head.state === "TASK_STATE_CANCELED") return undefined;
    const running = head.leased && core.agent.durable ? await core.log.load(id) : undefined;
    if (!isTerminal(head.state)) return transitions.cancel(head, view, running?.record, core.ids.time());
    throw new A2AError("TASK_NOT_CANCELABLE", `Task ${id} has already ended as ${stateInWords(head.state)}`, {
      metadata: { taskId: id },
    });
  });
  if (write) {
    scheduler.canceled(id);
    scheduler.changed(id, write);
  }
  return (await viewFor(core, id, call, "cancel", WHOLE)).view.fold.snapshot();
}
