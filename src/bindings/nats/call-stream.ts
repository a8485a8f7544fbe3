/** One call: bytes both ways, in frames that fit the broker, each side sending no more than the other has room for. */
import { isObject } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import { ConnectionError } from "../transport.ts";

/** What a caller may send before it has been authenticated. */
const FIRST_CREDIT = 16 * 1024;
/** How many bytes a side will accept beyond those that it has read. */
const WINDOW = 256 * 1024;
const MAX_PIECE_BYTES = 64 * 1024;
const MAX_LINE_BYTES = 32 * 1024;
export const NO_BYTES: Buffer = Buffer.alloc(0);

export type FrameHead = Record<string, unknown>;

/** On the wire, the other fields are one line of JSON, and `bytes` follow it. */
export interface Frame {
  /** How many bytes the sender has sent before these, which shows a lost frame. */
  readonly at: number;
  /** How many bytes it will take in all. */
  readonly credit: number;
  /** In each side's first frame that has more to say than credit. */
  readonly head?: FrameHead;
  readonly end: boolean;
  readonly bytes: Uint8Array;
}

/** `undefined` for what is no frame. Such a message ends its call. */
export function readFrame(data: Uint8Array): Frame | undefined {
  const length = data.subarray(0, MAX_LINE_BYTES).indexOf(10);
  try {
    const { at, credit, head, end } = JSON.parse(Buffer.from(data.buffer, data.byteOffset, length).toString());
    if (!Number.isSafeInteger(at) || !Number.isSafeInteger(credit)) return undefined;
    return { at, credit, head: isObject(head) ? head : undefined, end: end === true, bytes: data.subarray(length + 1) };
  } catch {
    return undefined;
  }
}

export function headerIn({ headers }: FrameHead, name: string): string | undefined {
  const value = isObject(headers) ? headers[name] : undefined;
  return typeof value === "string" ? value : undefined;
}

export interface FrameSender {
  /** The broker's limit on one message. */
  readonly maxPayload: number;
  /** Whether the connection is behind with its writes. Credit alone would let a peer choose how much piles up there. */
  isCongested(): boolean;
  publish(subject: string, data: Uint8Array): void;
  /** Nothing more is to be delivered to this call. */
  release(): void;
}

export class CallStream {
  /** Where frames go. A caller's first goes to where calls are taken, and the rest to the inbox that answered. */
  peer: string;
  hasHeard = false;
  /** Heartbeats since the last frame came. */
  missedHeartbeats = 0;
  /** How many milliseconds the peer may keep a read or a write waiting. */
  patience: number | undefined;
  onFailure: (() => void) | undefined;
  readonly #sender: FrameSender;
  readonly #isCaller: boolean;
  readonly #unread: Uint8Array[] = [];
  readonly #waiting = new Set<() => void>();
  #head: FrameHead | undefined;
  #sent = 0;
  #sendLimit: number;
  #received = 0;
  #read = 0;
  #granted: number;
  #hasEnd = false;
  #isOver = false;
  #failure: { reason: unknown } | undefined;

  constructor(sender: FrameSender, peer: string, isCaller: boolean) {
    this.#sender = sender;
    this.peer = peer;
    this.#isCaller = isCaller;
    this.#sendLimit = isCaller ? FIRST_CREDIT : 0;
    this.#granted = isCaller ? WINDOW : FIRST_CREDIT;
  }

  receive({ at, credit, head, end, bytes }: Frame): void {
    if (at !== this.#received || at + bytes.length > this.#granted) {
      this.fail(new ConnectionError("A part of the call was lost on its way through the broker"));
      return;
    }
    this.hasHeard = true;
    this.missedHeartbeats = 0;
    this.#sendLimit = Math.max(this.#sendLimit, credit);
    this.#head ??= head;
    this.#received += bytes.length;
    // A copy, since the socket's buffer may be much larger.
    if (bytes.length > 0) this.#unread.push(new Uint8Array(bytes));
    this.#hasEnd ||= end;
    if (end && this.#isCaller) this.#finish();
    this.wake();
  }

  async head(): Promise<FrameHead> {
    await this.#until(() => this.#head !== undefined || this.#hasEnd);
    return this.#head ?? {};
  }

  /** The next bytes, or `undefined` at their end. Reading is what gives the peer credit. */
  async read(): Promise<Uint8Array | undefined> {
    if (!this.#hasEnd && this.#granted - this.#read < WINDOW / 2) {
      this.#granted = this.#read + WINDOW;
      this.sendCredit();
    }
    await this.#until(() => this.#unread.length > 0 || this.#hasEnd);
    const bytes = this.#unread.length > 1 ? Buffer.concat(this.#unread.splice(0)) : this.#unread.pop();
    this.#read += bytes?.length ?? 0;
    return bytes;
  }

  /** Resolves once all is published, or the answer has ended and the rest is not wanted. */
  async write(bytes: Uint8Array, { head, end = false }: { head?: FrameHead; end?: boolean } = {}): Promise<void> {
    for (let rest = bytes; ; head = undefined) {
      if (this.#sender.isCongested()) await this.#until(() => this.#isOver || !this.#sender.isCongested());
      if (this.#isOver) break;
      const room = this.#sender.maxPayload - this.#line(head, true).length;
      if (room <= 0 || this.#sender.maxPayload - room > MAX_LINE_BYTES)
        throw new A2AError("TOO_LARGE", "The call's headers are too large for one message of the broker");
      const piece = rest.subarray(0, Math.min(MAX_PIECE_BYTES, room, this.#sendLimit - this.#sent));
      rest = rest.subarray(piece.length);
      const isLast = rest.length === 0;
      if (head || isLast || piece.length > 0)
        this.#sender.publish(this.peer, Buffer.concat([this.#line(head, end && isLast), piece]));
      this.#sent += piece.length;
      if (isLast) {
        if (end && !this.#isCaller) this.#finish();
        return;
      }
      // A small `maxPayload` may leave credit, but only the first frame may go to the queue group.
      if (!this.hasHeard || this.#sendLimit === this.#sent)
        await this.#until(() => this.#isOver || (this.hasHeard && this.#sendLimit > this.#sent));
    }
    if (this.#failure) throw this.#failure.reason;
  }

  /** Sends a frame with only this side's credit, which is also a heartbeat. */
  sendCredit(): void {
    if (this.hasHeard && !this.#isOver) this.#sender.publish(this.peer, this.#line());
  }

  /** Ends the call early, and tells the peer. What is unread is dropped. */
  fail(reason: unknown): void {
    if (this.#isOver) return;
    this.#failure = { reason };
    this.#unread.length = 0;
    this.#finish();
    this.onFailure?.();
    this.wake();
  }

  get hasFailed(): boolean {
    return this.#failure !== undefined;
  }

  #finish(): void {
    this.#isOver = true;
    this.#sender.release();
  }

  #line(head?: FrameHead, end = false): Buffer {
    return Buffer.from(`${JSON.stringify({ at: this.#sent, credit: this.#granted, head, end: end || undefined })}\n`);
  }

  /** Makes waiting reads and writes check their conditions again. */
  wake(): void {
    for (const wake of this.#waiting) wake();
    this.#waiting.clear();
  }

  async #until(isReady: () => boolean): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    while (!this.#failure && !isReady()) {
      if (this.patience)
        timer ??= setTimeout(() => this.fail(new ConnectionError("The caller stalled")), this.patience);
      await new Promise<void>((resolve) => this.#waiting.add(resolve));
    }
    clearTimeout(timer);
    if (this.#failure) throw this.#failure.reason;
  }
}
