import { isUtf8 } from "node:buffer";
import protobuf, { type Reader } from "protobufjs/minimal.js";
import { fitsTimestamp, isObject } from "../../protocol/decode.ts";
import { value as anyJson, type MessageShape, type NamedField, type Shape } from "../../protocol/shape.ts";
import * as tags from "./tags.ts";

type Fields = Record<string, unknown>;

/** Bytes that are not the message they should be. The message continues the sentence that `field` begins. */
export class ProtobufError extends Error {
  path = "";

  get field(): string {
    return this.path.slice(1) || "body";
  }
}

const tagTables = new WeakMap<MessageShape, (NamedField | undefined)[]>();

function fieldsByTag(shape: MessageShape): (NamedField | undefined)[] {
  let table = tagTables.get(shape);
  if (table === undefined) {
    table = [];
    for (const field of shape.fields) table[tags.tagOf(field.number, field.shape)] = field;
    tagTables.set(shape, table);
  }
  return table;
}

/**
 * Reads protobuf bytes as ProtoJSON, which is still to be validated. As protobuf asks, unknown fields are passed over,
 * a message that comes twice is merged, and the last member of a oneof wins. An unknown enum value stays a number.
 * @throws ProtobufError, also for free JSON that nests deeper than `nesting`.
 */
export function fromProtobuf(shape: MessageShape, bytes: Buffer, nesting: number): Fields {
  return new Decoder(bytes, nesting).message(shape);
}

function prefixPath(error: unknown, step: string): ProtobufError {
  const known = error instanceof ProtobufError ? error : new ProtobufError("is not valid protobuf", { cause: error });
  known.path = step + known.path;
  return known;
}

/** The reader's `len` is always the end of the innermost message, so no field can run past its parent. */
class Decoder {
  readonly #bytes: Buffer;
  readonly #reader: Reader;
  readonly #nesting: number;
  #depth = 0;

  constructor(bytes: Buffer, nesting: number) {
    this.#bytes = bytes;
    this.#reader = protobuf.Reader.create(bytes);
    this.#nesting = nesting;
  }

  message(shape: MessageShape, earlier?: Fields): Fields {
    const into = earlier ?? {};
    // A bit for each field that may be set already. Looking for a property that is absent is slow.
    let seen = earlier ? -1 : 0;
    const reader = this.#reader;
    const table = fieldsByTag(shape);
    while (reader.pos < reader.len) {
      let field: NamedField | undefined;
      try {
        const tag = reader.tag();
        field = table[tag];
        if (field === undefined) {
          this.#skip(tag);
          continue;
        }
        if (seen !== 0 && field.presence === "choice") {
          for (const { name, number } of shape.choices)
            if (seen & (1 << number) && name !== field.name) delete into[name];
        }
        into[field.name] = this.#read(field.shape, seen & (1 << field.number) ? into[field.name] : undefined);
        seen |= 1 << field.number;
      } catch (error) {
        throw prefixPath(error, field ? `.${field.name}` : "");
      }
    }
    return into;
  }

  /** One occurrence of a field, added to what its earlier ones gave. */
  #read(shape: Shape, earlier?: unknown): unknown {
    const reader = this.#reader;
    switch (shape.kind) {
      case "string":
      case "id":
        return this.#text("utf8");
      case "enum": {
        const number = reader.int32();
        return shape.names[number] ?? number;
      }
      case "bool":
        return reader.bool();
      case "int32":
        return reader.int32();
      case "bytes":
        return this.#text("base64");
      case "list": {
        const items: unknown[] = Array.isArray(earlier) ? earlier : [];
        try {
          items.push(this.#read(shape.item));
        } catch (error) {
          throw prefixPath(error, `[${items.length}]`);
        }
        return items;
      }
      case "map":
        return this.#entry(shape.item, isObject(earlier) ? earlier : {});
    }
    const outerEnd = this.#enter();
    let result: unknown;
    if (shape.kind === "message") result = this.message(shape, isObject(earlier) ? earlier : undefined);
    else if (shape.kind === "struct") result = this.#members(isObject(earlier) ? earlier : {});
    else result = shape.kind === "value" ? this.#value() : this.#timestamp();
    reader.len = outerEnd;
    return result;
  }

