import { type Metadata, ServerInterceptingCall, type ServerInterceptingCallInterface } from "@grpc/grpc-js";
import { A2AError } from "../../protocol/errors.ts";
import { WHOLE_REQUEST_FACTOR } from "../uploads.ts";
import { CompressedRequest, type Inflater } from "./compression.ts";
import { CHECKS_PER_PATIENCE, type Connection, type ConnectionCall, type Traffic } from "./connection.ts";
import { statusOf } from "./status.ts";

export type CallListener = Parameters<ServerInterceptingCallInterface["start"]>[0];

/** A2A's messages are bytes here. Those of health and reflection are still objects, and count as this much. */
const OBJECT_BYTES = 1024;
const sizeOf = (message: unknown): number => (Buffer.isBuffer(message) ? message.length : OBJECT_BYTES);

/** The first interceptor of every call. It holds the call to its connection's limits, and cuts off a caller that stalls. */
export class LimitedCall extends ServerInterceptingCall implements CallListener, ConnectionCall {
  /** Set before the first read. */
  caller = "";
  readonly #next: ServerInterceptingCallInterface;
  readonly #connection: Connection;
  readonly #inflater: Inflater;
  #listener: CallListener | undefined;
  /** A read is `deferred` while the caller has an answer to take, so that it cannot ask faster than it reads. */
  #reading: "no" | "deferred" | "queued" | "yes" | "inflating" = "no";
  #unsentMessages = 0;
  #unsentBytes = 0;
  /** The checks since the current message began to move, and those of them in a row with no traffic. */
  #checks = 0;
  #silentChecks = 0;

  constructor(next: ServerInterceptingCallInterface, connection: Connection, inflater: Inflater) {
    super(next);
    this.#next = next;
    this.#connection = connection;
    this.#inflater = inflater;
  }

  override start(listener: CallListener): void {
    this.#listener = listener;
    this.#next.start(this);
  }

  override startRead(): void {
    if (!this.#listener || (this.#reading !== "no" && this.#reading !== "deferred")) return;
    this.#reading = this.#unsentMessages > 0 ? "deferred" : "queued";
    if (this.#reading === "queued") this.#connection.requestRead(this);
  }

  override sendMessage(message: unknown, sent: () => void): void {
    const size = sizeOf(message);
    this.#unsentMessages++;
    this.#unsentBytes += size;
    this.#next.sendMessage(message, () => {
      this.#unsentMessages--;
      this.#unsentBytes -= size;
      this.#madeProgress();
      sent();
      if (this.#reading === "deferred") this.startRead();
    });
  }

  get unsentBytes(): number {
    return this.#unsentBytes;
  }

  onReceiveMetadata(metadata: Metadata): void {
    this.#connection.add(this);
    this.#listener?.onReceiveMetadata(metadata);
  }

  /** A compressed request counts as still arriving until it has had its turn. */
  onReceiveMessage(message: unknown): void {
    if (!this.#listener) return;
    if (message instanceof CompressedRequest) {
      this.#reading = "inflating";
      this.#inflater.add(this, () => this.#inflate(message));
      return;
    }
    this.#endRead();
    this.#listener.onReceiveMessage(message);
  }

  onReceiveHalfClose(): void {
    this.#endRead();
    this.#listener?.onReceiveHalfClose();
  }

  /** grpc-js calls this at the end of every call, answered or not. */
  onCancel(): void {
    const listener = this.#listener;
    if (!listener) return;
    this.#listener = undefined;
    // A deadline ends a call without closing its stream.
    const isUnderWay = this.#reading === "yes" || this.#unsentMessages > 0;
    if (isUnderWay && Number(this.getDeadline()) <= Date.now() + 1) this.#connection.abandon(this, this.#unsentBytes);
    this.#connection.remove(this);
    this.#inflater.remove(this);
    listener.onCancel();
  }

  read(): void {
    this.#reading = "yes";
    this.#madeProgress();
    this.#next.startRead();
  }

  check({ received, sent }: Traffic): void {
    const isReading = this.#reading === "yes";
    if (!isReading && this.#unsentMessages === 0) return;
    const hasTraffic = isReading ? received : sent;
    this.#checks++;
    this.#silentChecks = hasTraffic ? 0 : this.#silentChecks + 1;
    if (this.#silentChecks > CHECKS_PER_PATIENCE || this.#checks > CHECKS_PER_PATIENCE * WHOLE_REQUEST_FACTOR) {
      const why = isReading ? "The request took too long to arrive" : "The answer was read too slowly";
      this.cutOff(new A2AError("UNAVAILABLE", why));
    }
  }

  cutOff(error: A2AError): void {
    this.#next.sendStatus(statusOf(error));
    this.#connection.abandon(this, this.#unsentBytes);
    this.#reading = "no";
    this.onCancel();
  }

  #inflate(compressed: CompressedRequest): void {
    const inflated = compressed.inflate();
    if ("refusal" in inflated) this.#next.sendStatus(inflated.refusal);
    else this.onReceiveMessage(inflated.request);
  }

  #endRead(): void {
    this.#reading = "no";
    this.#madeProgress();
    this.#connection.endRead(this);
  }

  #madeProgress(): void {
    this.#checks = 0;
    this.#silentChecks = 0;
  }
}
