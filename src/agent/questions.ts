/** Structured questions: the part that carries a schema, and the verdict on an answer. */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { type Content, textOf, toParts } from "../protocol/content.ts";
import { checkOptions } from "../protocol/options.ts";
import type { Message, Part } from "../protocol/schema.ts";
import { errorsPart, questionOf, refusalOf, schemaPart, tagOf } from "../protocol/structured-input.ts";
import { readAnswer } from "./answers.ts";
import type { AskOptions } from "./durable-task.ts";
import { inWords, isSchema, jsonSchemaOf, pointerOf } from "./schemas.ts";
import type { TaskHandle } from "./task.ts";

/** One question, on however many attempts at an answer. */
export interface Asking {
  readonly id: string;
  readonly schema?: StandardSchemaV1;
  readonly from?: "person";
}

/** What goes before and after a question that is asked again. */
export type Objection = { readonly preface: Part[]; readonly errors: Part[] };

export function checkAsking(verb: string, schema: unknown, from: unknown): void {
  if (schema !== undefined && !isSchema(schema))
    throw new TypeError(`The second argument of ${verb} is a Standard Schema, such as one of Zod's`);
  if (from !== undefined && from !== "person")
    throw new TypeError(`The option from of ${verb} is "person" or undefined`);
}

/** The words of a question, and the part with its schema if it has one. */
export function partsFor(question: unknown, { id, schema, from }: Asking): { parts: Part[]; form: Part[] } {
  if (!schema) return { parts: toParts(question), form: [] };
  const parts = toParts(question).filter((part) => !tagOf(part, "input_schema"));
  try {
    return { parts, form: [schemaPart(jsonSchemaOf(schema, "input"), id, from)] };
  } catch {
    // A schema that cannot be published still checks the answer, so a task need not fail for it.
    return { parts, form: [schemaPart({}, id, from)] };
  }
}

export async function judge({ id, schema, from }: Asking, message: Message): Promise<{ value: unknown } | Objection> {
  const refusal = refusalOf({ id, needsPerson: from !== undefined }, message.parts);
  if (refusal) return { preface: [{ text: refusal }], errors: [] };
  const read = schema ? await readAnswer(schema, message) : { value: textOf(message) };
  if ("value" in read) return { value: read.value };
  return {
    preface: [{ text: `That answer does not fit: ${inWords(read.issues)}` }],
    errors: [errorsPart(read.issues.map((issue) => ({ instanceLocation: pointerOf(issue), error: issue.message })))],
  };
}

/** A question with a schema, for an agent that is not durable. */
export interface StructuredQuestion<T> {
  /** The question under a new id, for `task.needInput`. */
  parts(): Part[];
  /** Reads this turn's message as the answer. A wrong one gives `again`: the question with the reason. */
  read(
    task: Pick<TaskHandle<unknown>, "message" | "previousTurn">,
  ): Promise<{ value: T; again?: undefined } | { again: Part[] }>;
}

/**
 * A question with a schema, for a handler that is not durable: it asks in one turn, and reads the answer in the next.
 * @example const size = structuredQuestion("Which size?", z.enum(["S", "L"])); return task.needInput(size.parts());
 */
export function structuredQuestion<T>(
  question: Content,
  schema: StandardSchemaV1<unknown, T>,
  options: Pick<AskOptions, "from"> = {},
): StructuredQuestion<T> {
  checkOptions("structuredQuestion", options, { from: true }, { to: "Only task.ask can ask a guest." });
  const { from } = options;
  checkAsking("structuredQuestion", schema ?? null, from);
  function put(id: string, { preface = [], errors = [] }: Partial<Objection> = {}): Part[] {
    const { parts, form } = partsFor(question, { id, schema, from });
    return [...preface, ...parts, ...form, ...errors];
  }
  return {
    parts: () => put(crypto.randomUUID()),
    async read(task) {
      const previous = await task.previousTurn();
      const id = previous && questionOf(previous)?.id;
      // What was said before the question was put cannot be its answer.
      if (id === undefined) return { again: put(crypto.randomUUID()) };
      const verdict = await judge({ id, schema, from }, task.message);
      // The schema gave the value.
      return "value" in verdict ? { value: verdict.value as T } : { again: put(id, verdict) };
    },
  };
}
