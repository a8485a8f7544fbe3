import type { Message } from "../protocol/schema.ts";
import type { Json } from "../protocol/shape.ts";
import { isInterrupted } from "../protocol/states.ts";
import type { Owner } from "../store/ports/index.ts";
import {
  type ArtifactEntry,
  type Continuation,
  type CrashEntry,
  type Entry,
  isOutput,
  type Outcome,
  replyOf,
  type Signal,
  type StatusEntry,
  submitted,
  type Turn,
  takingBack,
} from "./entries.ts";
import { Journal } from "./journal.ts";
import { withReturned } from "./nesting.ts";
import { addsTo, type DecodedRow, subjectOf, topicOf } from "./rows.ts";
import { TaskView } from "./view.ts";

/** What a task's crashes have made of it, since its handler last got anywhere. */
export interface Suspicion {
  readonly crashes: number;
  /** How many of the latest happened with no other suspect beside it. */
  readonly alone: number;
  /** Among how many suspects it may run, if that is limited. */
  readonly among: number | undefined;
  /** How often it has been cleared only because it kept running for a while. */
  readonly clearings: number;
}

const NONE: readonly Message[] = [];
const UNSUSPECTED: Suspicion = { crashes: 0, alone: 0, among: undefined, clearings: 0 };

/** The message that began the current turn, and where the task stood then. */
interface CurrentTurn {
  readonly turn: Turn;
  /** How long the history was. It has that message, which is its last unless it has waited in the inbox. */
  readonly historyLength: number;
  /** Those of its messages that were still in the inbox. */
  readonly unread: readonly Message[];
  /** How long the log was before it. */
  readonly logLength: number;
}

/**
 * All that a task's log tells: its view, and what only the engine needs. It holds nothing that is not committed, and
 * rows may be added to it twice, so a run and the operations on its task can share one.
 */
export class TaskRecord extends TaskView {
  readonly owner: Owner;
  readonly firstTurn: Turn;
  /** How many entries of the log it stands for. */
  position = 0;
  artifactEntries = 0;
  rowKeys: Map<string, number> | undefined;

  current: CurrentTurn;
  /** The turn that selected a skill, if one has. */
  skillTurn: Turn | undefined;
  /** Counts the turns and the continuations, each of which begins a journal. Step keys derive from it. */
  journalNumber = 0;
  /** What `continueAsNew` passed on to this journal. */
  continuedWith: Json | undefined;
  /** Set by the handler's first output, with the Message if that was `task.reply`. */
  firstOutput: { readonly reply: Message | undefined } | undefined;
  /** The latest status, which names the wait that it shows, if any. */
  #status: StatusEntry | undefined;
  suspicion: Suspicion = UNSUSPECTED;
  /** Whether its run is known to do nothing but wait for a step's slot. */
  isInLine = false;
  /** The signals that no wait has taken, by their position in the log. They outlast a journal. */
  signals: Map<number, Signal> | undefined;
  signalIds: Set<string> | undefined;
  /** The messages that the handler has not read, by their position in the log. They outlast a journal. */
  inbox: Map<number, Turn> | undefined;
  #journal: Journal | undefined;
  /** The attempt whose chunks end the answer, and how many parts come before them. */
  #draft: { readonly key: string; readonly artifactId: string; readonly kept: number } | undefined;
  /** By row key, the size of those rows. */
  readonly #shownSizes: number[] = [];

  constructor(id: string, contextId: string, owner: Owner, firstTurn: Turn) {
    super(id, contextId, submitted(firstTurn));
    this.owner = owner;
    this.firstTurn = firstTurn;
    this.current = { turn: firstTurn, historyLength: 1, unread: NONE, logLength: 0 };
  }

  get turn(): Turn {
    return this.current.turn;
  }

  get journal(): Journal {
    this.#journal ??= new Journal();
    return this.#journal;
  }

  /** The key of the wait that the status shows. */
  get awaits(): string | undefined {
    return this.#status?.awaits;
  }

  /** Whether that wait is for a credential, which does not come in a message. */
  get outOfBand(): boolean {
    return this.#status?.outOfBand === true;
  }

  /** Since when it has been held, if its status says that it is. */
  get heldSince(): number | undefined {
    return this.#status?.heldSince;
  }

  /** Whether the handler has ended its turn with a question. */
  get betweenTurns(): boolean {
    return isInterrupted(this.state) && this.awaits === undefined;
  }

