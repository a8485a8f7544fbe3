/** Reads a JSON Schema from a stranger, one level at a time and within a budget. It runs no `pattern`. */
import { isObject } from "../protocol/decode.ts";
import type { JsonObject } from "../protocol/shape.ts";
import { resolvePointer } from "../schemas/references.ts";

export type FlatSchema = Record<string, unknown>;

const STEPS = 20_000;
const MAX_REFERENCES = 16;

export const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const objectIn = (value: unknown): FlatSchema => (isObject(value) ? value : {});
export const own = (holder: unknown, key: string): unknown =>
  typeof holder === "object" && holder !== null && Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined;

export class SchemaReader {
  readonly #root: unknown;
  #steps = STEPS;

  constructor(root: unknown) {
    this.#root = root;
  }

  /** @throws RangeError once the budget is spent. */
  spend(steps: number): void {
    this.#steps -= steps;
    if (this.#steps < 0) throw new RangeError("The schema is too large for a form");
  }

  /** `value` as JSON, paid for by its length. */
  print(value: unknown, indent?: number): string {
    const text = JSON.stringify(value, null, indent) ?? "";
    this.spend(1 + text.length / 50);
    return text;
  }

  /** `schema` with its `$ref` and `allOf` merged in. A reference that leads nowhere, or in a circle, adds nothing. */
  flatten(schema: unknown, depth = 0): FlatSchema {
    this.spend(1);
    if (!isObject(schema) || depth > MAX_REFERENCES) return {};
    this.spend(Object.keys(schema).length);
    const { $ref, allOf, ...rest } = schema;
    const bases = [...(typeof $ref === "string" ? [this.#follow($ref)] : []), ...listIn(allOf)];
    return [...bases.map((base) => this.flatten(base, depth + 1)), rest].reduce((a, b) => this.merge(a, b));
  }

  merge(base: FlatSchema, over: FlatSchema): FlatSchema {
    const merged = { ...base, ...over };
    if (base.properties && over.properties)
      merged.properties = { ...objectIn(base.properties), ...objectIn(over.properties) };
    const required = [...listIn(base.required), ...listIn(over.required)];
    this.spend(Object.keys(merged).length + Object.keys(objectIn(merged.properties)).length + required.length);
    return { ...merged, required };
  }

  /** The alternatives of an `anyOf`, a `oneOf` or a list of types, each with what they share. Else `schema` alone. */
  variants(schema: FlatSchema): FlatSchema[] {
    const { anyOf, oneOf, title, description, default: _, ...shared } = schema;
    const listed = listIn(anyOf ?? oneOf);
    if (listed.length > 0) return listed.map((variant) => this.merge(shared, this.flatten(variant)));
    if (!Array.isArray(schema.type) || schema.enum) return [schema];
    return schema.type.map((type) => this.merge(shared, { type }));
  }

  #follow(reference: string): unknown {
    this.spend(reference.length / 50);
    return isObject(this.#root) ? resolvePointer(this.#root as JsonObject, reference) : undefined;
  }
}

/** The one type that a schema states or implies. */
export function typeOf(schema: FlatSchema): string | undefined {
  if (typeof schema.type === "string") return schema.type;
  return schema.properties ? "object" : schema.items ? "array" : undefined;
}

/** The values that a schema allows, if it lists them. */
export function valuesOf(schema: FlatSchema): unknown[] | undefined {
  if ("const" in schema) return [schema.const];
  if (Array.isArray(schema.enum)) return schema.enum;
  return schema.type === "boolean" ? [true, false] : schema.type === "null" ? [null] : undefined;
}
