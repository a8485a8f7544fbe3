import type { ReceivedFile } from "../client/messages/files.ts";
import { checkOptions } from "../protocol/options.ts";
import type { Part } from "../protocol/schema.ts";
import { conversationFiles } from "./conversation-files.ts";
import { BUDGET_OPTIONS, type ConversationBudget, type Conversing, fitConversation } from "./fit-conversation.ts";
import type { TaskHandle } from "./task.ts";
import { type ChatTurn, chatTurnOf, partText, type Said, saidIn } from "./turn-text.ts";

/** A piece of a message that has files, in the shape that the Vercel AI SDK takes. */
export type ChatPart =
  { type: "text"; text: string } | { type: "file"; data: Uint8Array; mediaType: string; filename?: string };

/** One thing said. Only a message with files has a list as its content. */
export type ChatTurnWithFiles = { role: "user"; content: string | ChatPart[] } | { role: "assistant"; content: string };

/** What `chatTurns` takes. */
export interface ChatTurnsOptions extends ConversationBudget {
  /** Gives the caller's files as bytes, those of earlier turns too. */
  files?: boolean;
}

type Chatting = Conversing & Pick<TaskHandle<unknown>, "message" | "files" | "signal">;

/**
 * The conversation for a model, oldest first and ending with `task.message`. Past the `budget`, it keeps the opening and
 * the latest turns. A request that failed, or was canceled or rejected, has a note in place of its answer. Data becomes
 * JSON, and a file its name.
 */
export function chatTurns(task: Chatting, options?: ChatTurnsOptions & { files?: false }): Promise<ChatTurn[]>;
/** The same, with the caller's files as bytes. In a durable agent, call it in the step that calls the model. */
export function chatTurns(task: Chatting, options: ChatTurnsOptions): Promise<ChatTurnWithFiles[]>;
export async function chatTurns(task: Chatting, options: ChatTurnsOptions = {}): Promise<ChatTurnWithFiles[]> {
  checkOptions("chatTurns", options, { ...BUDGET_OPTIONS, files: "boolean" });
  const { files: wantsFiles, ...budget } = options;
  const { opening, note, latest } = await fitConversation(task, budget);
  const files = wantsFiles ? await conversationFiles(task, [...opening, ...latest]) : new Map();
  const gap: Said[] = note === undefined ? [] : [{ role: "ROLE_USER", parts: [{ text: note }] }];
  return [...opening.flatMap(saidIn), ...gap, ...latest.flatMap(saidIn), task.message].map((said) =>
    said.parts.some((part) => files.has(part))
      ? { role: "user", content: said.parts.map((part) => chatPartOf(part, files.get(part))) }
      : chatTurnOf(said),
  );
}

function chatPartOf(part: Part, file: ReceivedFile | undefined): ChatPart {
  if (!file) return { type: "text", text: partText(part) };
  const { bytes, filename, mediaType = "application/octet-stream" } = file;
  return { type: "file", data: bytes, mediaType, filename };
}
