import { connect, type Socket } from "node:net";

/** Frame types and flags (RFC 9113 §6). */
const FRAME = { data: 0, headers: 1, reset: 3, settings: 4, ping: 6, goAway: 7, windowUpdate: 8 };
const FLAG = { endStream: 1, ack: 1, endHeaders: 4 };
const FRAME_HEAD = 9;
const PREFACE = Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
/** What the server may send on the connection, more than any run asks of one. A call has the usual window. */
const WINDOW = 0x7f00_0000;
/** What a window starts at, and the largest frame that every peer takes. */
const FIRST_WINDOW = 65_535;
const FRAME_BYTES = 16_384;
/** The first index of HPACK's dynamic table (RFC 7541 §2.3.3). */
const DYNAMIC = 62;

function frame(type: number, flags: number, stream: number, payload: Buffer = Buffer.alloc(0)): Buffer {
  const bytes = Buffer.allocUnsafe(FRAME_HEAD + payload.length);
  bytes.writeUIntBE(payload.length, 0, 3);
  bytes[3] = type;
  bytes[4] = flags;
  bytes.writeUInt32BE(stream, 5);
  bytes.set(payload, FRAME_HEAD);
  return bytes;
}

function windowUpdate(stream: number, bytes: number): Buffer {
  const payload = Buffer.allocUnsafe(4);
  payload.writeUInt32BE(bytes);
  return frame(FRAME.windowUpdate, 0, stream, payload);
}

/**
 * Just enough HTTP/2 for one call at a time, since `node:http2` costs nearly as much as the server that is
 * measured. Response headers are not decoded: a call that fails has no message, which no check accepts.
 */
export class GrpcConnection {
  readonly #socket: Socket;
  /** The first call adds the headers to the server's table, and later ones refer to them. */
  readonly #headers: { first: Buffer; later: Buffer };
  #stream = -1;
  #partial: Buffer = Buffer.alloc(0);
  #body: Buffer[] = [];
  #unsent: Buffer = Buffer.alloc(0);
  /** What may still be sent, and what has been received since the server was last told. */
  readonly #flow = { connection: FIRST_WINDOW, call: 0, received: 0 };
  #waiting: { resolve(body: Buffer): void; reject(error: Error): void } | undefined;

  constructor(url: URL, path: string) {
    const fields = Object.entries({
      ":method": "POST",
      ":scheme": "http",
      ":authority": url.host,
      ":path": path,
      "content-type": "application/grpc",
      te: "trailers",
      "a2a-version": "1.0",
    });
    const literal = (text: string): number[] => [text.length, ...Buffer.from(text)];
    this.#headers = {
      first: Buffer.from(fields.flatMap((field) => [0x40, ...field.flatMap(literal)])),
      later: Buffer.from(fields.map((_, index) => 0x80 | (DYNAMIC + fields.length - 1 - index))),
    };
    this.#socket = connect({ host: url.hostname, port: Number(url.port), noDelay: true })
      .on("data", (bytes) => this.#read(bytes))
      .on("error", (error) => this.#waiting?.reject(error))
      .on("close", () => this.#waiting?.reject(new Error("The server closed the connection")));
    this.#socket.write(Buffer.concat([PREFACE, frame(FRAME.settings, 0, 0), windowUpdate(0, WINDOW)]));
  }

  /** Gives the response's body. */
  post(body: Buffer): Promise<Buffer> {
    this.#stream += 2;
    const headers = this.#stream === 1 ? this.#headers.first : this.#headers.later;
    this.#unsent = body;
    this.#flow.call = FIRST_WINDOW;
    this.#flow.received = 0;
    this.#send([frame(FRAME.headers, FLAG.endHeaders, this.#stream, headers)]);
    return new Promise((resolve, reject) => {
      this.#waiting = { resolve, reject };
    });
  }

  /** Writes `frames`, and as much of the request as the windows allow. */
  #send(frames: Buffer[]): void {
    const flow = this.#flow;
    for (;;) {
      const size = Math.min(this.#unsent.length, FRAME_BYTES, flow.connection, flow.call);
      if (size === 0) break;
      const flags = size === this.#unsent.length ? FLAG.endStream : 0;
      frames.push(frame(FRAME.data, flags, this.#stream, this.#unsent.subarray(0, size)));
      this.#unsent = this.#unsent.subarray(size);
      flow.connection -= size;
      flow.call -= size;
    }
    if (frames.length > 0) this.#socket.write(Buffer.concat(frames));
  }

  #read(fresh: Buffer): void {
    let bytes = this.#partial.length > 0 ? Buffer.concat([this.#partial, fresh]) : fresh;
    while (bytes.length >= FRAME_HEAD) {
      const end = FRAME_HEAD + bytes.readUIntBE(0, 3);
      if (end > bytes.length) break;
      if (bytes.readUInt32BE(5) === this.#stream)
        this.#onCall(bytes[3], bytes[4] ?? 0, bytes.subarray(FRAME_HEAD, end));
      else this.#onConnection(bytes[3], bytes[4] ?? 0, bytes.subarray(FRAME_HEAD, end));
      bytes = bytes.subarray(end);
    }
    this.#partial = bytes;
    const { received } = this.#flow;
    // As nghttp2 does, the window is opened again once half of it is used.
    if (received > FIRST_WINDOW / 2) this.#flow.received = 0;
    this.#send(received > FIRST_WINDOW / 2 ? [windowUpdate(this.#stream, received)] : []);
  }

  #onCall(type: number | undefined, flags: number, payload: Buffer): void {
    if (type === FRAME.data) {
      this.#body.push(payload);
      this.#flow.received += payload.length;
    } else if (type === FRAME.windowUpdate) this.#flow.call += payload.readUInt32BE();
    else if (type === FRAME.headers && flags & FLAG.endStream)
      this.#waiting?.resolve(Buffer.concat(this.#body.splice(0)));
    else if (type === FRAME.reset) this.#waiting?.reject(new Error("The server reset a call"));
  }

  #onConnection(type: number | undefined, flags: number, payload: Buffer): void {
    if (type === FRAME.goAway) this.#socket.destroy(new Error(`The server ended the connection: code ${payload[7]}`));
    else if (type === FRAME.windowUpdate) this.#flow.connection += payload.readUInt32BE();
    else if (flags & FLAG.ack) return;
    else if (type === FRAME.settings) this.#socket.write(frame(type, FLAG.ack, 0));
    else if (type === FRAME.ping) this.#socket.write(frame(type, FLAG.ack, 0, payload));
  }
}
