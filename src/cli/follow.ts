/** Following a task until it ends or asks a question: by its stream where there is one, and otherwise by polling. */
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Client,
  ConnectionError,
  isInterrupted,
  isTerminal,
  type SendMessageRequest,
  type StreamResponse,
  type TaskState,
} from "../client/index.ts";
import type { Call } from "./agent.ts";

/** Polling starts at this pause, in milliseconds, and doubles up to the interval. */
const FIRST_PAUSE = 25;

function isSettled(state: TaskState): boolean {
  return isTerminal(state) || isInterrupted(state);
}

export function taskIdOf({ task, statusUpdate, artifactUpdate }: StreamResponse): string | undefined {
  return task?.id ?? (statusUpdate ?? artifactUpdate)?.taskId;
}

/** Sends a message and gives what follows. The task's id comes as early as it can, so that a timeout can name it. */
export async function* sendAndFollow(
  client: Client,
  request: SendMessageRequest,
  { call, interval }: { call: Call; interval: number },
): AsyncGenerator<StreamResponse> {
  let id: string | undefined;
  if (client.card.capabilities.streaming) {
    try {
      for await (const event of client.sendStreamingMessage(request, call)) {
        id ??= taskIdOf(event);
        yield event;
        // A stream may stay open while its task waits for an authorization.
        if (event.statusUpdate && isSettled(event.statusUpdate.status.state)) return;
      }
      return;
    } catch (error) {
      if (id === undefined || !(error instanceof ConnectionError)) throw error;
    }
  } else {
    // An answer blocks, because an immediate reply may still show the question.
    const configuration = { returnImmediately: !request.message.taskId };
    const reply = await client.sendMessage({ ...request, configuration }, call);
    yield reply;
    if (!reply.task || isSettled(reply.task.status.state)) return;
    id = reply.task.id;
  }
  yield* poll(client, id, { call, interval });
}

/** Gives the task whenever its status has changed. */
async function* poll(
  client: Client,
  id: string,
  { call, interval }: { call: Call; interval: number },
): AsyncGenerator<StreamResponse> {
  let shown: string | undefined;
  for (let pause = FIRST_PAUSE; ; pause *= 2) {
    await sleep(Math.min(pause, Math.max(interval, FIRST_PAUSE)), undefined, { signal: call.signal });
    const task = await client.getTask({ id }, call);
    const status = JSON.stringify(task.status);
    if (status !== shown) yield { task };
    if (isSettled(task.status.state)) return;
    shown = status;
  }
}
