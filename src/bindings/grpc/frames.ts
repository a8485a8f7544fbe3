/** gRPC's framing: before each message, whether it is compressed and how long it is. */
import { gunzipSync, inflateSync } from "node:zlib";
import { A2AError, type ErrorCode } from "../../protocol/errors.ts";
import type { MessageShape } from "../../protocol/shape.ts";
import { toProtobuf } from "./to-protobuf.ts";

const PREFIX = 5;

export function framed(shape: MessageShape, message: object): Buffer {
  const bytes = toProtobuf(shape, message, PREFIX);
  bytes.writeUInt32BE(bytes.length - PREFIX, bytes.writeUInt8(0));
  return bytes;
}

/** Cuts the chunks of one side of a call into messages. */
export class Unframer {
  /** What no message has taken yet. */
  chunks: Buffer[] = [];
  #held = 0;
  #needed = PREFIX;
  readonly #unreadable: ErrorCode;

  /** @param unreadable The error for an unknown compression, which gRPC wants to be UNIMPLEMENTED from a server. */
  constructor(unreadable: ErrorCode = "INTERNAL") {
    this.#unreadable = unreadable;
  }

  /** The messages that `chunk` completes, each decompressed only when it is asked for. */
  *cut(chunk: Buffer, limit: number, encoding: unknown = "identity"): Generator<Buffer, void> {
    this.chunks.push(chunk);
    this.#held += chunk.length;
    if (this.#held < this.#needed) return;
    const bytes = this.chunks.length > 1 ? Buffer.concat(this.chunks) : chunk;
    for (let at = 0; ; at += this.#needed) {
      this.#held = bytes.length - at;
      const length = this.#held < PREFIX ? 0 : bytes.readUInt32BE(at + 1);
      if (length > limit) throw tooLarge(limit);
      this.#needed = PREFIX + length;
      if (this.#held < this.#needed) break;
      const message = bytes.subarray(at + PREFIX, at + this.#needed);
      if (bytes[at] === 0) yield message;
      else if (bytes[at] === 1 && encoding !== "identity") yield inflated(message, limit, encoding, this.#unreadable);
      else throw new A2AError("INTERNAL", "A message's compression flag is not valid");
    }
    this.chunks = this.#held > 0 ? [bytes.subarray(-this.#held)] : [];
  }
}

function inflated(message: Buffer, limit: number, encoding: unknown, unreadable: ErrorCode): Buffer {
  const inflate = encoding === "gzip" ? gunzipSync : encoding === "deflate" && inflateSync;
  if (!inflate) throw new A2AError(unreadable, "A message is compressed with neither gzip nor deflate");
  try {
    return inflate(message, { maxOutputLength: Math.min(limit, 2 ** 32 - 1) });
  } catch (error) {
    throw error instanceof RangeError ? tooLarge(limit) : new A2AError("INTERNAL", "A message does not decompress");
  }
}

const tooLarge = (limit: number): A2AError => new A2AError("TOO_LARGE", `A message is larger than ${limit} bytes`);
