/** What a chat writes into the metadata of its messages, so that it can be put together again from its tasks. */
import type { JsonObject, Message } from "../../client/index.ts";
import { isObject } from "../../protocol/index.ts";
import { bookmarksFor } from "./bookmarks.ts";
import type { ChatTask } from "./chat-task.ts";

const CHAT_KEY = "urn:holdfast:chat";

/** The message's id in the chat, the task before it, and for an answer the bookmarks of its task. */
export function noteFor(id: string, latest: ChatTask | undefined, asking: ChatTask | undefined): JsonObject {
  if (asking) return { [CHAT_KEY]: { id, bookmarks: bookmarksFor(asking.output()) } };
  return { [CHAT_KEY]: { id, ...(latest && { after: latest.fold.id }) } };
}

export function noteOn(message: Message | undefined): Record<string, unknown> | undefined {
  const note = message?.metadata?.[CHAT_KEY];
  return isObject(note) ? note : undefined;
}

/** A message that is regenerated or edited is a new one for the agent, and the same one for the chat. */
export function idInChat(message: Message): string {
  const id = noteOn(message)?.id;
  return typeof id === "string" ? id : message.messageId;
}
