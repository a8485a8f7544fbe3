/** A conversation's turns in words, for a model. */
import type { Message, Part } from "../protocol/schema.ts";
import type { EarlierTurn } from "./task.ts";

/** One thing said, in the shape that chat models take. */
export type ChatTurn = {
  role: "user" | "assistant";
  content: string;
};

/** Who said what. */
export interface Said {
  readonly role: Message["role"];
  readonly parts: readonly Part[];
}

export function partText({ text, data, filename, mediaType }: Part): string {
  if (text !== undefined) return text;
  return data !== undefined ? JSON.stringify(data) : `[File: ${filename ?? mediaType ?? "unnamed"}]`;
}

export const wordsOf = (parts: readonly Part[]): string => parts.map(partText).join("\n");

export function chatTurnOf({ role, parts }: Said): ChatTurn {
  return { role: role === "ROLE_USER" ? "user" : "assistant", content: wordsOf(parts) };
}

/** What both sides said in a turn, in order. */
export function saidIn({ message, events, output }: EarlierTurn): Said[] {
  const said: Said[] = [message, ...events.flatMap(messageOf), { role: "ROLE_AGENT", parts: output }];
  return said.filter(({ parts }) => parts.some(({ text }) => text !== ""));
}

function messageOf(event: EarlierTurn["events"][number]): Message[] {
  if ("message" in event) return [event.message];
  if ("question" in event) return [event.question];
  return "answer" in event ? [event.answer] : [];
}
