/** What the client checks of an agent's answers, beyond the types of their fields. */
import { batchOf, ConnectionError } from "../../bindings/transport.ts";
import { decodeReply } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import { OPERATIONS, type UnaryName } from "../../protocol/operations.ts";
import { StreamResponse, Task, type TaskState } from "../../protocol/schema.ts";
import { SendMessageResponse } from "../../protocol/schema-requests.ts";
import { isSettled, isTerminal, stateInWords } from "../../protocol/states.ts";

const VERSION_HINT = "Its card says A2A 1.0, but the endpoint may speak an earlier version, such as 0.3.";

/** Reading is tolerant, so any object at all would otherwise pass for an empty reply. */
export function readReply(name: UnaryName, raw: unknown, limits: WireLimits): unknown {
  const shape = OPERATIONS[name].response;
  if (shape === SendMessageResponse) {
    const reply = decodeReply(SendMessageResponse, raw, limits);
    if (reply.task?.id || reply.message) return reply;
  } else if (shape === Task) {
    const task = decodeReply(Task, raw, limits);
    if (task.id) return task;
  } else return decodeReply(shape, raw, limits);
  throw new A2AError("INVALID_AGENT_RESPONSE", `The agent's reply holds no task or message. ${VERSION_HINT}`);
}

/** The events of a stream that is opened at the first read. It ends quietly only after a Message or a settled task. */
export async function* readEvents(
  open: () => AsyncIterable<unknown[]>,
  limits: WireLimits,
): AsyncGenerator<StreamResponse[], void, undefined> {
  let taskId: string | undefined;
  let state: TaskState | undefined;
  let answered = false;
  let unknown = false;
  function read(raws: unknown[], batch: StreamResponse[]): void {
    for (const raw of raws) {
      const event = decodeReply(StreamResponse, raw, limits);
      const { task, message, statusUpdate, artifactUpdate } = event;
      if (!(task ?? message ?? statusUpdate ?? artifactUpdate)) {
        // A later version may add kinds of event.
        unknown = true;
        continue;
      }
      taskId ??= task?.id ?? (statusUpdate ?? artifactUpdate)?.taskId;
      state = (task ?? statusUpdate)?.status.state ?? state;
      answered = state === undefined ? taskId === undefined : isSettled(state);
      batch.push(event);
    }
  }
  try {
    for await (const raws of open()) yield* batchOf<StreamResponse>((batch) => read(raws, batch));
  } catch (error) {
    // Nothing can follow the end of a task, so a connection that breaks then has lost nothing.
    if (error instanceof ConnectionError && state !== undefined && isTerminal(state)) return;
    throw withVersionHint(error);
  }
  if (answered) return;
  if (taskId !== undefined) {
    const doing = stateInWords(state ?? "TASK_STATE_WORKING");
    throw new ConnectionError(
      `The stream ended while task ${JSON.stringify(taskId)} was ${doing}. Follow it with subscribeToTask or getTask.`,
    );
  }
  if (unknown) throw new A2AError("INVALID_AGENT_RESPONSE", `The agent's stream held no known event. ${VERSION_HINT}`);
  throw new ConnectionError("The stream ended before its first event");
}

/** Every 1.0 agent knows every method, so one that does not is of another version, or is not there. */
export function withVersionHint(error: unknown): unknown {
  if (!(error instanceof A2AError) || error.code !== "METHOD_NOT_FOUND") return error;
  const message = `The agent does not know this operation (${error.message}). ${VERSION_HINT}`;
  return new A2AError(error.code, message, { ...error, cause: error });
}
