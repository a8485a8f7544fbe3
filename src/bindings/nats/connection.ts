/** One connection to a broker, and the calls on it. When it breaks they all fail, since frames may have been lost. */
import { randomUUID } from "node:crypto";
import type { Msg, NatsConnection, Subscription } from "@nats-io/transport-node";
import { ConnectionError } from "../transport.ts";
import {
  type Broker,
  DISCOVERY_SUBJECT,
  HEARTBEAT_INTERVAL,
  INBOXES,
  isInbox,
  MISSED_HEARTBEATS,
  tokenOf,
} from "./broker.ts";
import { CallStream, type FrameSender, readFrame } from "./call-stream.ts";

/** Writers wait while the broker has yet to confirm this many bytes, since the NATS client would buffer any number. */
const UNCONFIRMED_BYTES = 8 * 2 ** 20;
const RESET = '{"reset":true}\n';

export class BrokerConnection {
  readonly nats: NatsConnection;
  /** What all inboxes of this user begin with. */
  readonly userInbox: string;
  /** Set when the broker refuses a message to the subject of discovery. */
  discoveryRefusal: ConnectionError | undefined;
  /** Called when the last open call has ended. */
  onIdle: (() => void) | undefined;
  readonly #origin: string;
  readonly #inbox: string;
  /** By the subject at which each receives. */
  readonly #calls = new Map<string, CallStream>();
  readonly #heartbeats: NodeJS.Timeout;
  #unconfirmedBytes = 0;
  #isFlushing = false;
  #subscriptionRefusal: ConnectionError | undefined;
  #ended: { reason: unknown } | undefined;