  /** Confines the reader to the nested message that starts here, and returns the end to restore after it. */
  #enter(): number {
    const reader = this.#reader;
    const outerEnd = reader.len;
    const end = reader.size() + reader.pos;
    if (end > outerEnd) throw new ProtobufError("is cut short");
    reader.len = end;
    return outerEnd;
  }

  #skip(tag: number): void {
    this.#reader.skipType(tag & 7, 0, tag >>> 3);
  }

  /** The text of a delimited field. */
  #text(encoding: "utf8" | "base64"): string {
    const reader = this.#reader;
    const size = reader.size();
    const end = reader.skip(size).pos;
    const text = this.#bytes.toString(encoding, end - size, end);
    if (text.includes("\ufffd") && !isUtf8(this.#bytes.subarray(end - size, end))) {
      throw new ProtobufError("is not valid UTF-8");
    }
    return text;
  }

  #entry(item: Shape, into: Fields): Fields {
    const reader = this.#reader;
    const outerEnd = this.#enter();
    const valueTag = tags.tagOf(tags.ENTRY_VALUE, item);
    let key = "";
    let value: unknown = item.kind === "value" ? null : item.kind === "message" ? {} : "";
    while (reader.pos < reader.len) {
      const tag = reader.tag();
      if (tag === tags.ENTRY_KEY) key = this.#text("utf8");
      else if (tag === valueTag) value = this.#read(item, value);
      else this.#skip(tag);
    }
    reader.len = outerEnd;
    if (key !== "__proto__") into[key] = value;
    else Object.defineProperty(into, key, { value, enumerable: true, writable: true, configurable: true });
    return into;
  }

  /** The entries of a Struct, or the items of a ListValue. */
  #members(into: Fields | unknown[]): unknown {
    const reader = this.#reader;
    if (++this.#depth > this.#nesting) throw new ProtobufError(`must not nest deeper than ${this.#nesting} levels`);
    while (reader.pos < reader.len) {
      const tag = reader.tag();
      if (tag !== tags.MEMBER) this.#skip(tag);
      else if (Array.isArray(into)) into.push(this.#read(anyJson));
      else this.#entry(anyJson, into);
    }
    this.#depth--;
    return into;
  }

  #value(): unknown {
    const reader = this.#reader;
    let value: unknown = null;
    while (reader.pos < reader.len) {
      const tag = reader.tag();
      if (tag === tags.STRING_VALUE) value = this.#text("utf8");
      else if (tag === tags.NUMBER_VALUE) value = reader.double();
      else if (tag === tags.BOOL_VALUE) value = reader.bool();
      else if (tag === tags.STRUCT_VALUE || tag === tags.LIST_VALUE) {
        const outerEnd = this.#enter();
        if (tag === tags.STRUCT_VALUE) value = this.#members(isObject(value) ? value : {});
        else value = this.#members(Array.isArray(value) ? value : []);
        reader.len = outerEnd;
      } else {
        this.#skip(tag);
        if (tag === tags.NULL_VALUE) value = null;
      }
    }
    return value;
  }

  #timestamp(): string {
    const reader = this.#reader;
    let seconds = 0;
    let nanos = 0;
    while (reader.pos < reader.len) {
      const tag = reader.tag();
      if (tag === tags.SECONDS) seconds = protobuf.util.LongBits.from(reader.int64()).toNumber();
      else if (tag === tags.NANOS) nanos = reader.int32();
      else this.#skip(tag);
    }
    if (!fitsTimestamp(seconds * 1000) || nanos < 0 || nanos >= 1e9) {
      throw new ProtobufError("is not a time between the years 1 and 9999");
    }
    const text = new Date(seconds * 1000 + Math.floor(nanos / 1e6)).toISOString();
    if (nanos % 1e6 === 0) return text;
    const finer = String(nanos % 1e6).padStart(6, "0");
    return `${text.slice(0, -1)}${finer.replace(/000$/, "")}Z`;
  }
}
