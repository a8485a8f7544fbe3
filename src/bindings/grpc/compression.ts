/**
 * grpc-js inflates every compressed message as it arrives, all at once, and has no option against it. A few megabytes
 * would fill any memory. So it is never shown a compressed flag: `MessageMarker` moves the flag into the message's
 * first byte, `deferringCompressed` finds it there, and the server's one `Inflater` does the work.
 */
import { unzipSync } from "node:zlib";
import { type StatusObject, status } from "@grpc/grpc-js";

/** Before each message: whether it is compressed, and four bytes of length. */
const PREFIX_BYTES = 5;
const PADDED_FLAG = 8;
/**
 * The low three bits of a compressed message's first byte. In protobuf they are a wire type, and there is none past 5.
 * gzip has them all set already, and deflate has none, so nothing is lost.
 */
const MARK = 0b111;
const GZIP_MAGIC = 0x1f8b;
/** After this long, other work has its turn. One request may take longer. */
const SLICE_MS = 5;

/** The header of an HTTP/2 frame. */
export interface Frame {
  readonly type: number;
  readonly stream: number;
  readonly flags: number;
  readonly length: number;
}

/** Follows the messages in one connection's DATA frames (RFC 9113 §6.1), and marks the compressed ones in place. */
export class MessageMarker {
  /** By stream. The offset counts from the start of the prefix. */
  readonly #unfinished = new Map<number, { offset: number; length: number; isCompressed: boolean }>();
  #padding = 0;

  /** It includes those on streams that the server has reset, since that is not seen here. */
  get unfinishedMessages(): number {
    return this.#unfinished.size;
  }

  forget(stream: number): void {
    this.#unfinished.delete(stream);
  }

  /** `piece` is the next part of the frame's payload, and begins at `offset` in it. */
  read(frame: Frame, piece: Buffer, offset: number): void {
    const hasPadLength = offset === 0 && (frame.flags & PADDED_FLAG) !== 0;
    if (offset === 0) this.#padding = hasPadLength ? piece.readUInt8(0) : 0;
    const end = Math.min(piece.length, frame.length - this.#padding - offset);
    const message = this.#unfinished.get(frame.stream) ?? { offset: 0, length: 0, isCompressed: false };
    for (let at = hasPadLength ? 1 : 0; at < end; ) {
      const byte = piece.readUInt8(at);
      if (message.offset === 0) {
        message.length = 0;
        message.isCompressed = byte === 1;
        piece[at] = 0;
      } else if (message.offset < PREFIX_BYTES) {
        message.length = message.length * 256 + byte;
      } else if (message.offset === PREFIX_BYTES) {
        if (message.isCompressed) piece[at] = byte | MARK;
        // Damaged protobuf must not pass for compressed. With wire type 6 it is just as damaged.
        else if ((byte & MARK) === MARK) piece[at] = byte - 1;
      }
      const whole = PREFIX_BYTES + message.length;
      const step = message.offset < PREFIX_BYTES ? 1 : Math.min(end - at, whole - message.offset);
      at += step;
      message.offset = (message.offset + step) % whole;
    }
    if (message.offset > 0) this.#unfinished.set(frame.stream, message);
    else this.#unfinished.delete(frame.stream);
  }
}

type Deserialize = (bytes: Buffer) => unknown;
type Inflated = { readonly request: unknown } | { readonly refusal: Pick<StatusObject, "code" | "details"> };

export class CompressedRequest {
  readonly #bytes: Buffer;
  readonly #deserialize: Deserialize;
  readonly #limit: number;

  constructor(marked: Buffer, deserialize: Deserialize, limit: number) {
    this.#bytes = marked;
    this.#deserialize = deserialize;
    this.#limit = limit;
  }

  /** grpc-js hides the call's `grpc-encoding`, so the first two bytes tell the format (RFC 1952 §2.3.1, RFC 1950 §2.2). */
  inflate(): Inflated {
    const bytes = this.#bytes;
    const header = bytes.length < 2 ? 1 : bytes.readUInt16BE(0);
    if (header !== GZIP_MAGIC) {
      const deflateHeader = header & ~(MARK << 8);
      if (deflateHeader % 31 !== 0)
        return { refusal: { code: status.UNIMPLEMENTED, details: "Only gzip and deflate can be read" } };
      bytes.writeUInt16BE(deflateHeader, 0);
    }
    try {
      return { request: this.#deserialize(unzipSync(bytes, { maxOutputLength: Math.min(this.#limit, 2 ** 32 - 1) })) };
    } catch (error) {
      if (error instanceof Error && "code" in error && error.code === "ERR_BUFFER_TOO_LARGE") {
        const details = `The request decompresses to a size larger than ${this.#limit} bytes`;
        return { refusal: { code: status.RESOURCE_EXHAUSTED, details } };
      }
      return { refusal: { code: status.INTERNAL, details: "The compressed request is damaged" } };
    }
  }
}

/** A deserializer must not inflate: grpc-js runs it on every message that has come, and keeps what nobody asks for. */
export function deferringCompressed(deserialize: Deserialize, limit: number): Deserialize {
  return (bytes) =>
    ((bytes[0] ?? 0) & MARK) === MARK ? new CompressedRequest(bytes, deserialize, limit) : deserialize(bytes);
}

/** Runs a server's inflations one at a time, in order of arrival. */
export class Inflater {
  readonly #waiting = new Map<object, () => void>();
  #isScheduled = false;

  /** `work` inflates the call's request, and hands it on. */
  add(call: object, work: () => void): void {
    this.#waiting.set(call, work);
    this.#schedule();
  }

  remove(call: object): void {
    this.#waiting.delete(call);
  }

  #schedule(): void {
    if (this.#isScheduled || this.#waiting.size === 0) return;
    this.#isScheduled = true;
    setImmediate(() => this.#runSlice());
  }

  #runSlice(): void {
    const until = performance.now() + SLICE_MS;
    for (const [call, work] of this.#waiting) {
      this.#waiting.delete(call);
      work();
      if (performance.now() > until) break;
    }
    this.#isScheduled = false;
    this.#schedule();
  }
}
