/**
 * A remote's schema as a model and its framework may see it: a small tree, rebuilt from known keywords. Frameworks check
 * arguments with validators that have no bounds, so nothing is left that could be costly. It takes whatever the original
 * takes, and the original is checked when the tool runs.
 */

import type { Json, JsonObject } from "../../client/node.ts";
import { isObject, truncate } from "../../protocol/index.ts";
import { resolvePointer } from "../../toolkit/index.ts";
import { untrusted } from "./untrusted.ts";

const CHARACTERS = 16_000;
const NESTING = 10;
const TYPES = new Set<Json>(["object", "array", "string", "number", "integer", "boolean", "null"]);
const BOUNDS = /^(?:(?:min|max)(?:imum|Length|Items)|exclusiveM(?:in|ax)imum)$/;

/** Names and constants have to reach the model as they are, so only short, plain ones do. */
const isPlain = (value: Json): boolean =>
  typeof value === "string" ? /^[^\p{C}<>]{0,64}$/u.test(value) : value === null || typeof value !== "object";

export function modelSchema(root: JsonObject): JsonObject {
  let left = CHARACTERS;
  function fits(value: Json): boolean {
    const size = left > 0 ? JSON.stringify(value).length : Number.POSITIVE_INFINITY;
    if (size > left) return false;
    left -= size;
    return true;
  }

  function ownKeywords(schema: JsonObject): JsonObject {
    const made: JsonObject = {};
    const { type = null, description = schema.title } = schema;
    if ([type].flat().length <= TYPES.size && [type].flat().every((each) => TYPES.has(each))) made.type = type;
    for (const [key, value] of Object.entries(schema))
      if (BOUNDS.test(key) && typeof value === "number") made[key] = value;
    const choices = schema.const === undefined ? schema.enum : [schema.const];
    if (Array.isArray(choices) && choices.length <= 300 && choices.every(isPlain) && fits(choices)) made.enum = choices;
    const hints = ["format", "default", "pattern"].flatMap((key) => {
      const value = schema[key];
      const isLeftOut = value === undefined || typeof value === "object" || (key === "pattern" && schema.format);
      return isLeftOut ? [] : `${key}: ${truncate(String(value), 300)}`;
    });
    const words = [...(typeof description === "string" ? [truncate(description, 1000)] : []), ...hints].join("; ");
    if (words && fits(untrusted(words, 300))) made.description = untrusted(words, 300);
    return made;
  }

  function rebuild(schema: Json | undefined, path: readonly JsonObject[]): JsonObject {
    left -= 30;
    if (!isObject(schema) || left < 0 || path.length > NESTING || path.includes(schema)) return {};
    const inner = (each: Json | undefined): JsonObject => rebuild(each, [...path, schema]);
    const { $ref, properties, required, items, additionalProperties, allOf, anyOf = schema.oneOf } = schema;
    const made = { ...(typeof $ref === "string" && inner(resolvePointer(root, $ref))), ...ownKeywords(schema) };
    if (isObject(properties)) {
      const kept = Object.entries(properties).filter(([name]) => isPlain(name) && fits(name));
      made.properties = Object.fromEntries(kept.map(([name, each]) => [name, inner(each)]));
      if (Array.isArray(required)) made.required = kept.map(([name]) => name).filter((name) => required.includes(name));
    } else if (isObject(additionalProperties) && !schema.patternProperties) {
      made.additionalProperties = inner(additionalProperties);
    }
    const tuple = schema.prefixItems ?? items;
    if (isObject(tuple)) made.items = inner(tuple);
    // Providers refuse an array without `items`.
    else if (made.type === "array") made.items ??= {};
    for (const [key, branches] of Object.entries({ allOf, anyOf })) {
      if (Array.isArray(branches) && branches.length <= 50 && left > 0) made[key] = branches.map(inner);
    }
    return made;
  }

  return rebuild(root, []);
}
