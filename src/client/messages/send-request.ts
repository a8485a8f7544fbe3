import { type Content, QUESTION_KEY, toParts } from "../../protocol/content.ts";
import { isObject } from "../../protocol/decode.ts";
import { toJson } from "../../protocol/json.ts";
import type { Message, Task } from "../../protocol/schema.ts";
import type { SendMessageRequest } from "../../protocol/schema-requests.ts";
import type { JsonObject } from "../../protocol/shape.ts";
import { isInterrupted, isTerminal } from "../../protocol/states.ts";
import type { MessageOptions } from "../calls/options.ts";

export function isMessage(content: unknown): content is Message {
  return isObject(content) && "messageId" in content && "role" in content && Array.isArray(content.parts);
}

/** The request that says `content`. A whole Message changes only where an option says so. */
export function sendRequest(content: Content | Message, options: MessageOptions): SendMessageRequest {
  const message: Message = isMessage(content)
    ? { ...content }
    : { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: toParts(content) };
  if (options.task) continueFrom(options.task, message);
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
function continueFrom(earlier: Task | Message, message: Message): void {
  if (earlier.contextId) message.contextId = earlier.contextId;
  if (!("status" in earlier) || isTerminal(earlier.status.state)) return;
  message.taskId = earlier.id;
  const question = isInterrupted(earlier.status.state) && earlier.status.message?.messageId;
  if (question) message.metadata = { ...message.metadata, [QUESTION_KEY]: question };
}
