import type { EventOptions, TurnEnd } from "../../agent/task.ts";
import { isMessage } from "../../client/messages/send-request.ts";
import { toParts } from "../../protocol/content.ts";
import { decode, isObject } from "../../protocol/decode.ts";
import { toJson } from "../../protocol/json.ts";
import { Message, Part, type TaskState } from "../../protocol/schema.ts";
import type { JsonObject } from "../../protocol/shape.ts";
import { agentMessage, type StatusEntry } from "../../tasks/entries.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import type { Core } from "../core.ts";

export const TURN_END: TurnEnd = Object.freeze({ turnEnded: true });

export function statusEntry(
  { ids }: Core,
  { id, contextId }: TaskRecord,
  state: TaskState,
  parts?: Part[],
): StatusEntry {
  const { timestamp } = ids.time();
  if (!parts) return { status: { state, timestamp } };
  return { status: { state, message: agentMessage(ids.next(), contextId, id, parts), timestamp } };
}

/** The same status, whose message begins with these parts. */
export function withNotices({ ids }: Core, task: TaskRecord, entry: StatusEntry, notices: Part[]): StatusEntry {
  if (notices.length === 0) return entry;
  const { message = agentMessage(ids.next(), task.contextId, task.id, []) } = entry.status;
  return { ...entry, status: { ...entry.status, message: { ...message, parts: [...notices, ...message.parts] } } };
}

/** A status in the handler's words. A whole Message keeps its fields, and its id if an agent wrote it. */
export function statusInWords(
  core: Core,
  record: TaskRecord,
  state: TaskState,
  content: unknown,
  options?: EventOptions,
): StatusEntry {
  const whole = isMessage(content) ? content : undefined;
  const said = whole ? whole.parts : content;
  const entry = statusEntry(core, record, state, said === undefined ? undefined : toParts(said));
  const { message } = entry.status;
  if (whole && message) {
    const messageId = whole.role === "ROLE_AGENT" ? whole.messageId : message.messageId;
    entry.status.message = decode(Message, toJson({ ...whole, ...message, messageId }));
  }
  return options?.eventMetadata ? { ...entry, eventMetadata: metadataOf(options.eventMetadata) } : entry;
}

/** A copy that every binding can carry. */
export function metadataOf(given: unknown): JsonObject {
  if (!isObject(given)) throw new TypeError("Metadata is an object");
  return decode(Part, { text: "", metadata: toJson(given) }).metadata ?? {};
}
