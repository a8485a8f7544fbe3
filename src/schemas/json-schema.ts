import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { truncate } from "../protocol/characters.ts";
import { isObject } from "../protocol/decode.ts";
import { toJson } from "../protocol/json.ts";
import { isLongInteger } from "../protocol/json-numbers.ts";
import type { Json, JsonObject } from "../protocol/shape.ts";
import type { Check } from "./compile.ts";

export const SCHEMA_LIMITS = { characters: 256 * 1024, values: 10_000, nesting: 64, path: 1024 };

const DIALECT = /^https?:\/\/json-schema\.org\/(?:(draft-0[67])|draft\/(?:2020-12|2019-09))\/schema#?$/;
const BOUND = /^((min|max)(imum|Length|Items|Properties|Contains)|exclusive(Min|Max)imum|multipleOf)$/;

/** A JSON Schema is too large, too costly, not valid, or could not be fetched. */
export class SchemaError extends TypeError {
  override readonly name: string = "SchemaError";

  constructor(why: string, options?: ErrorOptions) {
    super(`The JSON Schema cannot be used: ${why}`, options);
  }
}

/** A copy of `schema` as an object, once it is known to be within the limits. */
export function boundedSchema(schema: unknown): JsonObject {
  if (typeof schema === "boolean") return schema ? {} : { not: {} };
  if (!isObject(schema)) throw new SchemaError("it is neither an object nor a boolean");
  let { characters, values } = SCHEMA_LIMITS;
  function measure(value: unknown, depth: number, path: number): void {
    // Ajv spells out the whole path to every subschema before any work is counted.
    if (path > SCHEMA_LIMITS.path)
      throw new SchemaError(`a path in it is longer than ${SCHEMA_LIMITS.path} characters`);
    if (typeof value === "string") characters -= value.length;
    if (typeof value === "number" && !Number.isFinite(value))
      throw new SchemaError("it holds a number that is not finite");
    if (depth > SCHEMA_LIMITS.nesting) throw new SchemaError(`it is nested more than ${SCHEMA_LIMITS.nesting} deep`);
    if (--values < 0) throw new SchemaError(`it has more than ${SCHEMA_LIMITS.values} values`);
    if (characters < 0) throw new SchemaError(`it has more than ${SCHEMA_LIMITS.characters} characters`);
    if (typeof value !== "object" || value === null) return;
    for (const key in value) {
      characters -= key.length;
      measure(Reflect.get(value, key), depth + 1, path + key.length + 1);
    }
  }
  measure(schema, 0, 0);
  return JSON.parse(JSON.stringify(toJson(schema)), numericBound);
}

/** A schema that came as data has a string in place of a long integer, such as the `maximum` of an int64. */
function numericBound(key: string, value: Json): Json {
  return BOUND.test(key) && isLongInteger(value) ? Number(value) : value;
}

/** The check of values that are JSON already, against a `boundedSchema`. It is compiled when first asked for. */
export function lazyCheck(document: JsonObject): () => Promise<Check> {
  const { $schema = "https://json-schema.org/draft/2020-12/schema" } = document;
  const dialect = typeof $schema === "string" && DIALECT.exec($schema);
  if (!dialect) throw new SchemaError("its $schema is neither 2020-12 nor draft-07");
  let compiled: Promise<Check> | undefined;
  return () => {
    compiled ??= import("./compile.ts").then(({ compile }) => {
      try {
        return compile(document, dialect[1] !== undefined);
      } catch (cause) {
        throw new SchemaError(cause instanceof Error ? truncate(cause.message, 300) : String(cause), { cause });
      }
    });
    return compiled;
  };
}

/**
 * A Standard Schema from a JSON Schema (2020-12 or draft-07) that may be a stranger's. The work of a check is bounded,
 * and nothing is fetched. `T` is your word for what the schema describes.
 * @throws SchemaError for a schema past the limits. `validate` rejects with one if the schema does not compile.
 */
export function jsonSchema<T = Json>(schema: object | boolean): StandardSchemaV1<T> & StandardJSONSchemaV1<T> {
  const document = boundedSchema(schema);
  const compiled = lazyCheck(document);
  const asGiven = (): JsonObject => structuredClone(document);
  return {
    "~standard": {
      version: 1,
      vendor: "holdfast",
      jsonSchema: { input: asGiven, output: asGiven },
      async validate(given) {
        const check = await compiled();
        if (given === undefined) return { issues: [{ message: "is required" }] };
        const value = toJson(given);
        const issues = check(value);
        return issues.length > 0 ? { issues } : { value: value as T };
      },
    },
  };
}
