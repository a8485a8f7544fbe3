/** The facts of the protobuf encoding that the reader and the writer share. */
import type { Shape } from "../../protocol/shape.ts";

const VARINT = 0;
const FIXED_64 = 1;
const DELIMITED = 2;

const tag = (number: number, wireType: number): number => (number << 3) | wireType;

/** The tag of a field, or of each item if it is a list. A2A has no list of numbers, which would be packed. */
export function tagOf(number: number, { kind }: Shape): number {
  return tag(number, kind === "enum" || kind === "bool" || kind === "int32" ? VARINT : DELIMITED);
}

/** The one field of a google.protobuf.Struct (its entries) and of a ListValue (its items). */
export const MEMBER = tag(1, DELIMITED);

/** The fields of an entry of any map. */
export const ENTRY_KEY = tag(1, DELIMITED);
export const ENTRY_VALUE = 2;

/** The alternatives of a google.protobuf.Value. */
export const NULL_VALUE = tag(1, VARINT);
export const NUMBER_VALUE = tag(2, FIXED_64);
export const STRING_VALUE = tag(3, DELIMITED);
export const BOOL_VALUE = tag(4, VARINT);
export const STRUCT_VALUE = tag(5, DELIMITED);
export const LIST_VALUE = tag(6, DELIMITED);

/** The fields of a google.protobuf.Timestamp. */
export const SECONDS = tag(1, VARINT);
export const NANOS = tag(2, VARINT);
