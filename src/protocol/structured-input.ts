/** The draft extension Structured Input: a question that carries a JSON Schema, and the answer to it. */
import { textOf } from "./content.ts";
import { isObject } from "./decode.ts";
import { toJson } from "./json.ts";
import type { Part, Task } from "./schema.ts";
import type { JsonObject } from "./shape.ts";
import { isJsonSchema, type JsonSchema, stringOr } from "./skill-hints.ts";
import { asksGuest, isInterrupted, TO_KEY } from "./states.ts";

export const STRUCTURED_INPUT_URI = "https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1";

/** Why the last answer was refused. */
export interface AnswerError {
  /** A JSON Pointer into the answer. */
  readonly instanceLocation: string;
  readonly error: string;
}

/** What a task is asking. All of it is the agent's word. */
export interface Question {
  readonly text: string;
  /** The shape of the answer. Without it the question is not structured, and any content answers it. */
  readonly schema?: JsonSchema;
  readonly id?: string;
  /** A person must give or confirm the answer: no model or rule may. */
  readonly needsPerson: boolean;
  /** Someone other than the task's owner, such as an approver, must answer. */
  readonly needsGuest?: true;
  /** The agent that first asked, if the question was passed up. It is not verified. */
  readonly askedBy?: string;
  readonly errors: readonly AnswerError[];
}

/** Who gave an answer: a person, a rule that a person set, or a program. */
export type AnswerSource = "person" | "policy" | "agent";

type PartType = "input_schema" | "structured_input" | "validation_error";

/** What the extension says of a part, if the part is of this type. */
export function tagOf(part: Part | undefined, type: PartType): Record<string, unknown> | undefined {
  const tag = part?.metadata?.[STRUCTURED_INPUT_URI];
  return isObject(tag) && tag.type === type ? tag : undefined;
}

/** A copy of `part` with this type and these fields, beside those that it has. */
export function tagged(part: Part, type: PartType, fields: Record<string, unknown> = {}): Part {
  const tag = toJson({ ...tagOf(part, type), type, ...fields });
  return { ...part, metadata: { ...part.metadata, [STRUCTURED_INPUT_URI]: tag } };
}

/** The question that a task waits at, structured or not. `undefined` if it waits for none. */
export function questionOf({ status }: Pick<Task, "status">): Question | undefined {
  if (!isInterrupted(status.state)) return undefined;
  const parts = status.message?.parts ?? [];
  const asking = parts.find((part) => tagOf(part, "input_schema"));
  const tag = tagOf(asking, "input_schema");
  const report = parts.find((part) => tagOf(part, "validation_error"))?.data;
  const errors: unknown[] = isObject(report) && Array.isArray(report.errors) ? report.errors : [];
  return {
    text: textOf(status.message),
    schema: asking && (isJsonSchema(asking.data) ? asking.data : true),
    id: stringOr(tag?.id),
    // Other values are reserved, and must not be answered automatically either.
    needsPerson: (tag?.answer_from ?? undefined) !== undefined,
    ...(asksGuest(status) && { needsGuest: true }),
    askedBy: stringOr(tag?.asked_by),
    errors: errors.filter(isObject).flatMap(({ instanceLocation, error }) => {
      return typeof error === "string" ? { instanceLocation: stringOr(instanceLocation) ?? "", error } : [];
    }),
  };
}

/**
 * The part that answers a structured question. Say `by: "person"` only if a person gave or confirmed this very answer.
 * @throws TypeError when the question is for a person and `by` says otherwise.
 */
export function answerPart(
  question: Pick<Question, "id" | "needsPerson">,
  value: unknown,
  { by }: { by?: AnswerSource } = {},
): Part {
  if (question.needsPerson && by !== "person")
    throw new TypeError('A person must answer this question. Show it to one, and send the answer with by: "person".');
  return tagged({ data: toJson(value) }, "structured_input", { id: question.id, answered_by: by });
}

/** What typed text means as the answer to a yes-or-no question. `undefined` if it is neither. */
export function yesOrNo(text: string): boolean | undefined {
  if (/^(yes|y|true|ok|okay|approved?)[.!]?$/i.test(text.trim())) return true;
  return /^(no|n|false|deny|denied|declined?|reject(ed)?)[.!]?$/i.test(text.trim()) ? false : undefined;
}

/** The parts of a question, marked as one that the task's owner cannot answer. */
export function toGuest(parts: readonly Part[]): Part[] {
  return parts.map((part) => ({ ...part, metadata: { ...part.metadata, [TO_KEY]: "guest" } }));
}

export function schemaPart(schema: JsonSchema, id: string, from: "person" | undefined): Part {
  return tagged({ data: schema, mediaType: "application/schema+json" }, "input_schema", { id, answer_from: from });
}

/** In JSON Schema's Basic output format. A Standard Schema does not say which keyword failed, so that is the root. */
export function errorsPart(errors: readonly AnswerError[]): Part {
  const data: JsonObject = { valid: false, errors: errors.map((error) => ({ keywordLocation: "", ...error })) };
  return tagged({ data }, "validation_error");
}

/** Why these parts cannot be the answer, whatever their data. */
export function refusalOf(question: Pick<Question, "id" | "needsPerson">, parts: readonly Part[]): string | undefined {
  const [tag, another] = parts.map((part) => tagOf(part, "structured_input")).filter(Boolean);
  if (another) return "A message may have only one structured_input part.";
  if (tag?.id !== undefined && tag.id !== question.id) return "That answer was given to another question.";
  if (question.needsPerson && tag?.answered_by !== "person")
    return 'A person must answer this question, in a structured_input part with answered_by: "person".';
  return undefined;
}