  constructor(nats: NatsConnection, { url, user, inbox = user }: Broker) {
    this.nats = nats;
    this.#origin = url.origin;
    this.userInbox = `${INBOXES}.${tokenOf(inbox || "_")}`;
    this.#inbox = `${this.userInbox}.${randomUUID()}`;
    this.#heartbeats = setInterval(() => this.#heartbeat(), HEARTBEAT_INTERVAL).unref();
    this.subscribe(`${this.#inbox}.*`, undefined, (message) => this.#deliver(message));
    void this.#watchStatus();
    void nats.closed().then(() => this.#end(new ConnectionError(`The connection to the broker ${url.origin} broke`)));
  }

  get openCalls(): number {
    return this.#calls.size;
  }

  /** @param onRefused For a subject that can be done without. Otherwise a refusal makes `confirm` throw. */
  subscribe(
    subject: string,
    queue: string | undefined,
    onMessage: (message: Msg) => void,
    onRefused?: () => void,
  ): Subscription {
    const callback = (error: Error | null, message: Msg): void => {
      if (!error) onMessage(message);
      else if (onRefused) onRefused();
      else this.#subscriptionRefusal ??= this.#forbidden(`subscribe to ${subject}`);
    };
    return this.nats.subscribe(subject, { queue, callback });
  }

  /** Resolves once the broker has accepted every subscription. */
  async confirm(): Promise<void> {
    // The client leaves a flush unsettled if the connection closes.
    await Promise.race([this.nats.flush(), this.nats.closed()]);
    if (this.#subscriptionRefusal) throw this.#subscriptionRefusal;
    if (this.nats.isClosed()) throw new ConnectionError(`The broker ${this.#origin} hung up`, { unsent: true });
  }

  /** A subject of this connection that no call uses. */
  newInbox(): string {
    return `${this.#inbox}.${randomUUID()}`;
  }

  publish(subject: string, data: Uint8Array | string, reply?: string): void {
    if (this.nats.isClosed()) return;
    this.nats.publish(subject, data, { reply });
    this.#unconfirmedBytes += data.length;
    this.#flushIfBehind();
  }

  /** Begins this side of a call with the subject `peer`. */
  open(peer: string, isCaller: boolean): CallStream {
    const inbox = this.newInbox();
    const sender: FrameSender = {
      maxPayload: this.nats.info?.max_payload ?? 0,
      isCongested: () => this.#unconfirmedBytes > UNCONFIRMED_BYTES,
      publish: (subject, data) => this.publish(subject, data, inbox),
      release: () => {
        this.#calls.delete(inbox);
        if (call.hasFailed && isInbox(call.peer)) this.publish(call.peer, RESET);
        if (this.#calls.size === 0) this.onIdle?.();
      },
    };
    const call = new CallStream(sender, peer, isCaller);
    this.#calls.set(inbox, call);
    if (this.#ended) call.fail(this.#ended.reason);
    return call;
  }

  async close(reason: unknown): Promise<void> {
    this.#end(reason);
    // By then the client has written the resets.
    await new Promise(setImmediate);
    await this.nats.close();
  }

  #end(reason: unknown): void {
    this.#ended ??= { reason };
    clearInterval(this.#heartbeats);
    for (const call of this.#calls.values()) call.fail(reason);
  }

  /** Asks the broker for confirmation at half of the limit, so that writers need not stop while it answers. */
  #flushIfBehind(): void {
    if (this.#isFlushing || this.#unconfirmedBytes < UNCONFIRMED_BYTES / 2) return;
    this.#isFlushing = true;
    const flushed = this.#unconfirmedBytes;
    const onConfirmed = (): void => {
      this.#isFlushing = false;
      this.#unconfirmedBytes -= flushed;
      this.#flushIfBehind();
      for (const call of this.#calls.values()) call.wake();
    };
    // It fails only with the connection, which fails the calls.
    this.nats.flush().then(onConfirmed, () => {});
  }

  #deliver({ subject, reply = "", data }: Msg): void {
    const call = this.#calls.get(subject);
    const frame = isInbox(reply) ? readFrame(data) : undefined;
    if (!call) {
      // A caller that left before the first answer did not know which replica to send its reset to.
      if (frame && !frame.end) this.publish(reply, RESET);
    } else if (frame) {
      if (!call.hasHeard) call.peer = reply;
      // Another subscriber to the agent's subject may have answered too.
      if (reply === call.peer) call.receive(frame);
    } else if (data.length === 0 && !call.hasHeard) {
      // An empty message is the broker's "no responders".
      const message = isInbox(call.peer)
        ? `The replica left before it got the call, at ${this.#origin}`
        : `No agent answers on ${call.peer} at ${this.#origin}. Check its name, and that it is running.`;
      call.fail(new ConnectionError(message, { unsent: true }));
    } else {
      call.fail(new ConnectionError(`The other side left the call, at ${this.#origin}`));
    }
  }

  #heartbeat(): void {
    for (const call of this.#calls.values()) {
      call.missedHeartbeats++;
      if (call.missedHeartbeats <= MISSED_HEARTBEATS) call.sendCredit();
      else call.fail(new ConnectionError(`The other side fell silent, at ${this.#origin}`));
    }
  }

  async #watchStatus(): Promise<void> {
    for await (const status of this.nats.status()) {
      // Left to itself, the client would first wait for its last writes, which a frozen broker never takes.
      if (status.type === "staleConnection") void this.nats.close();
      if (status.type !== "error") continue;
      // A `PermissionViolationError` has these.
      const { operation, subject } = Object(status.error);
      if (operation === "publish") this.#publishRefused(subject);
    }
  }

  #publishRefused(subject: string): void {
    const action = `publish to ${subject}`;
    if (subject === DISCOVERY_SUBJECT) this.discoveryRefusal = this.#forbidden(action);
    for (const call of this.#calls.values()) {
      if (call.peer === subject) call.fail(this.#forbidden(action, !call.hasHeard));
    }
  }

  #forbidden(action: string, unsent = true): ConnectionError {
    return new ConnectionError(`The broker ${this.#origin} does not let this user ${action}`, {
      unsent,
      credentials: "refused",
    });
  }
}
