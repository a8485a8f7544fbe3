/** The state of a form: a tree of fields, grown from a schema as far as it is shown. Controls change it in place. */
import { truncate } from "../protocol/characters.ts";
import { isObject } from "../protocol/decode.ts";
import { type FlatSchema, listIn, objectIn, own, SchemaReader, typeOf, valuesOf } from "./schema-reader.ts";

const MAX_DEPTH = 8;
/** Of the reader's budget, so that one action makes at most some hundreds of controls. */
const FIELD_COST = 30;

/** One of the values, or of the schemas, that a person can choose from. */
export interface FieldOption<Value = unknown> {
  readonly label: string;
  readonly value: Value;
}

type FieldControl =
  | { kind: "string" | "number" | "integer" | "json"; text: string }
  | { kind: "choice"; options: FieldOption[]; chosen: number }
  /** An optional object has no `members` until a person adds it. */
  | { kind: "object"; members?: Map<string, Field> }
  | { kind: "list"; items: Field[] }
  | { kind: "union"; options: FieldOption<FlatSchema>[]; chosen: number; inner?: Field };

/** One value of a form. Its `kind` says which control shows it, and the control changes `text`, `chosen` or `items`. */
export type Field = FieldControl & {
  readonly title?: string;
  readonly description?: string;
  /** With its references and `allOf` merged in, for keywords such as `format`. */
  readonly schema: FlatSchema;
  readonly required: boolean;
  /** Left empty, a required field that may be null is null. */
  readonly nullable?: boolean;
  /** The value that it began with. Left empty, a field that began as `""` or `[]` is that, and not absent. */
  readonly initial?: unknown;
};

/**
 * The field for `schema`, holding `value` or else the default. Where no control can hold it, a JSON editor does.
 * @param root The whole document, in which references are looked up.
 */
export function fieldFor(root: unknown, schema: unknown = root, value?: unknown): Field {
  try {
    return buildField(new SchemaReader(root), schema, value, true, 0);
  } catch {
    // The budget is spent.
    return jsonField(value);
  }
}

/** A field in which any value is typed as JSON. */
export function jsonField(value: unknown): Field {
  return { kind: "json", text: JSON.stringify(value, null, 2) ?? "", schema: {}, required: true };
}

function buildField(reader: SchemaReader, source: unknown, given: unknown, required: boolean, depth: number): Field {
  reader.spend(FIELD_COST);
  const outer = reader.flatten(source);
  const all = reader.variants(outer);
  const nonNull = all.filter(({ type }) => type !== "null");
  const [only] = nonNull;
  const isSingle = only !== undefined && nonNull.length === 1;
  const nullable = isSingle && all.length > 1;
  const schema = isSingle && only !== outer ? { ...outer, anyOf: undefined, oneOf: undefined, ...only } : outer;
  const stated = given === undefined ? schema.default : given;
  const value = nullable && stated === null && (required || schema.default === null) ? undefined : stated;
  const child = (inner: unknown, given: unknown, needed = true): Field =>
    buildField(reader, inner, given, needed, depth + 1);

  function control(): FieldControl | undefined {
    if (depth > MAX_DEPTH) return undefined;
    const variants = isSingle ? [schema] : all;
    if (variants.every(valuesOf)) return choiceOf(reader, variants, value, required);
    if (!isSingle) {
      const options = all.map((variant, index) => ({ label: nameOf(reader, variant, index), value: variant }));
      if (value === undefined && !required) return { kind: "union", options, chosen: -1 };
      const chosen = value === undefined ? 0 : all.findIndex((each) => fits(reader, each, value));
      return chosen < 0 ? undefined : { kind: "union", options, chosen, inner: child(all[chosen], value) };
    }
    if (value !== undefined && !fits(reader, schema, value)) return undefined;
    const kind = typeOf(schema);
    if (kind === "string" || kind === "number" || kind === "integer") {
      reader.print(value);
      return { kind, text: String(value ?? "") };
    }
    if (kind === "array" && isObject(schema.items) && !schema.prefixItems) {
      const first = value === undefined && required && Number(schema.minItems) > 0 ? [undefined] : [];
      return { kind: "list", items: [...first, ...listIn(value)].map((item) => child(schema.items, item)) };
    }
    const properties = Object.entries(objectIn(schema.properties));
    reader.spend(properties.length + listIn(schema.required).length);
    if (kind !== "object" || (properties.length === 0 && !isClosed(schema))) return undefined;
    if (value === undefined && (!required || nullable)) return { kind: "object" };
    const needed = new Set(listIn(schema.required));
    const members = properties.map(
      ([name, inner]) => [name, child(inner, own(value, name), needed.has(name))] as const,
    );
    return { kind: "object", members: new Map(members) };
  }
  return {
    ...(control() ?? { kind: "json", text: reader.print(value, 2) }),
    title: textIn(schema.title, 200),
    description: textIn(schema.description, 1000),
    schema,
    required,
    nullable,
    initial: value,
  };
}

function textIn(value: unknown, maxLength: number): string | undefined {
  return typeof value === "string" && value ? truncate(value, maxLength) : undefined;
}

/** An object that lists its properties, even none, and describes no others. */
const isClosed = ({ properties, additionalProperties }: FlatSchema): boolean =>
  isObject(properties) && !additionalProperties;

function choiceOf(
  reader: SchemaReader,
  variants: FlatSchema[],
  value: unknown,
  required: boolean,
): FieldControl | undefined {
  const options = variants.flatMap((variant) =>
    (valuesOf(variant) ?? []).map((each, _, all) => {
      reader.spend(4);
      const title = variants.length > 1 && all.length === 1 ? variant.title : undefined;
      return { label: labelOf(reader, title ?? each), value: each };
    }),
  );
  if (value === undefined) return { kind: "choice", options, chosen: required && options.length === 1 ? 0 : -1 };
  const wanted = reader.print(value);
  const chosen = options.findIndex((option) => reader.print(option.value) === wanted);
  return chosen < 0 ? undefined : { kind: "choice", options, chosen };
}

function labelOf(reader: SchemaReader, value: unknown): string {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  const json = reader.print(value);
  return truncate(typeof value === "string" && value ? value : json, 200);
}

/** A variant's title, else the constant that tells it from the others, else its type. */
function nameOf(reader: SchemaReader, variant: FlatSchema, index: number): string {
  const constants = Object.values(objectIn(variant.properties)).map((each) => valuesOf(reader.flatten(each)));
  const tag = [valuesOf(variant), ...constants].find((values) => values?.length === 1)?.[0];
  const type = typeOf(variant);
  return labelOf(reader, variant.title ?? tag ?? (type && type !== "object" ? type : `Option ${index + 1}`));
}

/** Whether the controls of `schema` can hold `value` with nothing lost, judged by its top level. */
function fits(reader: SchemaReader, schema: FlatSchema, value: unknown): boolean {
  const values = valuesOf(schema);
  reader.spend(values?.length ?? 0);
  if (values) return values.includes(value);
  const type = typeOf(schema);
  if (type === "array") return Array.isArray(value);
  if (type !== "object") return typeof value === (type === "integer" ? "number" : type);
  if (!isObject(value)) return false;
  const members = Object.entries(value);
  reader.spend(members.length);
  return members.every(([name, member]) => {
    const inner = own(schema.properties, name);
    const constants = valuesOf(reader.flatten(inner));
    return inner !== undefined && (constants?.length !== 1 || constants[0] === member);
  });
}
