import type { IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";
import { A2AError, invalidField } from "../../protocol/errors.ts";
import { isStreaming, OPERATION_NAMES, OPERATIONS } from "../../protocol/operations.ts";
import type { MessageShape } from "../../protocol/shape.ts";
import { memoized } from "../../protocol/shared-encodings.ts";
import type { CallHandler, Endpoint, InboundCall } from "../endpoint.ts";
import { type Upload, type Uploads, uploadsFull, WHOLE_REQUEST_FACTOR } from "../uploads.ts";
import { GRPC_03, type Method, operationsOf } from "../v03/dialects.ts";
import { GRPC_STATUS_03 } from "../v03/errors.ts";
import { fieldsOf } from "../v03/mapping.ts";
import { dialectHandler } from "../v03/server.ts";
import type { Connection } from "./connection.ts";
import { framed, Unframer } from "./frames.ts";
import { fromProtobuf, ProtobufError } from "./from-protobuf.ts";
import { CONTENT, EXTENSIONS_KEY, headerOf, pathOf } from "./service.ts";
import { statusOf } from "./status.ts";

/** What the calls of one connection share. */
interface Line extends Pick<InboundCall, "certificate" | "address"> {
  readonly endpoint: Endpoint;
  readonly uploads: Uploads;
  readonly connection: Connection<ServerCall>;
}

/** How often a call is looked at within `patience`. That costs less than a timer for each. */
export const LOOKS = 4;
/** How far an answer may run ahead of what its caller has taken. A caller's progress shows only between writes. */
const WINDOW_BYTES = 64 * 1024;
/** The most that deflate can shrink anything by. */
const DEFLATE_RATIO = 1032;
const WITH_TRAILERS = { waitForTrailers: true, sendDate: false };
const MILLISECONDS: Record<string, number> = { H: 3_600_000, M: 60_000, S: 1000, m: 1, u: 1e-3, n: 1e-6 };
const METHODS = new Map<unknown, Method>([
  ...OPERATION_NAMES.map((name) => [pathOf(name), { name }] as const),
  ...operationsOf(GRPC_03).map(([name]) => [pathOf(name, GRPC_03), { name, dialect: GRPC_03 }] as const),
]);

/** One incoming call. */
export class ServerCall implements InboundCall {
  readonly certificate: InboundCall["certificate"];
  readonly address: InboundCall["address"];
  readonly #stream: ServerHttp2Stream;
  readonly #headers: IncomingHttpHeaders;
  readonly #endpoint: Endpoint;
  /** Until the request is whole. `room` is how much more it could come to, and `age` is in looks. */
  #request?: { upload: Upload; frames: Unframer; room: number; age: number };
  #stalledLooks = 0;
  #state: "open" | "answered" | "left" = "open";
  #controller?: AbortController;
  #deadline?: NodeJS.Timeout;
  #wake?: () => void;

  constructor(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, line: Line) {
    this.certificate = line.certificate;
    this.address = line.address;
    this.#stream = stream;
    this.#headers = headers;
    this.#endpoint = line.endpoint;
    const room = line.endpoint.limits.messageBytes;
    this.#request = { upload: line.uploads.begin(), frames: new Unframer("METHOD_NOT_FOUND"), room, age: 0 };
    line.connection.calls.add(this);
    stream.on("error", this.#leave).on("close", () => {
      line.connection.forget(this);
      this.#leave();
    });
  }

  /** Keeps a slow caller from holding a call's memory. */
  static look(call: ServerCall): void {
    const [request, stream] = [call.#request, call.#stream];
    const isStalled = ++call.#stalledLooks > LOOKS;
    if (request && (isStalled || ++request.age > LOOKS * WHOLE_REQUEST_FACTOR))
      call.#fail(new A2AError("UNAVAILABLE", "The request took too long to arrive"));
    else if (!request && stream.writableLength === 0 && !stream.writableEnded) call.#moved();
    // `close` would wait for what is unsent.
    else if (isStalled) stream.destroy(new Error("The caller stopped reading"));
  }

  header(name: string): string | undefined {
    return (name === "host" && this.#headers[":authority"]) || headerOf(this.#headers, name);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#state === "left") this.#controller.abort();
    return this.#controller.signal;
  }

  /** Until the stream is read, HTTP/2's flow control keeps all but the first 64 kB of the request with its sender. */
  async admit(): Promise<void> {
    const { ":path": path, "content-type": type, "grpc-timeout": timeout } = this.#headers;
    if (!type?.startsWith(CONTENT["content-type"])) return this.#end({ ":status": "415" });
    try {
      const method = METHODS.get(path);
      if (!method) throw new A2AError("METHOD_NOT_FOUND", "The server has no such method");
      if (timeout) this.#setDeadline(String(timeout));
      const admitted = await this.#endpoint.admit(this);
      const answering = method.dialect ? dialectHandler(method.dialect, admitted, this.#endpoint.limits) : admitted;
      const cut = (): unknown =>
        this.#request && this.#fail(new A2AError("INVALID_REQUEST", "The call ended before its request was complete"));
      if (this.#stream.readableEnded) cut();
      this.#stream.on("data", (chunk: Buffer) => this.#receive(chunk, method, answering)).on("end", cut);
    } catch (error) {
      this.#fail(error);
    }
  }

  #setDeadline(timeout: string): void {
    const ms = Number(/^(\d+).$/.exec(timeout)?.[1]) * Number(MILLISECONDS[timeout.slice(-1)]);
    if (Number.isNaN(ms)) throw new A2AError("INTERNAL", "The grpc-timeout is not valid");
    const expire = (): void => this.#end({ "grpc-status": "4", "grpc-message": "Deadline exceeded" }, "left");
    // A timer that is set for longer fires at once.
    if (ms < 2 ** 31) this.#deadline = setTimeout(expire, ms);
  }

  #receive(chunk: Buffer, { name, dialect }: Method, answering: CallHandler): void {
    const request = this.#request;
    if (!request) return;
    this.#moved();
    try {
      const { messageBytes, nesting } = this.#endpoint.limits;
      const isCompressed = (request.frames.chunks[0] ?? chunk)[0] === 1;
      const size = Math.min(request.room, chunk.length * (isCompressed ? DEFLATE_RATIO : 1));
      request.room -= size;
      if (!request.upload.hold(size)) throw uploadsFull();
      const bytes = request.frames.cut(chunk, messageBytes, this.#headers["grpc-encoding"]).next().value;
      if (!bytes) return;
      this.#stopReading();
      const { request: shape, response } = dialect?.operations[name] ?? OPERATIONS[name];
      const raw = fromProtobuf(shape, bytes, nesting);
      const send = (message: unknown): unknown => this.#send(answering, response, message);
      const sent = isStreaming(name)
        ? this.#relay(answering.stream(name, raw)[Symbol.asyncIterator](), send)
        : answering.unary(name, raw).then(send);
      sent.then(() => this.#end({ "grpc-status": "0" }), this.#fail);
    } catch (error) {
      this.#fail(error instanceof ProtobufError ? invalidField(error.field, error.message) : error);
    }
  }

  /** With `for await`, an idle stream would hold on to its last event, which may be a whole task. */
  async #relay(events: AsyncIterator<unknown>, send: (event: unknown) => unknown): Promise<void> {
    try {
      while (!(await events.next().then(({ done, value }) => done || send(value))) && this.#state === "open");
    } finally {
      await events.return?.();
    }
  }

  #send(
    { extensions, extensionsHeader = EXTENSIONS_KEY }: CallHandler,
    shape: MessageShape,
    message: unknown,
  ): unknown {
    if (this.#state !== "open" || this.#stream.closed) return undefined;
    const bytes = memoized(message, (value) => framed(shape, fieldsOf(value)), shape);
    if (!this.#stream.headersSent) {
      const headers = extensions.length > 0 ? { ...CONTENT, [extensionsHeader]: extensions.join(", ") } : CONTENT;
      this.#stream.respond(headers, WITH_TRAILERS);
    }
    return this.#write(bytes);
  }

  /** Gives a promise if the caller has to be waited for. */
  #write(bytes: Buffer): Promise<void> | undefined {
    if (this.#state !== "open" || bytes.length === 0) return undefined;
    const size = this.#stream.writableLength < WINDOW_BYTES ? Math.min(bytes.length, WINDOW_BYTES) : 0;
    if (size > 0) this.#stream.write(size < bytes.length ? bytes.subarray(0, size) : bytes, this.#moved);
    if (size === bytes.length) return undefined;
    return new Promise<void>((resolve) => {
      this.#wake = resolve;
    }).then(() => this.#write(bytes.subarray(size)));
  }

  readonly #moved = (): void => {
    this.#stalledLooks = 0;
    this.#wake?.();
  };

  readonly #fail = (error: unknown): void => {
    if (this.#state === "left" && error === this.#controller?.signal.reason) return;
    this.#end(statusOf(this.#endpoint.expose(error), METHODS.get(this.#headers[":path"])?.dialect && GRPC_STATUS_03));
  };

  #end(trailers: IncomingHttpHeaders, state: "answered" | "left" = "answered"): void {
    const stream = this.#stream;
    if (this.#state !== "open" || stream.closed) return;
    if (stream.headersSent) stream.on("wantTrailers", () => stream.sendTrailers(trailers)).end();
    else stream.respond({ ...CONTENT, ...trailers }, { endStream: true });
    // The rest of a refused request is not waited for.
    if (this.#request) setImmediate(() => stream.resume().close());
    this.#settle(state);
  }

  readonly #leave = (): void => this.#settle("left");

  #settle(state: "answered" | "left"): void {
    if (this.#state !== "open") return;
    this.#state = state;
    clearTimeout(this.#deadline);
    this.#stopReading();
    this.#moved();
    if (state === "left") this.#controller?.abort();
  }

  #stopReading(): void {
    this.#request?.upload.release();
    this.#request = undefined;
  }
}
