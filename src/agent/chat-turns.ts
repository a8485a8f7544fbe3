import type { Message, Part, Task } from "../protocol/schema.ts";
import type { TaskHandle } from "./task.ts";

/** One thing said, in the shape that chat models take. */
export type ChatTurn = {
  role: "user" | "assistant";
  content: string;
};

function partText({ text, data, filename, mediaType }: Part): string {
  if (text !== undefined) return text;
  return data !== undefined ? JSON.stringify(data) : `[File: ${filename ?? mediaType ?? "unnamed"}]`;
}

function turnOf({ role, parts }: Message): ChatTurn {
  return { role: role === "ROLE_USER" ? "user" : "assistant", content: parts.map(partText).join("\n") };
}

function turnsOf({ history = [], artifacts = [], status: { message } }: Task): ChatTurn[] {
  // An artifact's text parts are chunks of one text.
  const output = artifacts.map(({ parts }) => parts.map((part) => part.text ?? `\n${partText(part)}\n`).join(""));
  return [
    ...history.filter(({ messageId }) => messageId !== message?.messageId).map(turnOf),
    { role: "assistant", content: output.join("\n").trim() },
    ...(message ? [turnOf(message)] : []),
  ];
}

/**
 * The conversation as text for a model, oldest first and ending with `task.message`: the completed tasks among the
 * latest `limit` in this context, then this task's history. Data becomes JSON, and a file its name. Other tasks are left
 * out, so that a model neither takes up a canceled request nor reads half an answer as a whole one.
 */
export async function chatTurns(
  task: Pick<TaskHandle<unknown>, "earlierTasks" | "history">,
  { limit = 20 }: { limit?: number } = {},
): Promise<ChatTurn[]> {
  const completed = (await task.earlierTasks({ limit })).filter(
    ({ status }) => status.state === "TASK_STATE_COMPLETED",
  );
  return [...completed.flatMap(turnsOf).filter(({ content }) => content), ...task.history.map(turnOf)];
}
