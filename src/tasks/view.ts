import { TaskFold } from "../protocol/fold.ts";
import type { Part, Task, TaskState, TaskStatus } from "../protocol/schema.ts";
import type { Caller } from "../security/scheme.ts";
import type { Head } from "../store/ports/index.ts";
import {
  type Entry,
  interjectionOf,
  type Relayed,
  type Remote,
  type StatusEntry,
  submitted,
  wholeStatus,
} from "./entries.ts";
import type { DecodedRow } from "./rows.ts";

export type Reader = "owner" | "guest";

/** A task as its callers see it, and its links to tasks at other agents. It needs none of the journal. */
export class TaskView {
  readonly id: string;
  readonly contextId: string;
  readonly fold: TaskFold;
  /** Who sent the first message of `fold.history`. */
  firstCaller: Caller | undefined;
  /** What only guests are shown of the open question. */
  confidential: Part[] | undefined;
  /** Delegated tasks that are not known to have ended, by the key of their call. */
  remotes: Map<string, Remote> | undefined;
  relayed: Relayed | undefined;
  /** The size of the rows that it was made of. */
  size = 0;

  constructor(id: string, contextId: string, status: TaskStatus = { state: "TASK_STATE_UNSPECIFIED" }) {
    this.id = id;
    this.contextId = contextId;
    this.fold = new TaskFold({ id, contextId, status });
  }

  get state(): TaskState {
    return this.fold.status.state;
  }

  shownTo(reader: Reader, historyLength?: number): Task {
    const task = this.fold.snapshot(historyLength);
    if (reader === "owner") return task;
    return { ...task, status: wholeStatus({ status: task.status, confidential: this.confidential }) };
  }

  /** Takes in the rows that `select` gave. */
  showRows(rows: readonly DecodedRow[]): void {
    // An artifact that has been replaced keeps its place among the others, which its key tells.
    const rank = ({ key, entries }: DecodedRow): number => (entries.some((entry) => "artifact" in entry) ? key : 0);
    const isOrdered = rows.every(({ key }) => key <= 1);
    for (const row of isOrdered ? rows : rows.toSorted((a, b) => rank(a) - rank(b))) {
      this.size += row.size;
      let position = row.position - row.entries.length;
      for (const entry of row.entries) this.show(entry, ++position);
    }
  }

  /** Takes in what this entry shows, if anything. */
  show(entry: Entry, _position: number): void {
    const { fold } = this;
    const interjection = interjectionOf(entry);
    if (interjection) fold.history.push(interjection);
    if ("artifact" in entry) fold.addArtifact(entry.artifact, entry.append);
    else if ("status" in entry) {
      fold.setStatus(entry.status);
      this.confidential = entry.confidential;
    } else if ("outcome" in entry) {
      if (entry.outcome.answer) fold.history.push(entry.outcome.answer.message);
    } else if ("turn" in entry) {
      if (fold.history.push(entry.turn.message) > 1) return;
      fold.status = submitted(entry.turn);
      this.firstCaller = entry.turn.caller;
    } else if ("annotation" in entry) fold.annotate(entry.annotation);
    else if ("remote" in entry) this.remotes = (this.remotes ?? new Map()).set(entry.remote.key, entry.remote);
    else if ("returned" in entry) this.remotes?.delete(entry.returned);
    else if ("remotes" in entry) this.remotes = new Map(entry.remotes.map((remote) => [remote.key, remote]));
    else if ("relayed" in entry) {
      this.relayed ??= { ...entry.relayed, aliases: [] };
      for (const alias of entry.relayed.aliases) this.relayed.aliases.push(alias);
    }
  }
}

/** The view of a head, from the rows that `select` gave for it. @throws If the row of its status is missing. */
export function viewOf(head: Head, rows: readonly DecodedRow[]): TaskView {
  const view = new TaskView(head.id, head.contextId);
  view.showRows(rows);
  const { status, confidential } = statusOf(head, rows);
  view.fold.status = status;
  view.confidential = confidential;
  return view;
}

function statusOf({ state, statusAt, statusRow }: Head, rows: readonly DecodedRow[]): StatusEntry {
  if (statusRow === 0) return { status: { state, timestamp: new Date(statusAt).toISOString() } };
  const row = rows.findLast(({ position }) => position === statusRow);
  const entry = row?.entries.findLast((each) => "status" in each);
  if (!entry) throw new Error("The status is missing");
  return entry;
}
