import type { Socket } from "node:net";
import type { A2AError } from "../../protocol/errors.ts";
import { type Upload, type Uploads, uploadsFull } from "../uploads.ts";
import { FrameFilter, type FrameListener } from "./frame-filter.ts";
import type { Leftovers } from "./leftovers.ts";
import { ReadQueue } from "./read-queue.ts";

export interface ConnectionOptions {
  readonly messageBytes: number;
  /** Calls at once on one connection. */
  readonly streams: number;
  /** How long a caller may neither send what it has begun nor take what is ready, in milliseconds. */
  readonly patience: number;
  /** The requests that are arriving. */
  readonly uploads: Uploads;
  readonly leftovers: Leftovers<Connection>;
  readonly logger: { warn(fields: object, message: string): void };
}

/** Which ways a connection has carried messages since it was last checked. */
export interface Traffic {
  readonly received: boolean;
  readonly sent: boolean;
}

/** What a connection needs of its calls. */
export interface ConnectionCall {
  /** Whose turn its reads take. */
  readonly caller: string;
  /** Lets grpc-js read the call's next message. */
  read(): void;
  /** Cuts the call off if its caller has stalled. */
  check(traffic: Traffic): void;
  cutOff(error: A2AError): void;
}

/** How often calls are checked within `patience`. That costs less than a timer for each. */
export const CHECKS_PER_PATIENCE = 4;
/** HTTP/2's flow control lets a caller send this much of any call, so it is not worth counting. */
const WINDOW_BYTES = 64 * 1024;
/** Between two checks. Less than this may be only pings and headers. */
const LEAST_SENT_BYTES = 4096;
/** A connection with no call is closed after this long. Clients open another when they need one. */
const IDLE_MS = 300_000;
/** Each message that was left unfinished on a stream that has ended takes a few bytes until its connection closes. */
const MAX_ORPHANED_MESSAGES = 2000;

/**
 * Bounds the memory and the time that one connection can take. grpc-js tells of a message only once it is
 * whole, and cannot reset a single call. So bytes are counted for the connection, and freed by closing it.
 */
export class Connection implements FrameListener {
  /** What grpc-js is given in the place of the socket. */
  readonly stream: FrameFilter;
  readonly #socket: Socket;
  readonly #options: ConnectionOptions;
  readonly #upload: Upload;
  readonly #calls = new Set<ConnectionCall>();
  /** The calls whose message is arriving, the oldest first, each with `#requestBytes` at its start. */
  readonly #reading = new Map<ConnectionCall, number>();
  readonly #queue = new ReadQueue<ConnectionCall>();
  #requestBytes = 0;
  #atLastCheck = { received: 0, sent: 0 };
  #idleMs = 0;
  #isDraining = false;

  constructor(socket: Socket, options: ConnectionOptions) {
    this.stream = new FrameFilter(socket, this);
    this.#socket = socket;
    this.#options = options;
    this.#upload = options.uploads.begin();
    const interval = options.patience / CHECKS_PER_PATIENCE;
    const timer = setInterval(() => this.#check(interval), interval).unref();
    this.stream.on("close", () => {
      clearInterval(timer);
      this.#upload.release();
      options.leftovers.release(this);
    });
  }

  add(call: ConnectionCall): void {
    this.#calls.add(call);
    this.#idleMs = 0;
  }

  remove(call: ConnectionCall): void {
    this.#calls.delete(call);
    this.endRead(call);
  }

  /** Calls `read` when it is the call's turn. Until then, flow control keeps its request with the sender. */
  requestRead(call: ConnectionCall): void {
    if (this.#queue.enter(call)) this.#read(call);
  }

  endRead(call: ConnectionCall): void {
    this.#reading.delete(call);
    if (this.#reading.size === 0) this.#upload.release();
    const next = this.#queue.leave(call);
    if (next) this.#read(next);
  }

  /** Counts what grpc-js may keep of a call that the server has ended early, until the connection has closed. */
  abandon(call: ConnectionCall, unsentBytes: number): void {
    const since = this.#reading.get(call) ?? this.#requestBytes;
    const held = unsentBytes + Math.min(this.#requestBytes - since, this.#options.messageBytes);
    for (const holder of this.#options.leftovers.makeRoom()) {
      holder.#warn("A gRPC connection is closed with all its calls, to free the memory of those that were cut off.");
      holder.stream.destroy();
    }
    if (this.stream.destroyed) return;
    this.#options.leftovers.add(this, held);
    this.drain();
  }

  /** Sends new calls to another connection. This one closes after its last. */
  drain(): void {
    if (this.#isDraining) return;
    this.#isDraining = true;
    this.#idleMs = 0;
    this.stream.goAway();
  }

  onRequestBytes(count: number): void {
    const orphaned = this.stream.unfinishedMessages - this.#options.streams;
    if (orphaned > MAX_ORPHANED_MESSAGES) this.stream.destroy();
    else if (orphaned > MAX_ORPHANED_MESSAGES / 2) this.drain();
    this.#requestBytes += count;
    const [since] = this.#reading.values();
    if (since === undefined) return;
    const arriving = Math.min(this.#requestBytes - since, this.#reading.size * this.#options.messageBytes);
    this.#upload.release();
    if (arriving <= WINDOW_BYTES || this.#upload.hold(arriving)) return;
    const [oldest] = this.#reading.keys();
    oldest?.cutOff(uploadsFull());
    this.onRequestBytes(0);
  }

  onManyCancels(): void {
    if (this.#isDraining) return;
    this.#warn(
      "A gRPC caller has cancelled hundreds of calls in a burst, and is sent to a new connection. Its open calls go on.",
    );
    this.drain();
  }

  #warn(message: string): void {
    this.#options.logger.warn({ address: this.#socket.remoteAddress }, message);
  }

  #read(call: ConnectionCall): void {
    this.#reading.set(call, this.#requestBytes);
    call.read();
  }

  #check(interval: number): void {
    const now = { received: this.#requestBytes, sent: this.#socket.bytesWritten };
    const traffic = {
      received: now.received > this.#atLastCheck.received,
      sent: now.sent - this.#atLastCheck.sent >= LEAST_SENT_BYTES,
    };
    this.#atLastCheck = now;
    for (const call of this.#calls) call.check(traffic);
    this.#idleMs = this.#calls.size > 0 ? 0 : this.#idleMs + interval;
    if (this.#isDraining && this.#idleMs > this.#options.patience) this.stream.destroy();
    else if (this.#idleMs >= IDLE_MS) this.drain();
  }
}
