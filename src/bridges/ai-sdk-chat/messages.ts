/** A task as the messages of a chat. The same task gives the same messages, live and after a reload. */
import { isInterrupted, type Message, textOf } from "../../client/index.ts";
import { jsonEqual } from "../../protocol/index.ts";
import { OutputReader } from "./bookmarks.ts";
import type { ChatTask } from "./chat-task.ts";
import { idInChat, noteOn } from "./notes.ts";
import { uiPartOf } from "./parts.ts";
import { isClick, isForGuest, uiPartsOf, verdictOn } from "./questions.ts";
import type { AgentMessageMetadata, AgentUIMessage, UIPart } from "./types.ts";

/** What the task says at the end of its last message. Some agents leave their answer in the history alone. */
function lastWords({ fold: { status, history, artifacts } }: ChatTask): Message | undefined {
  const last = history.at(-1);
  if (last?.role !== "ROLE_AGENT") return undefined;
  const isCompleted = status.state === "TASK_STATE_COMPLETED";
  if (last.messageId !== status.message?.messageId) return isCompleted && artifacts.size === 0 ? last : undefined;
  return isCompleted || (isInterrupted(status.state) && !isForGuest(last)) ? last : undefined;
}

function metadataOf(task: ChatTask, words: Message | undefined): AgentMessageMetadata {
  const { state, message } = task.fold.status;
  const asks = isInterrupted(state) && message !== undefined;
  const waitsForGuest = asks && isForGuest(message);
  return {
    taskId: task.fold.id,
    state,
    statusText: words || (asks && !waitsForGuest) ? "" : textOf(message),
    waitsForGuest,
    questionId: asks && words ? words.messageId : "",
  };
}

/**
 * An assistant's message ends where the user answers a question in words. An approval goes on in the same message. Output
 * that is under way when the user adds a message moves below that one, so that no sentence is cut in two.
 */
export function messagesOf(task: ChatTask): { earlier: AgentUIMessage[]; reply: AgentUIMessage } {
  const { id: taskId, history } = task.fold;
  const output = new OutputReader(task.output());
  const earlier: AgentUIMessage[] = [];
  let id = `reply-${taskId}`;
  let parts: UIPart[] = [];
  let question: Message | undefined;
  for (const [index, message] of history.entries()) {
    if (message.role === "ROLE_AGENT") {
      question = message;
      continue;
    }
    const note = noteOn(message);
    if (question && isForGuest(question)) {
      // The guest's answer is not the user's word. What the user says meanwhile is.
      if (!note) question = undefined;
      if (!note) continue;
    } else if (question) {
      const verdict = verdictOn(question, message, history[index + 1]);
      parts.push(...output.upTo(note?.bookmarks), ...uiPartsOf(question, verdict));
      question = undefined;
      if (verdict && isClick(message)) continue;
    }
    const state = "TASK_STATE_INPUT_REQUIRED";
    const metadata = { taskId, state, statusText: "", waitsForGuest: false, questionId: "" } as const;
    if (parts.length > 0) earlier.push({ id, role: "assistant", parts, metadata });
    earlier.push({ id: idInChat(message), role: "user", parts: message.parts.map((part) => uiPartOf([part])) });
    id = `reply-${message.messageId}`;
    parts = [];
  }
  const state = task.goesOnAlone ? "streaming" : "done";
  for (const part of output.rest()) parts.push(part.type === "text" ? { ...part, state } : part);
  const words = lastWords(task);
  if (words) parts.push(...uiPartsOf(words, "open"));
  return { earlier, reply: { id, role: "assistant", parts, metadata: metadataOf(task, words) } };
}

/** The messages of these tasks, oldest first. One that was sent again takes the place of itself and all that followed. */
export function conversationOf(tasks: Iterable<ChatTask>): AgentUIMessage[] {
  const messages: AgentUIMessage[] = [];
  const ids = new Set<string>();
  for (const task of tasks) {
    const { earlier, reply } = messagesOf(task);
    for (const message of [...earlier, reply]) {
      while (ids.has(message.id)) ids.delete(messages.pop()?.id ?? message.id);
      ids.add(message.id);
      messages.push(message);
    }
  }
  return messages;
}

/**
 * Brings a chat's messages up to date with those of some tasks. The page's own messages stay, and so does every object
 * that has not changed. If the chat has none of the `fresh` ones, they go in at `place`.
 */
export function merge(shown: AgentUIMessage[], fresh: AgentUIMessage[], place: number): AgentUIMessage[] {
  const positions = new Map(shown.map(({ id }, position) => [id, position]));
  const taskIds = new Set(fresh.flatMap(({ metadata }) => metadata?.taskId ?? []));
  const isFromThem = ({ role, metadata }: AgentUIMessage): boolean =>
    role === "assistant" && metadata !== undefined && taskIds.has(metadata.taskId);
  /** What takes the place of each shown message, and last what follows them all. */
  const slots = [...shown.map((message) => (isFromThem(message) ? [] : [message])), []];
  const firstKnown = fresh.find(({ id }) => positions.has(id));
  const leading: AgentUIMessage[] = [];
  let slot: AgentUIMessage[] | undefined = leading;
  for (const message of fresh) {
    const position = positions.get(message.id);
    const known = position === undefined ? undefined : shown[position];
    if (position === undefined || !known) slot?.push(message);
    else slot = slots[position] = [known.role === "user" || jsonEqual(known, message) ? known : message];
  }
  slots.splice(positions.get(firstKnown?.id ?? "") ?? place, 0, leading);
  return slots.flat();
}
