import { Metadata, status } from "@grpc/grpc-js";
import { A2AError, invalidField } from "../../protocol/errors.ts";
import { isStreaming, OPERATIONS, type Operation } from "../../protocol/operations.ts";
import { memoized } from "../../protocol/shared-encodings.ts";
import type { CallHandler, Endpoint, InboundCall } from "../endpoint.ts";
import type { Method } from "../v03/dialects.ts";
import { GRPC_STATUS_03 } from "../v03/errors.ts";
import { fieldsOf } from "../v03/mapping.ts";
import { dialectHandler } from "../v03/server.ts";
import { fromProtobuf, ProtobufError } from "./from-protobuf.ts";
import type { CallListener, LimitedCall } from "./limited-call.ts";
import { EXTENSIONS_KEY, headerOf } from "./service.ts";
import { statusOf } from "./status.ts";
import { toProtobuf } from "./to-protobuf.ts";

/** What a connection shows of its caller. */
export type Peer = Pick<InboundCall, "certificate" | "address">;

/** How far a stream may run ahead of what its caller has taken. */
const WINDOW_BYTES = 64 * 1024;
const OK = { code: status.OK, details: "" };

/** A gRPC call as the guards see it. */
export class GrpcInboundCall implements InboundCall {
  readonly certificate: Peer["certificate"];
  readonly address: Peer["address"];
  readonly #host: string;
  readonly #metadata: Metadata;
  #controller: AbortController | undefined;
  #isAborted = false;

  constructor(peer: Peer, host: string, metadata: Metadata) {
    this.certificate = peer.certificate;
    this.address = peer.address;
    this.#host = host;
    this.#metadata = metadata;
  }

  header(name: string): string | undefined {
    return name === "host" ? this.#host : headerOf(this.#metadata, name);
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#isAborted) this.#controller.abort();
    return this.#controller.signal;
  }

  abort(): void {
    this.#isAborted = true;
    this.#controller?.abort();
  }
}

/** Answers one call of A2A, as grpc-js tells of its progress. */
export class ServerCall implements CallListener {
  readonly #call: LimitedCall;
  readonly #method: Method;
  readonly #operation: Operation;
  readonly #endpoint: Endpoint;
  readonly #peer: Peer;
  #inbound: GrpcInboundCall | undefined;
  #handler: CallHandler | undefined;
  #state: "open" | "answered" | "cancelled" = "open";
  #hasSentHeaders = false;
  #wake: (() => void) | undefined;

  constructor(call: LimitedCall, method: Method, endpoint: Endpoint, peer: Peer) {
    this.#call = call;
    this.#method = method;
    this.#operation = method.dialect?.operations[method.name] ?? OPERATIONS[method.name];
    this.#endpoint = endpoint;
    this.#peer = peer;
  }

  /** Until `startRead`, HTTP/2's flow control keeps all but the first 64 kB of the request with its sender. */
  async onReceiveMetadata(metadata: Metadata): Promise<void> {
    const { dialect } = this.#method;
    this.#inbound = new GrpcInboundCall(this.#peer, this.#call.getHost(), metadata);
    try {
      const admitted = await this.#endpoint.admit(this.#inbound);
      this.#handler = dialect ? dialectHandler(dialect, admitted, this.#endpoint.limits) : admitted;
      this.#call.caller = admitted.callerKey;
      this.#call.startRead();
    } catch (error) {
      this.#fail(error);
    }
  }

  onReceiveMessage(bytes: Buffer): void {
    const { name } = this.#method;
    const handler = this.#handler;
    if (!handler) return;
    try {
      const request = fromProtobuf(this.#operation.request, bytes, this.#endpoint.limits.nesting);
      const sent = isStreaming(name)
        ? this.#relay(handler.stream(name, request)[Symbol.asyncIterator]())
        : handler.unary(name, request).then((reply) => this.#send(reply));
      sent.then(() => this.#succeed(), this.#fail);
    } catch (error) {
      this.#fail(error instanceof ProtobufError ? invalidField(error.field, error.message) : error);
    }
  }

  /** Only one read is asked for, so this is heard only in the place of the request. */
  onReceiveHalfClose(): void {
    this.#fail(new A2AError("INVALID_REQUEST", "The call ended before its request was complete"));
  }

  onCancel(): void {
    if (this.#state !== "open") return;
    this.#state = "cancelled";
    this.#inbound?.abort();
    this.#onSent();
  }

  /** With `for await`, an idle stream would hold on to its last event, which may be a whole task. */
  async #relay(events: AsyncIterator<unknown>): Promise<void> {
    const forward = ({ done, value }: IteratorResult<unknown>): boolean => {
      if (!done) this.#send(value);
      return !done;
    };
    try {
      while (this.#state === "open") {
        const hasMore = await events.next().then(forward);
        if (!hasMore) return;
        while (this.#state === "open" && this.#call.unsentBytes > WINDOW_BYTES) {
          await new Promise<void>((resolve) => {
            this.#wake = resolve;
          });
        }
      }
    } finally {
      await events.return?.();
    }
  }

  #send(message: unknown): void {
    if (this.#state !== "open") return;
    const shape = this.#operation.response;
    const bytes = memoized(message, (value) => toProtobuf(shape, fieldsOf(value)), shape);
    if (!this.#hasSentHeaders) this.#sendHeaders();
    this.#call.sendMessage(bytes, this.#onSent);
  }

  #sendHeaders(): void {
    const { extensions = [], extensionsHeader = EXTENSIONS_KEY } = this.#handler ?? {};
    const metadata = new Metadata();
    if (extensions.length > 0) metadata.set(extensionsHeader, extensions.join(", "));
    this.#call.sendMetadata(metadata);
    this.#hasSentHeaders = true;
  }

  readonly #onSent = (): void => this.#wake?.();

  #succeed(): void {
    if (this.#state !== "open") return;
    this.#state = "answered";
    this.#call.sendStatus(OK);
  }

  readonly #fail = (error: unknown): void => {
    if (this.#state === "cancelled" && error === this.#inbound?.signal.reason) return;
    // An unexpected error is logged here, even if nobody is left to tell.
    const exposed = this.#endpoint.expose(error);
    if (this.#state !== "open") return;
    this.#state = "answered";
    this.#call.sendStatus(statusOf(exposed, this.#method.dialect && GRPC_STATUS_03));
  };
}
