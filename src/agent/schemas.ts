/** What Holdfast needs of a Standard Schema: its JSON Schema, and its issues in words. */
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { JsonObject } from "../protocol/shape.ts";

export type Side = "input" | "output";
/** What is wrong, and where. */
export type Issue = { readonly path: readonly (string | number)[]; readonly message: string };

const MOST_ISSUES = 10;
const converted = { input: new WeakMap<object, JsonObject>(), output: new WeakMap<object, JsonObject>() };

export function isSchema(value: unknown): value is StandardSchemaV1 {
  return typeof (value as Partial<StandardSchemaV1> | undefined)?.["~standard"]?.validate === "function";
}

/** The JSON Schema of what `schema` takes or gives. @throws with a sentence that goes on from the schema's name. */
export function jsonSchemaOf(schema: StandardSchemaV1, side: Side): JsonObject {
  const known = converted[side].get(schema);
  if (known) return known;
  const { vendor, jsonSchema }: Partial<StandardJSONSchemaV1.Props> = schema["~standard"];
  if (!jsonSchema) {
    throw new TypeError(
      `is a schema of ${vendor} without Standard JSON Schema. Use the library's adapter, such as Valibot's toStandardJsonSchema, or withJsonSchema(schema, { ... })`,
    );
  }
  try {
    const json: JsonObject = JSON.parse(JSON.stringify(jsonSchema[side]({ target: "draft-2020-12" })));
    converted[side].set(schema, json);
    return json;
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : String(cause);
    throw new TypeError(`has no JSON Schema (${why}). Give it one with withJsonSchema(schema, { ... })`, { cause });
  }
}

/** `schema`, published as this JSON Schema 2020-12: for a library or a type that cannot make its own. */
export function withJsonSchema<I, O>(
  schema: StandardSchemaV1<I, O>,
  json: Record<string, unknown>,
): StandardSchemaV1<I, O> & StandardJSONSchemaV1<I, O> {
  const standard = schema["~standard"];
  return {
    "~standard": {
      version: 1,
      vendor: standard.vendor,
      validate: (value) => standard.validate(value),
      jsonSchema: { input: () => json, output: () => json },
    },
  };
}

/** The checked value, or the first few issues. */
export async function validate(
  schema: StandardSchemaV1,
  value: unknown,
): Promise<{ value: unknown } | { issues: Issue[] }> {
  const result = await schema["~standard"].validate(value);
  if (!result.issues) return { value: result.value };
  const issues = result.issues.slice(0, MOST_ISSUES).map(({ path = [], message }) => ({
    path: Array.from(path, (step) => (typeof step === "object" ? step.key : step)).map((key) =>
      typeof key === "number" ? key : String(key),
    ),
    message,
  }));
  return { issues };
}

export function inWords(issues: readonly Issue[]): string {
  return issues.map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": ")).join("; ");
}

export function pointerOf({ path }: Issue): string {
  return path.map((key) => `/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}
