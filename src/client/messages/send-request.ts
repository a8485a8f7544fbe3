import { type Content, QUESTION_KEY, toParts } from "../../protocol/content.ts";
import { isObject } from "../../protocol/decode.ts";
import { toJson } from "../../protocol/json.ts";
import type { Message, Task } from "../../protocol/schema.ts";
import type { SendMessageRequest, TaskPushNotificationConfig } from "../../protocol/schema-requests.ts";
import type { JsonObject } from "../../protocol/shape.ts";
import { isInterrupted, isTerminal } from "../../protocol/states.ts";

/** Where a message belongs, and how it is to be answered. */
export interface MessageOptions {
  /** An earlier reply. The message answers its question or, if it has ended, starts a task in the same context. */
  task?: Task | Message;
  taskId?: string;
  contextId?: string;
  /** A random UUID when left out. Keep it when you retry. */
  messageId?: string;
  /** Other tasks that the message is about. */
  referenceTaskIds?: string[];
  /** The message's metadata. */
  metadata?: Record<string, unknown>;
  /** The metadata of the request, beside its message. */
  requestMetadata?: JsonObject;
  /** Answer once the task exists, not at its end or its next question. */
  returnImmediately?: boolean;
  /** How many of the task's latest messages to return. */
  historyLength?: number;
  /** The media types that you can use. */
  acceptedOutputModes?: string[];
  /** Where the agent is to post the task's events. */
  webhook?: string | URL | TaskPushNotificationConfig;
}

export function isMessage(content: unknown): content is Message {
  return isObject(content) && "messageId" in content && "role" in content && Array.isArray(content.parts);
}

/** The request that says `content`. A whole Message changes only where an option says so. */
export function sendRequest(content: Content | Message, options: MessageOptions): SendMessageRequest {
  const message: Message = isMessage(content)
    ? { ...content }
    : { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: toParts(content) };
  if (options.task) follow(options.task, message);
  if (options.messageId !== undefined) message.messageId = options.messageId;
  if (options.taskId !== undefined) message.taskId = options.taskId;
  if (options.contextId !== undefined) message.contextId = options.contextId;
  if (options.referenceTaskIds) message.referenceTaskIds = options.referenceTaskIds;
  if (options.metadata) message.metadata = { ...message.metadata, ...(toJson(options.metadata) as JsonObject) };

  const { returnImmediately, historyLength, acceptedOutputModes, webhook, requestMetadata } = options;
  const request = requestMetadata ? { message, metadata: requestMetadata } : { message };
  if ((returnImmediately ?? historyLength ?? acceptedOutputModes ?? webhook) === undefined) return request;
  const taskPushNotificationConfig =
    typeof webhook === "string" || webhook instanceof URL ? { url: String(webhook) } : webhook;
  return {
    ...request,
    configuration: { returnImmediately, historyLength, acceptedOutputModes, taskPushNotificationConfig },
  };
}

/** Spec §3.4.3: a task that has ended takes no more messages, but its context goes on. */
function follow(earlier: Task | Message, message: Message): void {
  if (earlier.contextId) message.contextId = earlier.contextId;
  if (!("status" in earlier) || isTerminal(earlier.status.state)) return;
  message.taskId = earlier.id;
  const question = isInterrupted(earlier.status.state) && earlier.status.message?.messageId;
  if (question) message.metadata = { ...message.metadata, [QUESTION_KEY]: question };
}
