import type { Message, StreamResponse, Task } from "../../protocol/schema.ts";
import type { AnswerSource, Question } from "../../protocol/structured-input.ts";
import type { SendOptions } from "../calls/options.ts";

/** By id, what each skill takes and gives: `SkillsOf<typeof agent>`, or what `holdfast card types` writes. */
export type SkillTypes<S = unknown> = { [Id in keyof S]: { input: unknown; output: unknown } };
export type UnknownSkills = Record<string, { input: unknown; output: unknown }>;

/** What `onQuestion` answers with. */
export interface GivenAnswer {
  /** Data for a question that has a schema, and any content for one that has none. */
  value: unknown;
  /** Say `"person"` only if a person gave or confirmed this very answer. */
  by?: AnswerSource;
}

/** What `client.skill` takes beside the input. */
export interface SkillOptions extends Omit<SendOptions, "returnImmediately" | "task" | "taskId"> {
  /** A task that was left at a question or at work. It is taken up, and the input is not sent again. */
  resume?: string;
  /** With this, the call streams, and each event is told as it arrives. */
  onEvent?: (event: StreamResponse) => unknown;
  /** Told the reply that the output is taken from, which may also hold files for `client.files`. */
  onReply?: (reply: Task | Message) => unknown;
  /** Answers a question. With `undefined`, the task is left waiting. */
  onQuestion?: (question: Question, task: Task) => GivenAnswer | undefined | Promise<GivenAnswer | undefined>;
}

/** A skill's task gave no output: it failed, was rejected or canceled, or waits at a question that nobody answered. */
export class SkillError extends Error {
  override readonly name: string = "SkillError";
  readonly task: Task;

  constructor(message: string, task: Task) {
    super(message);
    this.task = task;
  }
}
