/** A process's right to serve one name. Replicas that keep their tasks apart would each know only half of them. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Msg } from "@nats-io/transport-node";
import { isInbox } from "./broker.ts";
import { BEAT, type Link } from "./link.ts";

/** How long those who listen get to answer the first question. A later answer still counts. */
const FIRST_ANSWERS = 1000;
/** Longer than a rival takes to come back to a broker that has restarted. */
const BEATS_ASIDE = 3;

/** Each process leaves a mark in its store. Two share one if each finds the other's. */
export interface StoreMarks {
  readonly own: string;
  has(mark: string): Promise<boolean>;
}

interface Claim {
  readonly mark: string;
  /** Of two with different stores, the one that sorts first serves. */
  readonly rank: string;
  /** In an answer: whether its store has the asker's mark. */
  readonly found?: boolean;
}

export class NameClaim {
  /** Called when `isFree` has changed. */
  onChange: (() => void) | undefined;
  readonly #name: string;
  readonly #marks: StoreMarks;
  readonly #closing: AbortSignal;
  readonly #since = new Date().toISOString();
  #isAdmitted = false;
  #beatsAside = 0;

  constructor(name: string, marks: StoreMarks, closing: AbortSignal) {
    this.#name = name;
    this.#marks = marks;
    this.#closing = closing;
  }

  /** Whether no process with another store has a better right to the name. */
  get isFree(): boolean {
    return this.#beatsAside === 0;
  }

  /** One that has been let in goes before a newcomer, whatever their clocks say. */
  get #claim(): Claim {
    const mark = this.#marks.own;
    return { mark, rank: `${this.#isAdmitted ? 0 : 1} ${this.#since} ${mark}` };
  }

  /**
   * Resolves once `isFree` is known, and keeps it current while the link lasts. Each process listens before it asks, so
   * of two that start at once, at least one hears the other.
   */
  async attend(link: Link): Promise<void> {
    /** With the subjects of their answers. The first needs no permission of its own, but reaches only the same user. */
    const subjects = new Map<string, string>();
    const ask = (): void => {
      for (const [subject, reply] of subjects) link.publish(subject, JSON.stringify(this.#claim), reply);
    };
    const answer = (question: Msg): void => void this.#answer(link, question, ask).catch(() => {});
    const settled = new Map<string, Promise<void>>();
    for (const subject of [`${link.userInbox}.replicas.${this.#name}`, `a2a.replicas.${this.#name}`]) {
      const reply = `${link.newInbox()}.seat`;
      subjects.set(subject, reply);
      link.subscribe(subject, undefined, answer, () => subjects.delete(subject));
      const settling = new Promise<void>((settle) => {
        // A store that fails decides nothing, and the next beat asks again.
        link.subscribe(reply, undefined, (message) => void this.#hear(message, settle).catch(() => {}));
      });
      settled.set(subject, settling);
    }
    await link.confirm();
    ask();
    const answers = Promise.all([...subjects.keys()].map((subject) => settled.get(subject)));
    await Promise.race([answers, sleep(FIRST_ANSWERS, undefined, { ref: false })]);
    this.#isAdmitted ||= this.isFree;
    // The parts of a cluster can meet without any connection breaking.
    const timer = setInterval(() => {
      this.#standAside(Math.max(0, this.#beatsAside - 1));
      ask();
    }, BEAT).unref();
    void link.nats.closed().then(() => clearInterval(timer));
  }

  /** Callers may publish here too, so a question is never believed. It only prompts one of our own. */
  async #answer(link: Link, question: Msg, ask: () => void): Promise<void> {
    const { reply = "" } = question;
    const other = claimIn(question);
    if (!other || !isInbox(reply)) return;
    const found = await this.#marks.has(other.mark);
    if (!this.isFree || this.#closing.aborted) return;
    link.publish(reply, JSON.stringify({ ...this.#claim, found }));
    if (!found && other.rank < this.#claim.rank) ask();
  }

  async #hear(answer: Msg, settle: () => void): Promise<void> {
    // The broker's own word that nobody else subscribes.
    if (answer.data.length === 0) return settle();
    const other = claimIn(answer);
    if (!other) return;
    // A copy of a store has the marks that were made before it, so one direction proves nothing.
    const isShared = other.found && (await this.#marks.has(other.mark));
    if (other.rank >= this.#claim.rank) return;
    if (!isShared) this.#standAside(BEATS_ASIDE);
    settle();
  }

  #standAside(beats: number): void {
    const wasFree = this.isFree;
    this.#beatsAside = beats;
    if (wasFree !== this.isFree && !this.#closing.aborted) this.onChange?.();
  }
}

function claimIn(message: Msg): Claim | undefined {
  const { mark, rank, found } = Object(message.data.length < 1024 && message.json());
  return typeof mark === "string" && typeof rank === "string" ? { mark, rank, found: found === true } : undefined;
}
