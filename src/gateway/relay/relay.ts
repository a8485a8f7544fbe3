import type { Client } from "../../client/client.ts";
import { A2AError } from "../../protocol/errors.ts";
import { isUuid } from "../../protocol/repeats.ts";
import type { Message, Task } from "../../protocol/schema.ts";
import { isTerminal } from "../../protocol/states.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import type { IdMap } from "./id-map.ts";
import { idMapOf, type TaskRecords } from "./records.ts";
import type { UpstreamClient } from "./upstream-client.ts";

/** What carrying calls to one agent takes. Times are in milliseconds. */
export interface Relay {
  readonly records: TaskRecords;
  readonly upstream: UpstreamClient;
  readonly timeout: number;
  readonly sendTimeout: number;
}

/** Asks the agent for a task, and records what is new. One that the agent has forgotten is told from its record. */
export async function refreshTask(
  { records, upstream, timeout }: Relay,
  record: TaskRecord,
  { historyLength, extensions = [] }: { historyLength?: number; extensions?: readonly string[] } = {},
): Promise<Task> {
  if (isAbandoned(record)) return record.fold.snapshot(historyLength);
  const idMap = idMapOf(record);
  const how = { timeout, extensions: upstream.optional(extensions) };
  const task = await upstream.use(async (client) => {
    try {
      return idMap.task(await client.getTask({ id: idMap.theirs.taskId, historyLength }, how));
    } catch (error) {
      if (error instanceof A2AError && error.code === "TASK_NOT_FOUND") return forgotten(record, historyLength);
      return upstream.fail(idMap.error(error));
    }
  });
  await records.update(record, task);
  return task;
}

/** An id that is no UUID may have been given to another task since. @throws TASK_NOT_FOUND if it has. */
export async function checkSameTask({ upstream, timeout }: Relay, idMap: IdMap): Promise<void> {
  const id = idMap.theirs.taskId;
  if (isUuid(id)) return;
  const read = (client: Client): Promise<Task> => client.getTask({ id, historyLength: 0 }, { timeout });
  const task = await upstream.use((client) =>
    read(client).catch((error: unknown) => upstream.fail(idMap.error(error))),
  );
  idMap.task(task);
}

function failed({ id, contextId, fold }: TaskRecord, mark: string, text: string, historyLength?: number): Task {
  const message: Message = { messageId: `${id}-${mark}`, taskId: id, contextId, role: "ROLE_AGENT", parts: [{ text }] };
  return { ...fold.snapshot(historyLength), status: { state: "TASK_STATE_FAILED", message } };
}

function forgotten(record: TaskRecord, historyLength?: number): Task {
  if (isTerminal(record.state)) return record.fold.snapshot(historyLength);
  return failed(record, "forgotten", "The agent no longer knows this task. It may have restarted.", historyLength);
}

export const abandoned = (record: TaskRecord): Task => failed(record, "abandoned", "The agent has left the hub.", 0);

/** The gateway has ended it, and that stands even if the agent comes back with the task still open. */
export const isAbandoned = ({ id, fold }: TaskRecord): boolean => fold.status.message?.messageId === `${id}-abandoned`;
