/** Following a task until it ends or asks a question: by its stream where there is one, and otherwise by polling. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Client, SendMessageRequest, StreamResponse } from "../client/index.ts";
import { isSettled } from "../protocol/states.ts";
import type { Call } from "./agent.ts";

/** Polling starts at this pause, in milliseconds, and doubles up to the interval. */
const FIRST_PAUSE = 25;

export function taskIdOf({ task, statusUpdate, artifactUpdate }: StreamResponse): string | undefined {
  return task?.id ?? (statusUpdate ?? artifactUpdate)?.taskId;
}

/** Sends a message and gives what follows. The task's id comes as early as it can, so that a timeout can name it. */
export async function* sendAndFollow(
  client: Client,
  request: SendMessageRequest,
  { call, interval }: { call: Call; interval: number },
): AsyncGenerator<StreamResponse> {
  if (client.card.capabilities.streaming) return yield* stream(client, request, call);
  // An answer blocks, because an immediate reply may still show the question.
  const configuration = { returnImmediately: !request.message.taskId };
  const reply = await client.sendMessage({ ...request, configuration }, call);
  yield reply;
  if (reply.task && !isSettled(reply.task.status.state)) yield* poll(client, reply.task.id, { call, interval });
}

async function* stream(client: Client, request: SendMessageRequest, call: Call): AsyncGenerator<StreamResponse> {
  for await (const event of client.stream(request.message, { ...call, requestMetadata: request.metadata })) {
    yield event;
    // A stream may stay open while its task waits for an authorization.
    if (event.statusUpdate && isSettled(event.statusUpdate.status.state)) return;
  }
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