  /** What takes back the chunks of an attempt that will not finish, if there are any. */
  get withoutDraft(): ArtifactEntry[] {
    if (!this.#draft) return [];
    const { artifactId, kept } = this.#draft;
    return [takingBack(artifactId, this.fold.artifacts.get(artifactId)?.parts.slice(0, kept) ?? [])];
  }

  /** How much of `size` outlasts the journal: the rows that have a topic, and have not been replaced. */
  get lastingSize(): number {
    return this.#shownSizes.reduce((sum, size) => sum + size, 0);
  }

  /** Stands in for the log up to `start` with the rows that `select` gave for it. */
  skipTo(start: number, shown: readonly DecodedRow[]): void {
    this.showRows(shown);
    for (const row of shown) this.#noteShown(row);
    this.position = start;
  }

  /** Takes in the next row of the log. One that it has already changes nothing. @throws If rows are missing. */
  add(row: DecodedRow): void {
    const { position, entries, size } = row;
    if (position <= this.position) return;
    if (position - entries.length !== this.position) throw new Error("Entries are missing");
    this.size += size;
    this.#noteShown(row);
    for (const entry of entries) {
      this.show(entry, ++this.position);
      this.#note(entry);
    }
  }

  override show(entry: Entry, position: number): void {
    super.show(entry, position);
    if ("turn" in entry) this.#beginTurn(entry.turn, position);
    else if ("inbox" in entry) this.inbox = (this.inbox ?? new Map()).set(position, entry.inbox);
    else if ("inboxTurn" in entry) {
      const turn = this.inbox?.get(entry.inboxTurn);
      if (!turn) throw new Error("A message is missing");
      this.inbox?.delete(entry.inboxTurn);
      // It is a request of its own, and must not run the skill of the one before with that one's input.
      this.skillTurn = undefined;
      this.#beginTurn(turn, position);
    }
  }

  #beginTurn(turn: Turn, position: number): void {
    this.current = { turn, historyLength: this.fold.history.length, unread: this.#unread, logLength: position - 1 };
    if (turn.skill !== undefined) this.skillTurn = turn;
  }

  get #unread(): readonly Message[] {
    return this.inbox ? [...this.inbox.values()].map(({ message }) => message) : NONE;
  }

  #noteShown({ key, entries, size }: DecodedRow): void {
    const entry = entries.find(topicOf);
    if (!entry) return;
    const subject = subjectOf(entry);
    const replaces = subject !== undefined && !addsTo(entry);
    this.#shownSizes[key] = (replaces ? 0 : (this.#shownSizes[key] ?? 0)) + size;
    if (subject !== undefined) this.rowKeys = (this.rowKeys ?? new Map()).set(subject, key);
  }

  /** Takes in what an entry means to the engine. */
  #note(entry: Entry): void {
    this.isInLine = "inLine" in entry;
    if (!this.firstOutput && isOutput(entry)) this.firstOutput = { reply: replyOf(entry) };
    if ("mark" in entry && entry.mark) this.journal.marks.add(entry.mark);
    if ("artifact" in entry) this.#noteArtifact(entry);
    else if ("status" in entry) this.#status = entry;
    else if ("outcome" in entry) this.#end(entry.outcome);
    else if ("turn" in entry || "inboxTurn" in entry) this.#beginJournal(this.journalNumber + 1, undefined);
    else if ("wait" in entry) this.journal.beginWait(entry.wait);
    else if ("began" in entry) this.journal.reach(entry.began);
    else if ("patch" in entry) this.journal.patch(entry.patch);
    else if ("signal" in entry) this.#receive(this.position, entry.signal);
    else if ("crash" in entry) this.#crash(entry);
    else if ("cleared" in entry) this.suspicion = { ...UNSUSPECTED, clearings: this.suspicion.clearings + 1 };
    else if ("continuation" in entry) this.#continue(entry.continuation);
  }

  #noteArtifact({ artifact: { artifactId, parts }, draftOf: key, takesBack }: ArtifactEntry): void {
    this.artifactEntries++;
    if (takesBack) this.#draft = undefined;
    if (key === undefined) return;
    this.#draft = { key, artifactId, kept: (this.fold.artifacts.get(artifactId)?.parts.length ?? 0) - parts.length };
  }

  #crash({ among, alone, excused }: CrashEntry): void {
    if (excused) return;
    const before = this.suspicion;
    this.suspicion = { ...before, crashes: before.crashes + 1, alone: alone ? before.alone + 1 : 0, among };
  }

  #beginJournal(number: number, continuedWith: Json | undefined): void {
    this.journalNumber = number;
    this.continuedWith = continuedWith;
    this.suspicion = UNSUSPECTED;
    this.#journal = undefined;
  }

  #continue({ journal, state, signals, unread }: Continuation): void {
    this.#beginJournal(journal, state);
    this.size = this.lastingSize;
    this.signals = this.signalIds = undefined;
    for (const [position, signal] of signals) this.#receive(position, signal);
    for (const position of this.inbox?.keys() ?? []) if (!unread?.includes(position)) this.inbox?.delete(position);
    this.current = { ...this.current, unread: this.#unread };
  }

  #receive(position: number, signal: Signal): void {
    this.signals = (this.signals ?? new Map()).set(position, signal);
    if (signal.id !== undefined) this.signalIds = (this.signalIds ?? new Set()).add(signal.id);
  }

  #end(outcome: Outcome): void {
    if (!this.journal.end(outcome)) return;
    this.suspicion = UNSUSPECTED;
    if (outcome.signal) this.signals?.delete(outcome.signal);
    if (outcome.readsInbox && this.inbox?.size) {
      this.journal.messages.set(outcome.key, this.inbox);
      this.inbox = undefined;
    }
    if (outcome.nested && outcome.error && this.journal.messages.size > 0)
      this.inbox = withReturned(this.inbox, this.journal.messages, outcome.key);
    if (this.#draft?.key !== outcome.key) return;
    const { key, artifactId, kept } = this.#draft;
    this.journal.emitted.push({ key, length: (this.fold.artifacts.get(artifactId)?.parts.length ?? kept) - kept });
    this.#draft = undefined;
  }
}
