import { stringifyJson } from "../../protocol/json-numbers.ts";
import type { StreamResponse, Task } from "../../protocol/schema.ts";
import { isSettled } from "../../protocol/states.ts";
import { JSON_OBJECTS } from "./objects.ts";

/**
 * A 0.3 receiver expects a Task, so it is called for each new status and not for chunks. Only an end or a question
 * brings artifacts and history along, which keeps a long task's calls from growing with it.
 */
export async function encodeWebhook03(
  { task, statusUpdate }: StreamResponse,
  load: () => Promise<Task | undefined>,
): Promise<{ contentType: string; body: string } | undefined> {
  let posted = task;
  if (statusUpdate) {
    const { taskId: id, contextId, status } = statusUpdate;
    const whole = isSettled(status.state) ? await load() : undefined;
    posted = { id, contextId, ...whole, status };
  }
  return posted && { contentType: "application/json", body: stringifyJson(JSON_OBJECTS.task.down(posted)) };
}
