/** A process's right to serve one name. Replicas that keep their tasks apart would each know only half of them. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Msg } from "@nats-io/transport-node";
import { HEARTBEAT_INTERVAL, isInbox } from "./broker.ts";
import type { BrokerConnection } from "./connection.ts";

/** How long those who listen get to answer the first question. A later answer still counts. */
const FIRST_ANSWERS_TIMEOUT = 1000;
/** How long a process stays on standby after it last heard a rival: longer than the rival takes to reconnect. */
const STANDBY_HEARTBEATS = 3;

/** Each process leaves a mark in its store. Two share one if each finds the other's. */
export interface StoreMarks {
  readonly own: string;
  has(mark: string): Promise<boolean>;
}

interface Announcement {
  readonly mark: string;
  /** Of two with different stores, the one that sorts first serves. */
  readonly rank: string;
  /** In an answer: whether its store has the asker's mark. */
  readonly found?: boolean;
}

export class NameClaim {
  /** Called when `isHeld` has changed. */
  onChange: (() => void) | undefined;
  readonly #name: string;
  readonly #marks: StoreMarks;
  readonly #closing: AbortSignal;
  readonly #since = new Date().toISOString();
  #hasServed = false;
  #standbyHeartbeats = 0;

  constructor(name: string, marks: StoreMarks, closing: AbortSignal) {
    this.#name = name;
    this.#marks = marks;
    this.#closing = closing;
  }

  /** Whether no process with another store has a better right to the name. */
  get isHeld(): boolean {
    return this.#standbyHeartbeats === 0;
  }

  /** One that has held the name goes before a newcomer, whatever their clocks say. */
  get #claim(): Announcement {
    const mark = this.#marks.own;
    return { mark, rank: `${this.#hasServed ? 0 : 1} ${this.#since} ${mark}` };
  }

  /**
   * Resolves once `isHeld` is known, and keeps it current while the connection lasts. Each process listens before it asks, so
   * of two that start at once, at least one hears the other.
   */
  async announce(connection: BrokerConnection): Promise<void> {
    /** With the subjects of their answers. The first needs no permission of its own, but reaches only the same user. */
    const subjects = new Map<string, string>();
    const ask = (): void => {
      for (const [subject, reply] of subjects) connection.publish(subject, JSON.stringify(this.#claim), reply);
    };
    const answer = (question: Msg): void => void this.#answer(connection, question, ask).catch(() => {});
    const settled = new Map<string, Promise<void>>();
    for (const subject of [`${connection.userInbox}.replicas.${this.#name}`, `a2a.replicas.${this.#name}`]) {
      const reply = `${connection.newInbox()}.claim`;
      subjects.set(subject, reply);
      connection.subscribe(subject, undefined, answer, () => subjects.delete(subject));
      const settling = new Promise<void>((settle) => {
        // A store that fails decides nothing, and the next heartbeat asks again.
        connection.subscribe(reply, undefined, (message) => void this.#hear(message, settle).catch(() => {}));
      });
      settled.set(subject, settling);
    }
    await connection.confirm();
    ask();
    const answers = Promise.all([...subjects.keys()].map((subject) => settled.get(subject)));
    await Promise.race([answers, sleep(FIRST_ANSWERS_TIMEOUT, undefined, { ref: false })]);
    this.#hasServed ||= this.isHeld;
    // It keeps asking, since the halves of a split cluster can rejoin without any connection breaking.
    const timer = setInterval(() => {
      this.#setStandby(Math.max(0, this.#standbyHeartbeats - 1));
      ask();
    }, HEARTBEAT_INTERVAL).unref();
    void connection.nats.closed().then(() => clearInterval(timer));
  }

  /** Callers may publish here too, so a question is never believed. It only prompts one of our own. */
  async #answer(connection: BrokerConnection, question: Msg, ask: () => void): Promise<void> {
    const { reply = "" } = question;
    const other = readAnnouncement(question);
    if (!other || !isInbox(reply)) return;
    const found = await this.#marks.has(other.mark);
    if (!this.isHeld || this.#closing.aborted) return;
    connection.publish(reply, JSON.stringify({ ...this.#claim, found }));
    if (!found && other.rank < this.#claim.rank) ask();
  }

  async #hear(answer: Msg, settle: () => void): Promise<void> {
    // An empty message is the broker's "no responders".
    if (answer.data.length === 0) return settle();
    const other = readAnnouncement(answer);
    if (!other) return;
    // A copy of a store has the marks that were made before it, so one direction proves nothing.
    const isShared = other.found && (await this.#marks.has(other.mark));
    if (other.rank >= this.#claim.rank) return;
    if (!isShared) this.#setStandby(STANDBY_HEARTBEATS);
    settle();
  }

  #setStandby(beats: number): void {
    const wasFree = this.isHeld;
    this.#standbyHeartbeats = beats;
    if (wasFree !== this.isHeld && !this.#closing.aborted) this.onChange?.();
  }
}

function readAnnouncement(message: Msg): Announcement | undefined {
  const { mark, rank, found } = Object(message.data.length < 1024 && message.json());
  return typeof mark === "string" && typeof rank === "string" ? { mark, rank, found: found === true } : undefined;
}
