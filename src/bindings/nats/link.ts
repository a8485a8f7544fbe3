/** One connection to a broker, and the calls on it. When it breaks they all fail, since frames may have been lost. */
import { randomUUID } from "node:crypto";
import type { Msg, NatsConnection, Subscription } from "@nats-io/transport-node";
import { ConnectionError } from "../transport.ts";
import { type Broker, DISCOVERY_SUBJECT, INBOXES, isInbox, tokenOf } from "./broker.ts";
import type { Dialed } from "./dial.ts";
import { Pipe, readFrame } from "./pipe.ts";

export const BEAT = 3000;
/** Counted in beats and not in time, so that a pause of this process does not pass for the peer's silence. */
const SILENT_BEATS = 4;
/** No broker allows a message that large. */
const UNPARSED_BYTES = 65 * 2 ** 20;
const UNWRITTEN_BYTES = 8 * 2 ** 20;
const RESET = '{"reset":true}\n';

export class Link {
  readonly nats: NatsConnection;
  /** What all inboxes of this user begin with. */
  readonly userInbox: string;
  /** Set when the broker refuses a roll call. */
  rollCallRefusal: ConnectionError | undefined;
  readonly #origin: string;
  readonly #inbox: string;
  readonly #pipes = new Map<string, Pipe>();
  readonly #timer: NodeJS.Timeout;
  readonly #isCongested: () => boolean;
  #holds = 0;
  #unanswered = 0;
  #unparsed = 0;
  #refusal: ConnectionError | undefined;
  #ended: { reason: unknown } | undefined;

  constructor({ nats, socket }: Dialed, { url, user, inbox = user }: Broker) {
    this.nats = nats;
    this.#origin = url.origin;
    this.userInbox = `${INBOXES}.${tokenOf(inbox || "_")}`;
    this.#inbox = `${this.userInbox}.${randomUUID()}`;
    this.#timer = setInterval(() => this.#beat(), BEAT).unref();
    socket.on("data", ({ length }: Buffer) => {
      this.#unparsed += length;
      if (this.#unparsed > UNPARSED_BYTES) socket.destroy();
    });
    this.#isCongested = () => socket.writableLength > UNWRITTEN_BYTES;
    socket.on("drain", () => {
      for (const pipe of this.#pipes.values()) pipe.wake();
    });
    this.subscribe(`${this.#inbox}.*`, undefined, (message) => this.#deliver(message));
    void this.#watch();
    void nats.closed().then(() => this.#end(new ConnectionError(`The connection to the broker ${url.origin} broke`)));
  }

  get calls(): number {
    return this.#pipes.size;
  }

  /** @param refused For a subject that can be done without. Otherwise a refusal makes `confirm` throw. */
  subscribe(
    subject: string,
    queue: string | undefined,
    take: (message: Msg) => void,
    refused?: () => void,
  ): Subscription {
    const callback = (error: Error | null, message: Msg): void => {
      this.#unparsed = 0;
      if (!error) take(message);
      else if (refused) refused();
      else this.#refusal ??= this.#forbidden(`subscribe to ${subject}`);
    };
    return this.nats.subscribe(subject, { queue, callback });
  }

  /** Resolves once the broker has accepted every subscription. */
  async confirm(): Promise<void> {
    const release = this.hold();
    // The client leaves a flush unsettled if the connection closes.
    await Promise.race([this.nats.flush(), this.nats.closed()]).finally(release);
    if (this.#refusal) throw this.#refusal;
    if (this.nats.isClosed()) throw new ConnectionError(`The broker ${this.#origin} hung up`, { unsent: true });
  }

  /** Keeps the process alive, and the connection watched, until the result is called. */
  hold(): () => void {
    if (this.#holds++ === 0) this.#timer.ref();
    return () => void (--this.#holds === 0 && this.#timer.unref());
  }

  /** A subject of this connection that no call uses. */
  newInbox(): string {
    return `${this.#inbox}.${randomUUID()}`;
  }

  publish(subject: string, data: Uint8Array | string, reply?: string): void {
    if (!this.nats.isClosed()) this.nats.publish(subject, data, { reply });
  }

  open(peer: string, isCaller: boolean): Pipe {
    const own = this.newInbox();
    const unhold = this.hold();
    const release = (): void => {
      this.#pipes.delete(own);
      unhold();
      if (pipe.hasFailed && isInbox(pipe.peer)) this.publish(pipe.peer, RESET);
    };
    const publish = (subject: string, data: Uint8Array): void => this.publish(subject, data, own);
    const maxPayload = this.nats.info?.max_payload ?? 0;
    const pipe: Pipe = new Pipe({ maxPayload, isCongested: this.#isCongested, publish, release }, peer, isCaller);
    this.#pipes.set(own, pipe);
    if (this.#ended) pipe.fail(this.#ended.reason);
    return pipe;
  }

  async close(reason: unknown): Promise<void> {
    this.#end(reason);
    // By then the client has written the resets.
    await new Promise(setImmediate);
    await this.nats.close();
  }

  #end(reason: unknown): void {
    this.#ended ??= { reason };
    clearInterval(this.#timer);
    for (const pipe of this.#pipes.values()) pipe.fail(reason);
  }

  #deliver({ subject, reply = "", data }: Msg): void {
    const pipe = this.#pipes.get(subject);
    const frame = isInbox(reply) ? readFrame(data) : undefined;
    if (!pipe) {
      // Only now does a caller that left early learn whom to tell.
      if (frame && !frame.end) this.publish(reply, RESET);
    } else if (frame) {
      if (!pipe.hasHeard) pipe.peer = reply;
      // Another subscriber to the agent's subject may have answered too.
      if (reply === pipe.peer) pipe.take(frame);
    } else if (data.length === 0 && !pipe.hasHeard) {
      // The broker's own word that nobody subscribes.
      const message = isInbox(pipe.peer)
        ? `The replica left before it got the call, at ${this.#origin}`
        : `No agent answers on ${pipe.peer} at ${this.#origin}. Check its name, and that it is running.`;
      pipe.fail(new ConnectionError(message, { unsent: true }));
    } else pipe.fail(new ConnectionError(`The other side left the call, at ${this.#origin}`));
  }

  #beat(): void {
    if (this.#holds === 0) return;
    if (++this.#unanswered > SILENT_BEATS) {
      void this.nats.close();
      return;
    }
    this.nats.flush().then(
      () => (this.#unanswered = 0),
      () => {},
    );
    for (const pipe of this.#pipes.values()) {
      if (++pipe.silence <= SILENT_BEATS) pipe.beat();
      else pipe.fail(new ConnectionError(`The other side fell silent, at ${this.#origin}`));
    }
  }

  async #watch(): Promise<void> {
    for await (const status of this.nats.status()) {
      const { operation, subject } = Object(status.type === "error" && status.error);
      if (operation !== "publish") continue;
      if (subject === DISCOVERY_SUBJECT) this.rollCallRefusal = this.#forbidden(`publish to ${subject}`);
      for (const pipe of this.#pipes.values())
        if (pipe.peer === subject) pipe.fail(this.#forbidden(`publish to ${subject}`, !pipe.hasHeard));
    }
  }

  #forbidden(act: string, unsent = true): ConnectionError {
    return new ConnectionError(`The broker ${this.#origin} does not let this user ${act}`, {
      unsent,
      credentials: "refused",
    });
  }
}
