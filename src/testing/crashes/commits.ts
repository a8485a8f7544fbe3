/** What is read from the commits that pass to the store: their names for a person, and the tasks that they add up to. */
import { describe } from "../../engine/run/keys.ts";
import { textOf } from "../../protocol/content.ts";
import { TaskFold } from "../../protocol/fold.ts";
import type { Message, TaskStatus } from "../../protocol/schema.ts";
import { isInterrupted, isSettled, isTerminal, stateInWords } from "../../protocol/states.ts";
import type { Change } from "../../store/ports/index.ts";
import type { Entry, Outcome } from "../../tasks/entries.ts";
import { decodeRow } from "../../tasks/rows.ts";

function entriesOf({ append = [] }: Change): Entry[] {
  return append.flatMap((row) => decodeRow({ ...row, position: 0 }).entries);
}

/** What a change records, with what says most about it first. Nothing, if it only renews a lease or concerns no task. */
export function namesOf(change: Change): string[] {
  const entries = entriesOf(change).sort((a, b) => rankOf(a) - rankOf(b));
  const names = entries.flatMap((entry) => nameOf(entry) ?? []);
  if (names.length > 0 || !change.assign) return names;
  return [change.assign.leased ? "the wake-up" : "the suspension"];
}

function rankOf(entry: Entry): number {
  if ("outcome" in entry) return 0;
  return "continuation" in entry || ("status" in entry && isSettled(entry.status.state)) ? 1 : 2;
}

function nameOf(entry: Entry): string | undefined {
  if ("turn" in entry) return "the message";
  if ("outcome" in entry) return nameOfOutcome(entry.outcome);
  if ("wait" in entry) return `the start of ${nameOfWait(entry.wait.key)}`;
  if ("status" in entry) return nameOfStatus(entry.status);
  if ("signal" in entry) return `the signal ${JSON.stringify(entry.signal.name)}`;
  if ("annotation" in entry) return "the metadata";
  if ("remote" in entry) return "the id of the delegated task";
  if ("continuation" in entry) return "continueAsNew";
  if ("artifact" in entry) return entry.append ? "the next chunk" : "the artifact";
  return undefined;
}

function nameOfOutcome({ key, took, answer }: Outcome): string {
  if (answer) return "the answer";
  if (took === undefined) return `the end of ${nameOfWait(key)}`;
  return key.endsWith("/callback") ? `the callback step of ${describe(key)}` : describe(key);
}

function nameOfWait(key: string): string {
  return key.endsWith("/backoff") ? `the backoff of ${describe(key)}` : describe(key);
}

function nameOfStatus({ state, message }: TaskStatus): string | undefined {
  if (isTerminal(state)) return "the end of the task";
  if (isInterrupted(state)) return "the question";
  return message && "the progress";
}

/** A task as its committed changes show it. */
export class CommittedTask {
  readonly fold: TaskFold;
  readonly questions = new Map<string, Message>();
  /** Whether a process runs it. */
  isLeased = false;
  /** Since when one has. */
  leasedAt = 0;
  dueAt = Number.POSITIVE_INFINITY;
  /** Rises whenever its journal is emptied. */
  journal = 0;
  /** How many of its waits have got a credential. */
  credentials = 0;
  /** Its status says that the code does not match its journal. */
  isMismatched = false;

  constructor(id: string) {
    this.fold = new TaskFold({ id, status: { state: "TASK_STATE_SUBMITTED" } });
  }

  apply(change: Change, now: number): void {
    const { assign, renew, restart } = change;
    if (assign?.leased) this.leasedAt = now;
    if (assign) this.isLeased = assign.leased;
    if (assign || renew !== undefined) this.dueAt = now + (renew ?? assign?.dueIn ?? Number.POSITIVE_INFINITY);
    if (restart) this.journal++;
    for (const entry of entriesOf(change)) this.#add(entry);
  }

  #add(entry: Entry): void {
    if ("artifact" in entry) this.fold.addArtifact(entry.artifact, entry.append);
    if ("annotation" in entry) this.fold.annotate(entry.annotation);
    if ("outcome" in entry && entry.outcome.withheld) this.credentials++;
    if (!("status" in entry)) return;
    const { state, message } = entry.status;
    this.fold.setStatus(entry.status);
    this.isMismatched = "heldSince" in entry;
    if (message && isInterrupted(state)) this.questions.set(message.messageId, message);
  }

  /** What is compared between runs. */
  result(): object {
    const { status, artifacts = [], metadata = {} } = this.fold.snapshot(0);
    const questions = [...this.questions.values()].map(({ parts }) => parts);
    return { state: stateInWords(status.state), message: status.message?.parts, artifacts, questions, metadata };
  }

  /** Where it stands, for a person who wonders why nothing happens. */
  describe(now: number): string {
    const { state, message } = this.fold.status;
    const status = `is ${stateInWords(state)}${message ? ` (${JSON.stringify(textOf(message))})` : ""}`;
    if (this.isLeased) return `${status}, and a step or the handler is still running`;
    if (isTerminal(state) || isInterrupted(state)) return status;
    if (this.dueAt === Number.POSITIVE_INFINITY) return `${status}, and waits for a signal or a callback`;
    return `${status}, and waits until the clock is advanced by ${this.dueAt - now} ms`;
  }
}
