import protobuf, { type Writer } from "protobufjs/minimal.js";
import { wholeCharacters } from "../../protocol/characters.ts";
import { fitsTimestamp } from "../../protocol/decode.ts";
import { Artifact } from "../../protocol/schema.ts";
import { value as anyJson, type MessageShape, type Shape } from "../../protocol/shape.ts";
import * as tags from "./tags.ts";

type Fields = Readonly<Record<string, unknown>>;
/** A length that replaces the byte at `at`, and the text that follows it. */
type Deferred = { at: number; length: number; text?: string; encoding?: "utf8" | "base64" };

/** Text from this length on is written straight into the result. */
const LONG_TEXT = 1024;
const MAX_REUSED_BYTES = 64 * 1024;
/** Kept between messages, since a new Writer grows by several copies. */
let reusableWriter: Writer | undefined;

/**
 * Writes a valid message, in the canonical spelling that `decode` gives, as protobuf bytes. Free JSON is read as
 * `JSON.stringify` would read it. A lone surrogate, which protobuf cannot carry, becomes U+FFFD.
 */
export function toProtobuf(shape: MessageShape, message: object): Buffer {
  const encoder = new Encoder();
  encoder.message(shape, message as Fields);
  return encoder.finish();
}

function asJson(value: unknown): unknown {
  if (typeof value === "object" && value !== null && "toJSON" in value && typeof value.toJSON === "function") {
    return value.toJSON();
  }
  if (typeof value === "bigint") throw new TypeError("A bigint is not JSON. Send a number or a string.");
  return value;
}

/**
 * A nested message is given one byte for its length, and longer lengths and long texts are put in by one copy at the
 * end. The Writer's own `ldelim` would move a large value once for each level around it.
 */
class Encoder {
  readonly #writer = reusableWriter ?? protobuf.Writer.create();
  /** For each open message, where it starts and what `#growth` was then. */
  readonly #open: number[] = [];
  readonly #deferred: Deferred[] = [];
  /** The bytes that `#deferred` will add. */
  #growth = 0;

  constructor() {
    // A `toJSON` could write a message of its own.
    reusableWriter = undefined;
    this.#writer.pos = 0;
  }

  message(shape: MessageShape, message: Fields): void {
    for (const { name, number, presence, shape: type } of shape.fields) {
      // An older task, or another SDK's behind a gateway, may have a character cut between two chunks.
      const value =
        shape === Artifact && name === "parts" && Array.isArray(message.parts)
          ? wholeCharacters(message.parts)
          : message[name];
      if (value === undefined || (value === null && type.kind !== "value")) continue;
      // A gateway passes on a status as its agent wrote it, and a time that is none must not hide the task.
      if (name === "timestamp" && !fitsTimestamp(Date.parse(value as string))) continue;
      const isDefault = !value || (type.kind === "enum" && value === type.names[0]);
      if (!isDefault || presence === "explicit" || presence === "choice") this.#field(number, type, value);
    }
  }

  finish(): Buffer {
    const { buf: source, pos: end } = this.#writer;
    const bytes = Buffer.allocUnsafe(end + this.#growth);
    // It is copied to the end, and each piece but the last then moves forward to make room.
    const start = this.#growth;
    bytes.set(source.subarray(0, end), start);
    let from = 0;
    let to = 0;
    for (let { at, length, text, encoding } of this.#deferred.sort((a, b) => a.at - b.at)) {
      bytes.copyWithin(to, start + from, start + at);
      to += at - from;
      for (; length > 127; length >>>= 7) bytes[to++] = length | 128;
      bytes[to++] = length;
      if (text) to += bytes.write(text, to, encoding);
      from = at + 1;
    }
    // Text that gave fewer bytes than it promised would leave old memory in the message.
    if (to !== start + from) throw new TypeError("A file is not in base64");
    if (source.length <= MAX_REUSED_BYTES) reusableWriter = this.#writer;
    return bytes;
  }

  #begin(tag: number): void {
    this.#open.push(this.#writer.uint32(tag).uint32(0).pos, this.#growth);
  }

