/**
 * Stands between a caller's socket and grpc-js, to keep two faults of Node's HTTP/2 server from being reached. grpc-js
 * has no option for either. Frames are told apart by the nine bytes before each (RFC 9113 §4.1).
 *
 * - A session that is closing uses freed memory if a call arrives before its GOAWAY has left, which can crash the
 *   process. A caller's GOAWAY begins such a close, so it is dropped, and the server's own is written here.
 * - After 1,000 cancels in a burst, or 33 a second, Node fails the connection with all its calls. So a caller that
 *   cancels often is sent to a new connection, and the old one is read no faster than Node allows.
 *
 * It also shows each DATA frame to a `MessageMarker`, which keeps grpc-js from inflating requests.
 */
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import { type Frame, MessageMarker } from "./compression.ts";

const PREFACE_BYTES = 24;
const HEADER_BYTES = 9;
const STREAM_ID_BITS = 0x7fffffff;
const FRAME = { DATA: 0, RST_STREAM: 3, GOAWAY: 7 };
/** NO_ERROR with the highest stream id: begin no more calls here, and those on their way will be served (§6.8). */
const GRACEFUL_GOAWAY = Buffer.from([0, 0, 8, FRAME.GOAWAY, 0, 0, 0, 0, 0, 0x7f, 0xff, 0xff, 0xff, 0, 0, 0, 0]);
/** A token bucket, a little smaller than Node's. */
const CANCELS = { burst: 950, perSecond: 30 };
const THROTTLE_MS = 100;
const NO_BYTES: Buffer = Buffer.alloc(0);

export interface FrameListener {
  /** More bytes of requests are about to reach grpc-js. */
  onRequestBytes(count: number): void;
  /** The caller has used up half of its cancels. */
  onManyCancels(): void;
}

export class FrameFilter extends Duplex {
  readonly #socket: Socket;
  readonly #listener: FrameListener;
  readonly #marker = new MessageMarker();
  #frame: Frame | undefined;
  /** What is still to come of the preface, or of the frame's payload. */
  #remaining = PREFACE_BYTES;
  /** A part of a frame's header or, while the caller is throttled, all from its next cancel on. */
  #unread = NO_BYTES;
  #throttle: NodeJS.Timeout | undefined;
  #cancelTokens = CANCELS.burst;
  #refilledAt = performance.now();

  constructor(socket: Socket, listener: FrameListener) {
    super();
    this.#socket = socket;
    this.#listener = listener;
    socket.on("data", (chunk: Buffer) => this.#receive(chunk));
    socket.on("end", () => this.destroy()).on("close", () => this.destroy());
  }

  get unfinishedMessages(): number {
    return this.#marker.unfinishedMessages;
  }

  /** Node writes whole frames, so this one cannot land inside another. */
  goAway(): void {
    if (this.writable) this.write(GRACEFUL_GOAWAY);
  }

  override _read(): void {
    if (!this.#throttle) this.#socket.resume();
  }

  override _writev(writes: { chunk: Buffer }[], done: (error?: Error | null) => void): void {
    this.#socket.write(Buffer.concat(writes.map(({ chunk }) => chunk)), done);
  }

  override _final(done: () => void): void {
    this.#socket.end(done);
  }

  override _destroy(_error: Error | null, done: () => void): void {
    clearTimeout(this.#throttle);
    this.#socket.destroy();
    done();
  }

  #receive(chunk: Buffer): void {
    const bytes = this.#unread.length > 0 ? Buffer.concat([this.#unread, chunk]) : chunk;
    const passed: Buffer[] = [];
    let requestBytes = 0;
    let from = 0;
    let at = 0;
    for (;;) {
      const step = Math.min(this.#remaining, bytes.length - at);
      if (this.#frame?.type === FRAME.DATA && step > 0)
        this.#marker.read(this.#frame, bytes.subarray(at, at + step), this.#frame.length - this.#remaining);
      this.#remaining -= step;
      at += step;
      if (this.#frame?.type === FRAME.GOAWAY) from = at;
      if (bytes.length - at < HEADER_BYTES) break;
      const length = bytes.readUIntBE(at, 3);
      const type = bytes.readUInt8(at + 3);
      const stream = bytes.readUInt32BE(at + 5) & STREAM_ID_BITS;
      if (type === FRAME.RST_STREAM && !this.#takeCancel()) break;
      if (type === FRAME.RST_STREAM) this.#marker.forget(stream);
      if (type === FRAME.DATA) requestBytes += length;
      if (type === FRAME.GOAWAY && at > from) passed.push(bytes.subarray(from, at));
      this.#frame = { type, stream, flags: bytes.readUInt8(at + 4), length };
      this.#remaining = length;
      at += HEADER_BYTES;
    }
    if (at > from) passed.push(bytes.subarray(from, at));
    this.#unread = at < bytes.length ? Buffer.from(bytes.subarray(at)) : NO_BYTES;
    if (requestBytes > 0) this.#listener.onRequestBytes(requestBytes);
    for (const piece of passed) if (!this.push(piece)) this.#socket.pause();
  }

  /** Without a token, it stops reading until there may be one. */
  #takeCancel(): boolean {
    const now = performance.now();
    const refill = ((now - this.#refilledAt) / 1000) * CANCELS.perSecond;
    this.#cancelTokens = Math.min(CANCELS.burst, this.#cancelTokens + refill);
    this.#refilledAt = now;
    if (this.#cancelTokens < CANCELS.burst / 2) this.#listener.onManyCancels();
    if (this.#cancelTokens >= 1) {
      this.#cancelTokens--;
      return true;
    }
    this.#socket.pause();
    this.#throttle ??= setTimeout(() => {
      this.#throttle = undefined;
      this.#receive(NO_BYTES);
      if (this.readableLength < this.readableHighWaterMark) this._read();
    }, THROTTLE_MS);
    return false;
  }
}
