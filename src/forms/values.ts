/** What a form holds, as JSON, and what is plainly wrong with it. The agent has the last word on the rest. */

import { isLongInteger, parseJson } from "../protocol/json-numbers.ts";
import type { AnswerError } from "../protocol/structured-input.ts";
import type { Field } from "./fields.ts";
import type { FlatSchema } from "./schema-reader.ts";

/** What a form holds at present. */
export interface FormReading {
  readonly value: unknown;
  readonly errors: AnswerError[];
  /** The JSON Pointer of every field. */
  readonly pointers: Set<string>;
  /** Some text is not the number or the JSON that it should be, so `value` lacks it. */
  readonly isPartial: boolean;
}

/** The JSON Pointer of a member or an item. That of the whole form is `""`. */
export const pointerTo = (parent: string, key: string | number): string =>
  `${parent}/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;

const BOUNDS: [type: string, keyword: string, holds: (size: number, bound: number) => boolean, words: string][] = [
  ["number", "minimum", (size, bound) => size >= bound, "Enter # or more."],
  ["number", "maximum", (size, bound) => size <= bound, "Enter # or less."],
  ["number", "exclusiveMinimum", (size, bound) => size > bound, "Enter more than #."],
  ["number", "exclusiveMaximum", (size, bound) => size < bound, "Enter less than #."],
  ["string", "minLength", (size, bound) => size >= bound, "Enter at least # characters."],
  ["string", "maxLength", (size, bound) => size <= bound, "Enter at most # characters."],
  ["object", "minItems", (size, bound) => size >= bound, "Add at least #."],
  ["object", "maxItems", (size, bound) => size <= bound, "Keep at most #."],
];

function brokenBound(schema: FlatSchema, value: unknown): string | undefined {
  const size = typeof value === "string" || Array.isArray(value) ? [...value].length : value;
  if (typeof size !== "number") return undefined;
  for (const [type, keyword, holds, words] of BOUNDS) {
    const bound = schema[keyword];
    if (typeof value === type && typeof bound === "number" && !holds(size, bound))
      return words.replace("#", `${bound}`);
  }
  return undefined;
}

/** @throws SyntaxError with words for the person who typed `text`. */
function parse(kind: "number" | "integer" | "json", text: string): unknown {
  if (kind === "json") return parseJson(text);
  const number = Number(text);
  if (!Number.isFinite(number)) throw new SyntaxError("Enter a number, such as 12.5.");
  if ((kind === "integer" && !Number.isSafeInteger(number)) || isLongInteger(text.trim()))
    throw new SyntaxError("Enter a whole number of at most 15 digits.");
  return number;
}

/** The value that the fields hold, with an error for each that is missing, unreadable or out of bounds. */
export function readForm(root: Field): FormReading {
  const errors: AnswerError[] = [];
  const pointers = new Set<string>();
  let isPartial = false;

  function valueIn(field: Field, pointer: string): unknown {
    switch (field.kind) {
      case "string":
        return field.text || (field.initial === "" ? "" : undefined);
      case "choice":
        return field.options[field.chosen]?.value;
      case "union":
        return field.inner && valueIn(field.inner, pointer);
      case "list":
        if (field.items.length === 0 && !field.required && field.initial === undefined) return undefined;
        return field.items.map((item, index) => checked(item, pointerTo(pointer, index)) ?? null);
      case "object": {
        const members = [...(field.members ?? [])].map(([name, each]) => [
          name,
          checked(each, pointerTo(pointer, name)),
        ]);
        return field.members && Object.fromEntries(members.filter(([, value]) => value !== undefined));
      }
      default:
        return field.text.trim() ? parse(field.kind, field.text) : undefined;
    }
  }

  function checked(field: Field, pointer: string): unknown {
    pointers.add(pointer);
    const refuse = (error: string): void => void errors.push({ instanceLocation: pointer, error });
    try {
      const value = valueIn(field, pointer);
      if (value === undefined && field.required && field.nullable) return null;
      if (value === undefined && field.required) refuse(field.kind === "choice" ? "Choose one." : "Fill this in.");
      const broken = brokenBound(field.schema, value);
      if (broken) refuse(broken);
      return value;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      isPartial = true;
      return refuse(error.message);
    }
  }

  const value = checked(root, "");
  return { value, errors, pointers, isPartial };
}

/** The first hundred errors, each at its own field or else at the nearest one that holds it. */
export function errorsByField(errors: readonly AnswerError[], pointers: ReadonlySet<string>): Map<string, string> {
  const placed = new Map<string, string>();
  for (const { instanceLocation, error } of errors.slice(0, 100)) {
    const wanted = instanceLocation.slice(0, 1000);
    let pointer = wanted;
    while (pointer && !pointers.has(pointer)) pointer = pointer.slice(0, Math.max(0, pointer.lastIndexOf("/")));
    const words = pointer === wanted ? error : `${wanted.slice(pointer.length)}: ${error}`;
    placed.set(pointer, placed.has(pointer) ? `${placed.get(pointer)}\n${words}` : words);
  }
  return placed;
}