  #end(): void {
    const growth = this.#growth - (this.#open.pop() ?? 0);
    const start = this.#open.pop() ?? 0;
    const length = this.#writer.pos - start + growth;
    if (length < 128) this.#writer.buf[start - 1] = length;
    else this.#defer({ at: start - 1, length });
  }

  #defer(deferred: Deferred): void {
    this.#deferred.push(deferred);
    for (let rest = deferred.length; rest > 127; rest >>>= 7) this.#growth++;
  }

  #text(tag: number, text: string, encoding: Deferred["encoding"] = "utf8"): void {
    const writer = this.#writer.uint32(tag);
    if (text.length >= LONG_TEXT) {
      const length = Buffer.byteLength(text, encoding);
      this.#defer({ at: writer.uint32(0).pos - 1, length, text, encoding });
      this.#growth += length;
    } else if (encoding === "utf8") writer.string(text.toWellFormed());
    else writer.bytes(text);
  }

  #field(number: number, shape: Shape, value: unknown): void {
    const writer = this.#writer;
    const tag = tags.tagOf(number, shape);
    switch (shape.kind) {
      case "string":
      case "id":
        this.#text(tag, value as string);
        return;
      case "enum":
        writer.uint32(tag).int32(shape.names.indexOf(value as string));
        return;
      case "bool":
      case "int32":
        writer.uint32(tag).int32(Number(value));
        return;
      case "bytes":
        this.#text(tag, value as string, "base64");
        return;
      case "list":
        for (const item of value as unknown[]) this.#field(number, shape.item, item);
        return;
      case "map":
        this.#entries(tag, shape.item, value as Fields);
        return;
    }
    this.#begin(tag);
    if (shape.kind === "message") this.message(shape, value as Fields);
    else if (shape.kind === "struct") this.#entries(tags.MEMBER, anyJson, value as Fields);
    else if (shape.kind === "value") this.#value(asJson(value));
    else this.#timestamp(value as string);
    this.#end();
  }

  #entries(tag: number, item: Shape, map: Fields): void {
    for (const key of Object.keys(map)) {
      const value = map[key];
      if (value === undefined || typeof value === "function" || typeof value === "symbol") continue;
      this.#begin(tag);
      this.#text(tags.ENTRY_KEY, key);
      this.#field(tags.ENTRY_VALUE, item, value);
      this.#end();
    }
  }

  #value(value: unknown): void {
    const writer = this.#writer;
    if (typeof value === "string") this.#text(tags.STRING_VALUE, value);
    else if (typeof value === "number" && Number.isFinite(value)) writer.uint32(tags.NUMBER_VALUE).double(value);
    else if (typeof value === "boolean") writer.uint32(tags.BOOL_VALUE).bool(value);
    else if (typeof value !== "object" || value === null) writer.uint32(tags.NULL_VALUE).int32(0);
    else if (Array.isArray(value)) {
      this.#begin(tags.LIST_VALUE);
      for (const item of value) this.#field(tags.MEMBER >>> 3, anyJson, item);
      this.#end();
    } else {
      this.#begin(tags.STRUCT_VALUE);
      this.#entries(tags.MEMBER, anyJson, value as Fields);
      this.#end();
    }
  }

  #timestamp(text: string): void {
    const seconds = Math.floor(Date.parse(text) / 1000);
    if (Number.isNaN(seconds)) throw new TypeError(`${JSON.stringify(text)} is not a time`);
    const nanos = Number((/\.(\d{1,9})/.exec(text)?.[1] ?? "").padEnd(9, "0"));
    if (seconds !== 0) this.#writer.uint32(tags.SECONDS).int64(seconds);
    if (nanos !== 0) this.#writer.uint32(tags.NANOS).int32(nanos);
  }
}
