import type { UIMessage } from "ai";
import type { AnswerError, Json, JsonSchema, TaskState } from "../../client/index.ts";

/** How the task behind an assistant's message stands. */
export interface AgentMessageMetadata {
  taskId: string;
  state: TaskState;
  /** The task's progress, its question to a guest, or why it did not complete. Otherwise empty. */
  statusText: string;
  /** The task waits for someone else, such as an approver. */
  waitsForGuest: boolean;
  /** The id of the question that this message ends with, while that is open. Otherwise empty. */
  questionId: string;
}

type AgentData = {
  /** An A2A data part. */
  value: Json;
  /** The shape of the answer to a structured question, and what was wrong with the last one. */
  question: { schema: JsonSchema; errors: readonly AnswerError[] };
};

/** The type argument for `useChat`. Only an assistant's message has the metadata. */
export type AgentUIMessage = UIMessage<AgentMessageMetadata, AgentData>;

export type UIPart = AgentUIMessage["parts"][number];

/** What the transport uses of `useChat`'s result. */
export interface ChatHelpers {
  readonly id: string;
  setMessages(update: (messages: AgentUIMessage[]) => AgentUIMessage[]): void;
  resumeStream(): Promise<void>;
  stop(): Promise<void>;
}
