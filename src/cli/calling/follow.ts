/** Following a task until it ends or asks a question: by its stream where there is one, and otherwise by polling. */

import { setTimeout as sleep } from "node:timers/promises";
import {
  A2AError,
  type Client,
  isTransient,
  type SendMessageRequest,
  type StreamResponse,
  type Task,
  type TaskStatus,
} from "../../client/node.ts";
import { isSettled, sameQuestion, WAITS_FOR_OTHERS, waitsForOthers } from "../../protocol/index.ts";
import { backoffDelay } from "../../toolkit/index.ts";
import { note } from "../output/terminal.ts";
import type { CallSettings } from "./with-agent.ts";

/** Polling starts at this pause, in milliseconds, and doubles up to the interval. */
const FIRST_PAUSE = 25;

export interface PollOptions {
  readonly call: CallSettings;
  readonly interval: number;
  /** Whether to go on past the question that the task waits at. */
  readonly waitsPast?: (task: Task) => Promise<boolean>;
}

/** For the task's owner, who is told so once for each, it goes on past the questions that only a guest can answer. */
export function pastGuestQuestions(client: Client, call: CallSettings, interval: number): PollOptions {
  let waitingAt: TaskStatus | undefined;
  async function waitsPast(task: Task): Promise<boolean> {
    if (waitingAt && sameQuestion(waitingAt, task.status)) return true;
    if (!(await waitsForOthers(task, (request) => client.listTasks(request, call)))) return false;
    waitingAt = task.status;
    note(WAITS_FOR_OTHERS);
    return true;
  }
  return { call, interval, waitsPast };
}

export async function isOver(task: Task, { waitsPast }: PollOptions): Promise<boolean> {
  return isSettled(task.status.state) && !(await waitsPast?.(task));
}

export function taskIdOf({ task, statusUpdate, artifactUpdate }: StreamResponse): string | undefined {
  return task?.id ?? (statusUpdate ?? artifactUpdate)?.taskId;
}

/** Sends a message and gives what follows. The task's id comes as early as it can, so that a timeout can name it. */
export async function* sendAndFollow(
  client: Client,
  request: SendMessageRequest,
  { call, interval }: { call: CallSettings; interval: number },
): AsyncGenerator<StreamResponse> {
  if (client.card.capabilities.streaming) {
    const webhook = request.configuration?.taskPushNotificationConfig;
    const events = client.stream(request.message, { ...call, requestMetadata: request.metadata, webhook });
    return yield* untilSettled(client, events, { call, interval });
  }
  // An answer blocks, because an immediate reply may still show the question.
  const configuration = { ...request.configuration, returnImmediately: !request.message.taskId };
  const reply = await client.sendMessage({ ...request, configuration }, call);
  yield reply;
  if (reply.task && !isSettled(reply.task.status.state)) yield* poll(client, reply.task.id, { call, interval });
}

/** A stream's events until the task ends or asks a question. If the stream cannot be read or resumed, the task is polled. */
export async function* untilSettled(
  client: Client,
  events: AsyncIterable<StreamResponse>,
  how: PollOptions,
): AsyncGenerator<StreamResponse> {
  let id: string | undefined;
  try {
    for await (const event of events) {
      id ??= taskIdOf(event);
      yield event;
      if (event.task) await how.waitsPast?.(event.task);
      // A stream may stay open while its task waits for an authorization.
      const update = event.statusUpdate;
      const task = update && { id: update.taskId, contextId: update.contextId, status: update.status };
      if (task && (await isOver(task, how))) return;
    }
  } catch (error) {
    const isGarbled = error instanceof A2AError && error.code === "INVALID_AGENT_RESPONSE";
    if (id === undefined || !(isGarbled || isTransient(error))) throw error;
    yield* poll(client, id, how);
  }
}

/** Gives the task whenever its status has changed. */
export async function* poll(
  client: Client,
  id: string,
  how: PollOptions & { historyLength?: number },
): AsyncGenerator<StreamResponse> {
  const { call, interval, historyLength } = how;
  let shown: string | undefined;
  const backoff = { initial: FIRST_PAUSE, max: Math.max(interval, FIRST_PAUSE) };
  for (let polls = 0; ; polls++) {
    await sleep(backoffDelay(backoff, polls), undefined, { signal: call.signal });
    const task = await client.getTask({ id, historyLength }, call);
    const status = JSON.stringify(task.status);
    if (status !== shown) yield { task };
    if (await isOver(task, how)) return;
    shown = status;
  }
}

/** The card is asked before the agent is (§13.3). */
export function requirePush({ card }: Client): void {
  if (!card.capabilities.pushNotifications)
    throw new A2AError("PUSH_NOTIFICATION_NOT_SUPPORTED", "The agent's card offers no push notifications");
}
