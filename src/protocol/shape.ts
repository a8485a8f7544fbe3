/** The vocabulary in which `schema.ts` states the wire. Types, validation and the gRPC codec all read it. */

/** Any JSON value. */
export type Json = null | boolean | number | string | Json[] | JsonObject;
/** A JSON object. */
export type JsonObject = { [key: string]: Json };

/** Carries the TypeScript type of a shape. Nothing of it exists at run time. */
export type Typed<T> = { readonly holds?: T };

export interface ScalarShape {
  /** An `id` is a string under the id length limit; `bytes` are base64; `struct` and `value` are free JSON. */
  readonly kind: "string" | "id" | "bytes" | "bool" | "int32" | "timestamp" | "struct" | "value";
}
export interface EnumShape<N extends string = string> {
  readonly kind: "enum";
  /** Indexed by wire number. The first is the unset value. */
  readonly names: readonly N[];
}
export interface ListShape {
  readonly kind: "list";
  readonly item: Shape;
}
export interface MapShape {
  readonly kind: "map";
  readonly item: Shape;
}
export interface MessageShape {
  readonly kind: "message";
  /** In the order of their wire numbers. */
  readonly fields: readonly NamedField[];
  /** Every field under both of its ProtoJSON spellings. */
  readonly byName: ReadonlyMap<string, NamedField>;
  readonly required: readonly NamedField[];
  /** The members of this message's oneof, of which exactly one is set. */
  readonly choices: readonly NamedField[];
}
export type Shape = ScalarShape | EnumShape | ListShape | MapShape | MessageShape;

/**
 * `required` must be set. `plain` is unset when it holds its type's default. `explicit` and `choice` (a oneof member)
 * are set even then.
 */
type Presence = "required" | "plain" | "explicit" | "choice";

interface FieldShape<T = unknown, P extends Presence = Presence> extends Typed<T> {
  readonly number: number;
  readonly shape: Shape;
  readonly presence: P;
}
export interface NamedField extends FieldShape {
  readonly name: string;
}

/** The TypeScript type that a shape describes. */
export type Infer<S> = S extends Typed<infer T> ? T : never;
/** A message shape that describes `T`. */
export type MessageOf<T> = MessageShape & Typed<T>;

type IsRequired = { presence: "required" };
type Flat<T> = { [K in keyof T]: T[K] } & {};
type ValueOf<F> = Flat<
  { -readonly [K in keyof F as F[K] extends IsRequired ? K : never]: Infer<F[K]> } & {
    -readonly [K in keyof F as F[K] extends IsRequired ? never : K]?: Infer<F[K]>;
  }
>;

export const string: Shape & Typed<string> = { kind: "string" };
export const id: Shape & Typed<string> = { kind: "id" };
export const bytes: Shape & Typed<string> = { kind: "bytes" };
export const bool: Shape & Typed<boolean> = { kind: "bool" };
export const int32: Shape & Typed<number> = { kind: "int32" };
export const timestamp: Shape & Typed<string> = { kind: "timestamp" };
export const struct: Shape & Typed<JsonObject> = { kind: "struct" };
export const value: Shape & Typed<Json> = { kind: "value" };

export function enumOf<const N extends string>(...names: N[]): EnumShape<N> & Typed<N> {
  return { kind: "enum", names };
}

export function listOf<T>(item: Shape & Typed<T>): Shape & Typed<T[]> {
  return { kind: "list", item };
}

export function mapOf<T>(item: Shape & Typed<T>): Shape & Typed<Record<string, T>> {
  return { kind: "map", item };
}

function fieldWith<P extends Presence>(presence: P) {
  return <T>(number: number, shape: Shape & Typed<T>): FieldShape<T, P> => ({ number, shape, presence });
}
export const required = fieldWith("required");
export const plain = fieldWith("plain");
export const explicit = fieldWith("explicit");
export const choice = fieldWith("choice");

export function message<F extends Record<string, FieldShape>>(declared: F): MessageOf<ValueOf<F>> {
  const fields = Object.entries(declared)
    .map(([name, field]): NamedField => ({ name, ...field }))
    .sort((a, b) => a.number - b.number);
  const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  return {
    kind: "message",
    fields,
    byName: new Map(fields.flatMap((field) => [field.name, snakeCase(field.name)].map((name) => [name, field]))),
    required: fields.filter((field) => field.presence === "required"),
    choices: fields.filter((field) => field.presence === "choice"),
  };
}
