/** A structured question as prompts: one for each field. */
import { type JsonSchema, jsonSchema, SchemaError } from "../../client/node.ts";
import { type Field, type FieldOption, fieldFor } from "../../forms/index.ts";
import { isObject, jsonIn } from "../../protocol/index.ts";
import type { Keyboard } from "./keyboard.ts";
import type { Screen } from "./screen.ts";

interface Prompts {
  readonly keyboard: Keyboard;
  readonly screen: Screen;
  /** The whole schema, in which references are looked up. */
  readonly root: JsonSchema;
  /** Whether a sentence typed at a choice ends the form, as `FreeText`. */
  readonly takesFreeText: boolean;
}

/** Thrown when the person says something else in place of filling in the form. */
export class FreeText extends Error {
  readonly text: string;

  constructor(text: string) {
    super("The form was left for a message");
    this.text = text;
  }
}

const OPTIONAL_YES_OR_NO: Field = { ...fieldFor({ type: "boolean" }), required: false };

const shown = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/** Asks at least once, so the value is always a person's. */
export function fillIn(prompts: Prompts): Promise<unknown> {
  return fill(fieldFor(prompts.root), [], prompts);
}

async function fill(field: Field, path: string[], prompts: Prompts): Promise<unknown> {
  if (field.description) prompts.screen.line(field.description, "dim");
  const name = path.join(".") || "answer";
  const members = membersOf(field, prompts.root);
  if (members.size === 0) return askFor(field, name, prompts);
  if (mayBeEmpty(field) && !(await askFor(OPTIONAL_YES_OR_NO, `Give ${name}?`, prompts))) return emptyValueOf(field);
  const entries: [string, unknown][] = [];
  for (const [key, member] of members) entries.push([key, await fill(member, [...path, key], prompts)]);
  return Object.fromEntries(entries);
}

function membersOf(field: Field, root: JsonSchema): Map<string, Field> {
  if (field.kind !== "object") return new Map();
  // An optional object has no members until it is given a value.
  const opened = field.members ? field : fieldFor(root, field.schema, {});
  return (opened.kind === "object" && opened.members) || new Map();
}

const mayBeEmpty = ({ required, nullable }: Field): boolean => !required || nullable === true;
const emptyValueOf = ({ required }: Field): null | undefined => (required ? null : undefined);

async function askFor(field: Field, name: string, prompts: Prompts): Promise<unknown> {
  const label = labelOf(field, name);
  for (;;) {
    const text = (await prompts.keyboard.ask(label)).trim();
    if (!text && field.initial !== undefined) return field.initial;
    if (!text && mayBeEmpty(field)) return emptyValueOf(field);
    if (text === "null" && field.nullable) return null;
    let problem = "An answer is needed.";
    for (const value of text ? readingsOf(text, field, prompts.root) : []) {
      const issue = await issueWith(value, field, prompts.root);
      if (issue === undefined) return value;
      problem = issue;
      // Text that reads as the right type is wrong for this reason, and not for being text.
      if (typeof value !== "string" && typeof field.schema.type === "string") break;
    }
    // One word is more likely a choice that was mistyped.
    if (prompts.takesFreeText && field.kind === "choice" && /\s/.test(text)) throw new FreeText(text);
    prompts.screen.line(problem, "red");
  }
}

/** Such as `count (integer, default 1): `. */
function labelOf(field: Field, name: string): string {
  const hints = [hintOf(field)];
  if (field.initial !== undefined) hints.push(`default ${shown(field.initial)}`);
  else if (mayBeEmpty(field)) hints.push("optional");
  const hint = hints.filter(Boolean).join(", ");
  return hint ? `${name} (${hint}): ` : `${name}: `;
}

function hintOf(field: Field): string {
  const { type, format } = field.schema;
  if (field.kind === "choice") {
    const labels = field.options.map(({ label }) => label).join("/");
    return type === "boolean" && field.options.length === 2 ? "y/n" : labels;
  }
  if (type === "string") return typeof format === "string" ? format : "";
  if (type === "array") return "a, b or JSON";
  return type === "number" || type === "integer" ? type : "JSON or text";
}

/** What typed text may stand for, the likeliest first. */
function readingsOf(text: string, field: Field, root: JsonSchema): unknown[] {
  const option = field.kind === "choice" ? optionFor(text, field.options) : undefined;
  if (option) return [option.value];
  const { type, items } = field.schema;
  if (type === "string") return [text];
  if (type === "array" && !text.startsWith("[")) {
    const item = fieldFor(root, items ?? {});
    return [text.split(",").map((each) => readingsOf(each.trim(), item, root)[0])];
  }
  const spelled = jsonIn(text);
  return spelled === undefined ? [text] : [spelled, text];
}

/** The option that `text` names, or the only one that begins with it. */
function optionFor(text: string, options: readonly FieldOption[]): FieldOption | undefined {
  const namesOf = ({ label, value }: FieldOption): string[] => [label, shown(value)];
  const exact = options.find((option) => namesOf(option).includes(text));
  const start = text.toLowerCase();
  const begun = options.filter((option) => namesOf(option).some((name) => name.toLowerCase().startsWith(start)));
  return exact ?? (begun.length === 1 ? begun[0] : undefined);
}

async function issueWith(value: unknown, field: Field, root: JsonSchema): Promise<string | undefined> {
  const { $schema, $defs, definitions } = isObject(root) ? root : {};
  try {
    const result = await jsonSchema({ $schema, $defs, definitions, ...field.schema })["~standard"].validate(value);
    return result.issues?.map(({ message }) => message).join("; ");
  } catch (error) {
    // The agent has the last word anyway.
    if (error instanceof SchemaError) return undefined;
    throw error;
  }
}
