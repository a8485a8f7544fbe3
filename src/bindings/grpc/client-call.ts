import { once, setMaxListeners } from "node:events";
import {
  type CallOptions,
  type ClientReadableStream,
  type ClientUnaryCall,
  type Metadata,
  type StatusObject,
  status,
} from "@grpc/grpc-js";
import type { OutboundCall } from "../transport.ts";
import type { ClientConnection } from "./channel.ts";
import { asBytes, EXTENSIONS_KEY, headerOf } from "./service.ts";
import { errorOf, httpErrorOf } from "./status.ts";

export interface GrpcRequest {
  readonly address: string;
  readonly path: string;
  readonly metadata: Metadata;
  readonly body: Buffer;
  readonly isStream: boolean;
}

/** How far a stream is read ahead of its caller. */
const READ_AHEAD_BYTES = 64 * 1024;
/** Each message has this much before it on the wire, so even empty ones count. */
const PREFIX_BYTES = 5;
/** A server on grpc-js takes a longer deadline for one that has passed. */
const LONGEST_DEADLINE_MS = 2 ** 31 - 2000;
/** How much earlier than the caller's own timer grpc-js, or the agent, may report the deadline. */
const DEADLINE_SLACK_MS = 100;

/** One call of grpc-js, read with promises. Whatever happens, `end` has to be called. */
export class ClientCall {
  readonly #connection: ClientConnection;
  readonly #address: string;
  readonly #outbound: OutboundCall;
  readonly #call: ClientUnaryCall;
  #stream: ClientReadableStream<Buffer> | undefined;
  /** Until `read` has reported their extensions. */
  #headers: Metadata | undefined;
  #isWebPage = false;
  readonly #messages: Buffer[] = [];
  #unreadBytes = 0;
  #failure: StatusObject | undefined;
  /** No more messages will come. */
  #isOver = false;
  #notify: (() => void) | undefined;

  constructor(connection: ClientConnection, request: GrpcRequest, outbound: OutboundCall) {
    const { signal, deadline = Number.POSITIVE_INFINITY } = outbound;
    const options = deadline - Date.now() < LONGEST_DEADLINE_MS ? { deadline } : {};
    this.#connection = connection;
    this.#address = request.address;
    this.#outbound = outbound;
    this.#call = request.isStream ? this.#startStream(request, options) : this.#startUnary(request, options);
    this.#call.on("metadata", (headers: Metadata) => {
      this.#headers = headers;
      this.#isWebPage = headerOf(headers, "content-type")?.startsWith("application/grpc") === false;
      if (outbound.onExtensions) this.#wake();
    });
    // One signal may govern any number of calls at once, and Node would report the eleventh as a leak.
    if (signal) setMaxListeners(0, signal);
    signal?.addEventListener("abort", this.#cancel);
  }

  /** The messages that have come since the last read, or none at the end. */
  async read(): Promise<Buffer[]> {
    for (;;) {
      this.#outbound.signal?.throwIfAborted();
      this.#reportExtensions();
      if (this.#messages.length > 0 || this.#isOver) break;
      await new Promise<void>((resolve) => {
        this.#notify = resolve;
      });
    }
    if (this.#messages.length === 0 && this.#failure) throw await this.#errorOf(this.#failure);
    this.#unreadBytes = 0;
    this.#stream?.resume();
    return this.#messages.splice(0);
  }

  end(): void {
    this.#outbound.signal?.removeEventListener("abort", this.#cancel);
    const cancelled = !this.#isOver || this.#failure?.code === status.DEADLINE_EXCEEDED || this.#isAborted;
    if (!this.#isOver) this.#call.cancel();
    this.#connection.release({ cancelled });
  }

  get #isAborted(): boolean {
    return this.#outbound.signal?.aborted === true;
  }

  #startUnary({ path, body, metadata }: GrpcRequest, options: CallOptions): ClientUnaryCall {
    const { client } = this.#connection;
    return client.makeUnaryRequest(path, asBytes, asBytes, body, metadata, options, (error, reply) => {
      if (reply) this.#messages.push(reply);
      this.#failure = error ?? undefined;
      this.#finish();
    });
  }

  #startStream({ path, body, metadata }: GrpcRequest, options: CallOptions): ClientReadableStream<Buffer> {
    const stream = this.#connection.client.makeServerStreamRequest(path, asBytes, asBytes, body, metadata, options);
    this.#stream = stream;
    stream.on("data", (message: Buffer) => {
      this.#unreadBytes += PREFIX_BYTES + message.length;
      if (this.#unreadBytes > READ_AHEAD_BYTES) stream.pause();
      // grpc-js hands over the messages of one packet a tick apart, and they make one batch.
      if (this.#messages.push(message) === 1) setImmediate(this.#wake);
    });
    stream.on("error", (failure: Error & StatusObject) => {
      this.#failure = failure;
    });
    return stream.on("end", () => this.#finish());
  }

  #finish(): void {
    this.#isOver = true;
    this.#wake();
  }

  readonly #wake = (): void => this.#notify?.();

  readonly #cancel = (): void => {
    this.#call.cancel();
    this.#wake();
  };

  #reportExtensions(): void {
    const headers = this.#headers;
    const { onExtensions } = this.#outbound;
    this.#headers = undefined;
    if (!headers || !onExtensions) return;
    const listed = headerOf(headers, EXTENSIONS_KEY) ?? headerOf(headers, `x-${EXTENSIONS_KEY}`);
    const uris = listed?.match(/[^\s,]+/g);
    if (uris) onExtensions(uris);
  }

  async #errorOf(failure: StatusObject): Promise<unknown> {
    const { signal, deadline = Number.POSITIVE_INFINITY, probe } = this.#outbound;
    // The caller gets the same error for its timeout on every binding.
    if (signal && deadline - Date.now() < DEADLINE_SLACK_MS && failure.code === status.DEADLINE_EXCEEDED) {
      if (!signal.aborted) await once(signal, "abort");
      return signal.reason;
    }
    // grpc-js reads a page that came with HTTP 200 as a message that is too large, or cut short.
    const wasMisread = failure.code === status.RESOURCE_EXHAUSTED || /RST_STREAM with code 0/.test(failure.details);
    if (this.#isWebPage && wasMisread) return httpErrorOf(200, this.#address, probe);
    return errorOf(failure, this.#address, probe);
  }
}
