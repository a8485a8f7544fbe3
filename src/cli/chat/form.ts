/** A structured question as prompts: one for each field. */
import { isObject } from "../../protocol/decode.ts";
import { jsonIn } from "../../protocol/json.ts";
import { jsonSchema, SchemaError } from "../../schemas/index.ts";
import type { Keyboard } from "./keyboard.ts";
import type { Screen } from "./screen.ts";

type Schema = Record<string, unknown>;

interface Form {
  readonly keyboard: Keyboard;
  readonly screen: Screen;
  readonly root: Schema;
}

const asSchema = (value: unknown): Schema => (isObject(value) ? value : {});
const shown = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/** Asks at least once, so the value is always a person's. */
export function fillIn(schema: unknown, keyboard: Keyboard, screen: Screen): Promise<unknown> {
  const root = asSchema(schema);
  return fill(root, [], true, { keyboard, screen, root });
}

async function fill(schema: Schema, path: string[], isRequired: boolean, form: Form): Promise<unknown> {
  const fields = Object.entries(asSchema(schema.properties));
  if (typeof schema.description === "string") form.screen.line(schema.description, "dim");
  if (fields.length === 0) return askFor(schema, path.join(".") || "answer", isRequired, form);
  if (!isRequired && !(await askFor({ type: "boolean" }, `Give ${path.join(".")}?`, false, form))) return undefined;
  const entries: [string, unknown][] = [];
  for (const [name, field] of fields) {
    const isNeeded = Array.isArray(schema.required) && schema.required.includes(name);
    entries.push([name, await fill(asSchema(field), [...path, name], isNeeded, form)]);
  }
  return Object.fromEntries(entries);
}

async function askFor(schema: Schema, name: string, isRequired: boolean, form: Form): Promise<unknown> {
  const choices: unknown[] = Array.isArray(schema.enum) ? schema.enum : [];
  const usual = schema.default === undefined ? "" : `default ${shown(schema.default)}`;
  const hints = [choices.map(shown).join("/") || hintOf(schema), usual || (isRequired ? "" : "optional")];
  const hint = hints.filter(Boolean).join(", ");
  for (;;) {
    const text = (await form.keyboard.ask(`${name}${hint && ` (${hint})`}: `)).trim();
    if (!text && (usual || !isRequired)) return schema.default;
    let problem = "An answer is needed.";
    for (const value of text ? readingsOf(text, schema, choices) : []) {
      const issue = await issueWith(value, schema, form.root);
      if (issue === undefined) return value;
      problem = issue;
      // Text that reads as the right type is wrong for this reason, and not for being text.
      if (typeof value !== "string" && typeof schema.type === "string") break;
    }
    form.screen.line(problem, "red");
  }
}

function hintOf({ type, format }: Schema): string {
  if (type === "boolean") return "y/n";
  if (type === "string") return typeof format === "string" ? format : "";
  if (type === "array") return "a, b or JSON";
  return type === "number" || type === "integer" ? type : "JSON or text";
}

/** What typed text may stand for, the likeliest first. */
function readingsOf(text: string, { type, items }: Schema, choices: unknown[]): unknown[] {
  const lower = text.toLowerCase();
  const begun = choices.filter((choice) => shown(choice).toLowerCase().startsWith(lower));
  if (begun.length === 1) return begun;
  if (type === "string") return [text];
  if (type === "boolean" && /^(y|yes|n|no)$/.test(lower)) return [lower.startsWith("y")];
  if (type === "array" && !text.startsWith("["))
    return [text.split(",").map((item) => readingsOf(item.trim(), asSchema(items), [])[0])];
  const spelled = jsonIn(text);
  return spelled === undefined ? [text] : [spelled, text];
}

async function issueWith(value: unknown, field: Schema, root: Schema): Promise<string | undefined> {
  const { $schema, $defs, definitions } = root;
  try {
    const result = await jsonSchema({ $schema, $defs, definitions, ...field })["~standard"].validate(value);
    return result.issues?.map(({ message }) => message).join("; ");
  } catch (error) {
    // The agent has the last word anyway.
    if (error instanceof SchemaError) return undefined;
    throw error;
  }
}
