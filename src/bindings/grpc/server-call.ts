import { Metadata, type ServerInterceptingCallInterface, status } from "@grpc/grpc-js";
import { A2AError, invalidField } from "../../protocol/errors.ts";
import { isStreaming, OPERATIONS, type Operation, type OperationName } from "../../protocol/operations.ts";
import { formOf } from "../../protocol/shared.ts";
import { describeCertificate } from "../certificate.ts";
import type { Answering, Arrival, ClientCertificate, Endpoint } from "../endpoint.ts";
import type { Dialect, Method } from "../v03/dialects.ts";
import { GRPC_STATUS_03 } from "../v03/errors.ts";
import { fieldsOf } from "../v03/mapping.ts";
import { answeringIn } from "../v03/server.ts";
import { fromProtobuf, ProtobufError } from "./from-protobuf.ts";
import { Pace, type PaceRules } from "./server-pace.ts";
import { EXTENSIONS_KEY, headerOf } from "./service.ts";
import { statusOf } from "./status.ts";
import { toProtobuf } from "./to-protobuf.ts";

/** How far a stream may run ahead of what its caller has taken. */
const WINDOW_BYTES = 64 * 1024;
const OK = { code: status.OK, details: "" };

/** One incoming call. It is also the listener that grpc-js tells of the call's progress. */
export class ServerCall implements Arrival {
  readonly #call: ServerInterceptingCallInterface;
  readonly #name: OperationName;
  readonly #dialect: Dialect | undefined;
  readonly #operation: Operation;
  readonly #endpoint: Endpoint;
  readonly #pace: Pace | undefined;
  #metadata?: Metadata;
  #admitted?: Answering;
  #controller?: AbortController;
  #state: "open" | "answered" | "left" = "open";
  #begun = false;
  #unsentBytes = 0;
  #wake?: () => void;

  constructor(call: ServerInterceptingCallInterface, { name, dialect }: Method, endpoint: Endpoint, rules?: PaceRules) {
    this.#call = call;
    this.#name = name;
    this.#dialect = dialect;
    this.#operation = dialect?.operations[name] ?? OPERATIONS[name];
    this.#endpoint = endpoint;
    this.#pace = rules && new Pace(call, rules, endpoint.limits.messageBytes, (error) => this.#fail(error));
  }

  header(name: string): string | undefined {
    return name === "host" ? this.#call.getHost() : this.#metadata && headerOf(this.#metadata, name);
  }

  /** grpc-js gives a certificate only if it verified. */
  get certificate(): ClientCertificate | undefined {
    return describeCertificate(this.#call.getAuthContext().sslPeerCertificate);
  }

  get address(): string | undefined {
    return this.#call.getConnectionInfo().remoteAddress;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#state === "left") this.#controller.abort();
    return this.#controller.signal;
  }

  /** Until `startRead`, HTTP/2's flow control keeps all but the first 64 kB of the request with its sender. */
  async onReceiveMetadata(metadata: Metadata): Promise<void> {
    this.#metadata = metadata;
    try {
      const admitted = await this.#endpoint.admit(this);
      this.#admitted = this.#dialect ? answeringIn(this.#dialect, admitted, this.#endpoint.limits) : admitted;
      this.#call.startRead();
    } catch (error) {
      this.#fail(error);
    }
  }

  onReceiveMessage(bytes: Buffer): void {
    this.#pace?.received();
    if (this.#admitted && this.#state !== "answered")
      this.#answer(this.#admitted, bytes).catch((error) => this.#fail(error));
  }

  /** Only one read is asked for, so this is heard only in place of the request. */
  onReceiveHalfClose(): void {
    this.#fail(new A2AError("INVALID_REQUEST", "The call ended before its request was complete"));
  }

  /** grpc-js calls this at the end of every call, answered or not. */
  onCancel(): void {
    this.#pace?.hangUp();
    if (this.#state !== "open") return;
    this.#state = "left";
    this.#controller?.abort();
    this.#wake?.();
  }

  #read(bytes: Buffer): unknown {
    try {
      return fromProtobuf(this.#operation.request, bytes, this.#endpoint.limits.nesting);
    } catch (error) {
      throw error instanceof ProtobufError ? invalidField(error.field, error.message) : error;
    }
  }

  async #answer(admitted: Answering, bytes: Buffer): Promise<void> {
    const name = this.#name;
    if (isStreaming(name)) {
      await this.#stream(admitted, admitted.stream(name, this.#read(bytes))[Symbol.asyncIterator]());
      if (this.#state === "left") return;
    } else {
      this.#send(admitted, await admitted.unary(name, this.#read(bytes)));
    }
    this.#state = "answered";
    this.#call.sendStatus(OK);
  }

  /** With `for await`, an idle stream would hold on to its last event, which may be a whole task. */
  async #stream(admitted: Answering, events: AsyncIterator<unknown>): Promise<void> {
    const put = ({ done, value }: IteratorResult<unknown>): boolean => {
      if (!done) this.#send(admitted, value);
      return !done;
    };
    try {
      while ((await events.next().then(put)) && this.#state !== "left") {
        while (this.#unsentBytes > WINDOW_BYTES && this.#state === "open") {
          await new Promise<void>((resolve) => {
            this.#wake = resolve;
          });
        }
      }
    } finally {
      await events.return?.();
    }
  }

  #send({ extensions, extensionsHeader = EXTENSIONS_KEY }: Answering, message: unknown): void {
    const shape = this.#operation.response;
    const bytes = formOf(message, (value) => toProtobuf(shape, fieldsOf(value)), shape);
    if (!this.#begun && extensions.length > 0) {
      const metadata = new Metadata();
      metadata.set(extensionsHeader, extensions.join(", "));
      this.#call.sendMetadata(metadata);
    }
    this.#begun = true;
    const size = bytes.length;
    this.#unsentBytes += size;
    this.#call.sendMessage(bytes, () => {
      this.#unsentBytes -= size;
      this.#wake?.();
    });
  }

  #fail(error: unknown): void {
    if (this.#state === "left" && error === this.#controller?.signal.reason) return;
    this.#state = "answered";
    this.#call.sendStatus(statusOf(this.#endpoint.expose(error), this.#dialect && GRPC_STATUS_03));
    this.#pace?.hangUp();
  }
}
