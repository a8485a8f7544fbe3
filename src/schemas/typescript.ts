/** TypeScript's types for a stranger's JSON Schemas. Its text appears only in string literals and comments. */
import { truncate } from "../protocol/characters.ts";
import { isObject } from "../protocol/decode.ts";
import type { Json, JsonObject } from "../protocol/shape.ts";
import { resolvePointer } from "./references.ts";

const OPEN_DEFINITIONS = 16;
const PRIMITIVES = ["string", "number", "boolean", "null"];
const INVISIBLE = /[\p{C}\u2028\u2029]/gu;

/** JSON is TypeScript too. What an editor would not show is spelt out. */
export function literal(value: Json): string {
  const spelt = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(INVISIBLE, (character) => character.split("").map(spelt).join(""));
}

/** One line, which cannot end early or hold a directive such as `@ts-ignore`. */
export function comment(text: Json | undefined, indent: string): string {
  if (typeof text !== "string" || !text) return "";
  const safe = truncate(text, 500).replace(INVISIBLE, " ").replaceAll("*/", "* /").replaceAll("@", "(at)");
  return `${indent}/** ${safe} */\n`;
}

function joined(types: string[], sign: "|" | "&"): string {
  const distinct = [...new Set(types)].filter((type) => sign === "|" || type !== "unknown");
  if (distinct.length > 1) return `(${distinct.join(` ${sign} `)})`;
  return distinct[0] ?? (sign === "|" ? "never" : "unknown");
}

/**
 * The type of `root`, which has to be within the limits. What it refers to is added to `definitions`, each once. What
 * TypeScript cannot say is left wider.
 */
export function typeOf(root: JsonObject, indent: string, definitions: string[]): string {
  const names = new Map<Json, string>();
  const open = new Set<Json>();

  /** @param isInside Whether an object or an array stands between here and the alias, which may then name itself. */
  function reference(target: Json | undefined, isInside: boolean): string {
    if (target === undefined || (open.has(target) && !isInside)) return "unknown";
    const known = names.get(target);
    if (known || open.size >= OPEN_DEFINITIONS) return known ?? "unknown";
    const index = definitions.push("") - 1;
    const name = `Definition${index + 1}`;
    names.set(target, name);
    open.add(target);
    definitions[index] = `export type ${name} = ${write(target, "", false)};\n`;
    open.delete(target);
    return name;
  }

  function object(schema: JsonObject, at: string): string {
    const { properties, additionalProperties: others = true } = schema;
    if (!isObject(properties) || Object.keys(properties).length === 0)
      return `{ [key: string]: ${schema.patternProperties ? "unknown" : write(others, at, true)} }`;
    const required = new Set(Array.isArray(schema.required) ? schema.required : []);
    const inner = `${at}  `;
    const lines = Object.entries(properties).map(([name, each]) => {
      const key = `${/^[a-z_]\w*$/i.test(name) ? name : literal(name)}${required.has(name) ? "" : "?"}`;
      return `${comment(isObject(each) && each.description, inner)}${inner}${key}: ${write(each, inner, true)};\n`;
    });
    if (schema.additionalProperties || schema.patternProperties) lines.push(`${inner}[key: string]: unknown;\n`);
    return `{\n${lines.join("")}${at}}`;
  }

  function array({ prefixItems, items, additionalItems, minItems }: JsonObject, at: string): string {
    const [first, rest] = Array.isArray(items) ? [items, additionalItems] : [prefixItems, items];
    const more = `${write(rest, at, true)}[]`;
    if (!Array.isArray(first)) return more;
    const fixed = first.map(
      (each, index) => `${write(each, at, true)}${typeof minItems === "number" && index < minItems ? "" : "?"}`,
    );
    return `[${[...fixed, ...(rest === false ? [] : [`...${more}`])].join(", ")}]`;
  }

  function write(schema: Json | undefined, at: string, isInside: boolean): string {
    if (!isObject(schema)) return schema === false ? "never" : "unknown";
    const choices = schema.const === undefined ? schema.enum : [schema.const];
    if (Array.isArray(choices)) return joined(choices.map(literal), "|");
    const { $ref, type = schema.properties ? "object" : null, anyOf, oneOf, allOf } = schema;
    const each = (list: Json[]): string[] => list.map((branch) => write(branch, at, isInside));
    const kinds = [...new Set([type].flat())].map((kind) => {
      if (kind === "object") return object(schema, at);
      if (kind === "array") return array(schema, at);
      if (kind === "integer") return "number";
      return PRIMITIVES.find((primitive) => primitive === kind) ?? "unknown";
    });
    const unions = [anyOf, oneOf].filter((list) => Array.isArray(list)).map((list) => joined(each(list), "|"));
    const referred = typeof $ref === "string" ? [reference(resolvePointer(root, $ref), isInside)] : [];
    return joined([joined(kinds, "|"), ...referred, ...unions, ...each(Array.isArray(allOf) ? allOf : [])], "&");
  }

  return write(root, indent, true);
}
