import type { StandardSchemaV1 } from "@standard-schema/spec";
import { textOf } from "../protocol/content.ts";
import { jsonIn } from "../protocol/json.ts";
import type { Message } from "../protocol/schema.ts";
import { tagOf, yesOrNo } from "../protocol/structured-input.ts";
import { type Issue, validate } from "./schemas.ts";

/** In a field that is named for a refusal, a verdict would be read as its opposite. */
const VERDICT = /approve|den[yi]|decline|reject/i;
const REFUSAL = /den[yi]|decline|reject/i;

/** A checked value and what it was made from, or what is wrong. */
export type Reading = { value: unknown; given: unknown } | { issues: Issue[] };

type Field = Issue["path"][number];

/** What typed text may stand for, most exact first. */
function readingsOf(text: string): unknown[] {
  const meaning = yesOrNo(text) ?? jsonIn(text.trim());
  return meaning === undefined ? [text] : [text, meaning];
}

export async function readData(schema: StandardSchemaV1, given: unknown): Promise<Reading> {
  return { ...(await validate(schema, given)), given };
}

/**
 * Reads text as it is, as yes or no, or as JSON. Where the schema is an object with one required field, the text may be
 * that field alone.
 */
export async function readText(schema: StandardSchemaV1, text: string): Promise<Reading> {
  const meanings = readingsOf(text);
  const field = meanings.some((meaning) => typeof meaning === "object") ? undefined : await onlyField(schema);
  let reading: Reading = { issues: [] };
  for (const place of field === undefined ? [field] : [undefined, field]) {
    for (const meaning of meanings) {
      if (typeof meaning === "boolean" && REFUSAL.test(String(place)) && VERDICT.test(text)) continue;
      reading = await readAt(schema, place, meaning);
      if ("value" in reading) return reading;
    }
  }
  return reading;
}

async function onlyField(schema: StandardSchemaV1): Promise<Field | undefined> {
  const empty = await validate(schema, {});
  const [field, ...deeper] = "issues" in empty && empty.issues.length === 1 ? (empty.issues[0]?.path ?? []) : [];
  return deeper.length === 0 ? field : undefined;
}

/** Reads `meaning` as the whole, or as one field. A schema that coerces would take "no" for true, and yes for 1. */
async function readAt(schema: StandardSchemaV1, field: Field | undefined, meaning: unknown): Promise<Reading> {
  const read = (given: unknown): Promise<Reading> => readData(schema, field === undefined ? given : { [field]: given });
  const result = (reading: Reading): unknown =>
    "value" in reading ? (field === undefined ? reading.value : Object(reading.value)[field]) : undefined;
  const refuse = (message: string): Reading => ({ issues: [{ path: field === undefined ? [] : [field], message }] });
  const reading = await read(meaning);
  const value = result(reading);
  if (typeof meaning === "boolean" || meaning === null) {
    if (value instanceof Date) return refuse("expected a date");
    return typeof value === "number" || typeof value === "bigint" ? refuse("expected a number") : reading;
  }
  return value === true && result(await read("no")) === true ? refuse("expected yes or no") : reading;
}

/** The value of an answer: that of its `structured_input` part, else of its only data part, else of its text. */
export async function readAnswer(schema: StandardSchemaV1, message: Message): Promise<Reading> {
  const tagged = message.parts.filter((part) => tagOf(part, "structured_input"));
  const [part, another] = tagged.length > 0 ? tagged : message.parts.filter(({ data }) => data !== undefined);
  if (another)
    return { issues: [{ path: [], message: "it has several data parts, and none is tagged structured_input" }] };
  return part?.data === undefined ? readText(schema, part?.text ?? textOf(message)) : readData(schema, part.data);
}
