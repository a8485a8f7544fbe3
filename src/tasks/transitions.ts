/**
 * Every way in which a task can change. Each function takes what is known of the task, and gives the write: its entries,
 * the guards under which it may land, who holds the task afterwards, and when it is next due. They are pure, and no
 * other module builds a write.
 *
 * A task is in one of five hands. Each change of hands raises its fence.
 *
 * - `leased`: a process runs it. It is due when the lease runs out, to be recovered.
 * - `queued`: it is due now, to be run by any process that has room.
 * - `dueAt`: it sleeps until a wait or its deadline is over or, if it has ended, until its next clean-up.
 * - `blocked`: it sleeps likewise, in a queue from which it is taken sooner once it can go on.
 * - `idle`: nothing happens to it until someone writes to it.
 */
import type { TaskState } from "../protocol/schema.ts";
import type { Json } from "../protocol/shape.ts";
import { isTerminal } from "../protocol/states.ts";
import type { Change, Head, Owner } from "../store/ports/index.ts";
import { digest, type Time, uuidFrom } from "../system/ids.ts";
import { damagedStatus } from "./damage.ts";
import {
  agentMessage,
  type CrashEntry,
  type Entry,
  type Outcome,
  type Remote,
  type Signal,
  type StatusEntry,
  type Turn,
} from "./entries.ts";
import { heldStatus } from "./held.ts";
import { isPrivateContext } from "./ownership.ts";
import { CENTURY, nameOfQueue, type Queue } from "./queues.ts";
import type { Loaded } from "./read.ts";
import type { TaskRecord } from "./record.ts";
import { type Encoded, encode, type RowKeys, toRows } from "./rows.ts";
import type { TaskView } from "./view.ts";

/** A change, and the entries that its rows lease. */
export interface Write {
  readonly change: Change;
  readonly entries: readonly Entry[];
}

type Hands = NonNullable<Change["assign"]>;
const leased = (lease: number): Hands => ({ leased: true, dueIn: lease });
const queued: Hands = { leased: false, dueIn: 0 };
const idle: Hands = { leased: false, dueIn: null };
const dueIn = (ms: number): Hands => ({ leased: false, dueIn: Math.max(ms, 0) });
const dueAt = (instant: number, now: Time): Hands => (Number.isFinite(instant) ? dueIn(instant - now.instant) : idle);
const queuedIn = (queue: Queue): Hands => ({ ...queued, queue: nameOfQueue(queue) });

function blocked(queue: Queue, until: number, now: Time): Hands {
  return { ...dueIn(Math.min(until - now.instant, CENTURY)), queue: nameOfQueue(queue) };
}

type Terms = { -readonly [Name in keyof Change]: Change[Name] };

function write(change: Terms): Write {
  return { change, entries: [] };
}

function appending(change: Terms, encoded: readonly Encoded[], now: Time, keys?: RowKeys): Write {
  if (encoded.length === 0) return write(change);
  const { rows, status } = toRows(encoded, keys, now);
  change.append = rows;
  change.status = status;
  return { change, entries: encoded.map(({ entry }) => entry) };
}

/** The guards of a write that is right only if nothing has happened to the task since its head was read. */
function unchanged({ id, fence, position }: Head): Terms {
  return { taskId: id, ifFence: fence, ifPosition: position };
}

function status(state: TaskState, { timestamp }: Time): StatusEntry {
  return { status: { state, timestamp } };
}

// Messages

/** Where a task that is ready goes. */
export interface Start {
  /** To this process, under a lease of this length, or into a queue. */
  readonly to: number | Queue;
  /** Unlike that of any other try, so that a process can tell whether its own write landed. */
  readonly claim: () => string;
  readonly now: Time;
}

function runsNow({ to }: Start): boolean {
  return typeof to === "number";
}

/** What is committed with a message. */
export type Attachments = Pick<Change, "receipt" | "webhook">;

function starting(change: Terms, entries: Entry[], { to, claim, now }: Start): Write {
  change.assign = typeof to === "number" ? leased(to) : queuedIn(to);
  // A new task's id is this process's alone.
  if (change.assign.leased && !change.create && entries.length > 0) entries.push({ claim: claim() });
  return appending(change, entries.map(encode), now);
}

/** A message makes a task. */
export function create(record: TaskRecord, { receipt, webhook }: Attachments, start: Start): Write {
  const { id, owner, contextId, firstTurn: turn } = record;
  const entries: Entry[] = runsNow(start) ? [{ turn }, status("TASK_STATE_WORKING", start.now)] : [{ turn }];
  const create = { agent: owner.agent, tenant: owner.tenant, caller: owner.caller, contextId };
  const sole = turn.conversational && isPrivateContext(owner, contextId);
  return starting({ taskId: id, create, sole, receipt, webhook }, entries, start);
}

/** Whether a message for this task goes to a handler that is at work on another branch, and so needs no room to run. */
export function hasRunningHandler({ head, record }: Loaded): boolean {
  return head.leased && record.awaits !== undefined;
}

function entryOf(turn: Turn, { awaits: key }: TaskRecord, now: Time): Entry {
  const { message, caller, trace } = turn;
  return key ? { outcome: { key, at: now.instant, answer: { message, caller }, trace } } : { turn };
}

/** A message answers the question of a wait, or else begins a turn. */
export function answer({ head, record }: Loaded, turn: Turn, attachments: Attachments, start: Start): Write {
  const state = runsNow(start) ? "TASK_STATE_WORKING" : "TASK_STATE_SUBMITTED";
  const entries = [entryOf(turn, record, start.now), status(state, start.now)];
  return starting({ ...unchanged(head), ...attachments }, entries, start);
}

/** A message answers a task that `hasRunningHandler`. It stays in the same hands, which find the answer in the log. */
export function answerRunning({ head, record }: Loaded, turn: Turn, attachments: Attachments, now: Time): Write {
  const entries = [entryOf(turn, record, now), status("TASK_STATE_WORKING", now)];
  return appending({ ...unchanged(head), ...attachments }, entries.map(encode), now);
}

/**
 * A message joins a task's inbox. It does not guard the log's length, so a busy handler cannot hold it up. A run cannot
 * complete the task without seeing it, and if the run is first, the fence refuses it.
 */
export function addToInbox({ id, fence }: Head, inbox: Turn, attachments: Attachments, now: Time): Write {
  return appending({ taskId: id, ifFence: fence, ...attachments }, [encode({ inbox })], now);
}

// Signals and callbacks

/** For how long a signal's id is known, even if its task has continued as new. */
const SIGNAL_RECEIPT = 7 * 24 * 60 * 60 * 1000;

export function signalReceiptKey(taskId: string, id: string): string {
  return digest(JSON.stringify(["signal", taskId, id]));
}

/**
 * A signal joins the log. It does not guard the log's length, so a busy handler cannot hold it up, and a receipt keeps
 * out a second one with its id. A process that runs the task cannot suspend it without seeing the signal.
 */
export function signal(head: Head, signal: Signal, isAwaited: boolean, now: Time): Write {
  const { id: taskId, fence: ifFence } = head;
  const key = signal.id === undefined ? undefined : signalReceiptKey(taskId, signal.id);
  const receipt = key === undefined ? undefined : { key, value: taskId, ttl: SIGNAL_RECEIPT, scope: ownerOf(head) };
  const assign = isAwaited && !head.leased ? queued : undefined;
  return appending({ taskId, ifFence, receipt, assign }, [encode({ signal })], now);
}

function ownerOf({ agent, tenant, caller }: Owner): Owner {
  return { agent, tenant, caller };
}

function endOfWait({ awaits }: TaskRecord, outcome: Omit<Outcome, "at">, now: Time): Entry[] {
  const entry = { outcome: { ...outcome, at: now.instant } };
  return awaits === outcome.key ? [entry, status("TASK_STATE_WORKING", now)] : [entry];
}

/** Something outside the handler ends one of its waits, and the question that shows it. */
export function endWait({ head, record }: Loaded, outcome: Omit<Outcome, "at">, now: Time): Write {
  const assign = head.leased || record.betweenTurns ? undefined : queued;
  return appending({ ...unchanged(head), assign }, endOfWait(record, outcome, now).map(encode), now);
}

/** A credential ends a wait. It stays in this process, so this process takes the task. */
export function endWaitAndRun({ head, record }: Loaded, outcome: Omit<Outcome, "at">, start: Start): Write {
  return starting(unchanged(head), endOfWait(record, outcome, start.now), start);
}

// Running

/** A process takes a task that is due or, with `isEarly`, one that is blocked. */
export function resume({ head, record }: Loaded, start: Start, isEarly: boolean): Write {
  const entries = record.state === "TASK_STATE_SUBMITTED" ? [status("TASK_STATE_WORKING", start.now)] : [];
  return starting({ ...unchanged(head), ifDue: !isEarly }, entries, start);
}

/** A task that `resume` could take, and that cannot run yet, goes to the back of this queue. */
export function enqueue({ id, fence }: Head, queue: Queue, isEarly: boolean): Write {
  return write({ taskId: id, ifFence: fence, ifDue: !isEarly, assign: queuedIn(queue) });
}

/** Why a run gives up its lease. */
export type Release =
  /** The handler has ended the task or its turn. */
  | { readonly reason: "ended" }
  /** Only waits are left, of which the earliest is over at `until`. With `watched`, this process watches for one. */
  | { readonly reason: "suspended"; readonly until: number; readonly watched: boolean; readonly queue?: Queue }
  /** This code does not match the journal, for the reason in `text`. It tries again at `until`. */
  | { readonly reason: "held"; readonly text: string; readonly until: number; readonly queue: Queue }
  /** Another process is to go on at once, or something has come in that the handler has not seen. */
  | { readonly reason: "requeued" }
  | { readonly reason: "continued"; readonly state: Json | undefined };

/** How a run holds its task. */
export interface Lease {
  readonly fence: number;
  /** How much of the log its writer has seen. */
  readonly position: number;
  /** False if it has given up the lease, and wants it back. */
  readonly leased: boolean;
  readonly length: number;
  /** The instant of the task's deadline, which may be infinite. */
  readonly deadline: number;
}

/** How long a task that a process watches for stays asleep without word from it. Then another process takes over. */
export const WATCH_LEASE = 20_000;

/** A run commits what its handler has done, and renews its lease or gives it up. */
export function run(
  record: TaskRecord,
  lease: Lease,
  entries: readonly Encoded[],
  release: Release | undefined,
  now: Time,
): Write {
  const change: Terms = { taskId: record.id, ifFence: lease.fence, ifPosition: lease.position };
  const nextTurn = release?.reason === "ended" ? withTurnFromInbox(record, entries) : undefined;
  if (nextTurn) return appending({ ...change, assign: queued }, nextTurn, now, record.rowKeys);
  if (release) change.assign = handsAfter(record, lease, entries, release, now);
  else if (lease.leased) change.renew = lease.length;
  else change.assign = leased(lease.length);
  if (release?.reason === "held" && record.heldSince === undefined)
    return appending(change, [...entries, encode(heldStatus(record, release.text, now))], now, record.rowKeys);
  if (release?.reason !== "continued") return appending(change, entries, now, record.rowKeys);

  const signals = [...(record.signals ?? [])];
  const unread = record.inbox && [...record.inbox.keys()];
  const continuation = { at: now.instant, state: release.state, journal: record.journalNumber + 1, signals, unread };
  const remotes = remotesAfter(record, entries);
  const ending = [...(remotes ? [{ remotes }] : []), { continuation }, status("TASK_STATE_WORKING", now)].map(encode);
  change.restart = { size: record.lastingSize };
  return appending(change, [...entries, ...ending], now, record.rowKeys);
}

/** If these entries would complete a task with a message unread, those that begin a turn with it instead. */
function withTurnFromInbox({ inbox }: TaskRecord, entries: readonly Encoded[]): Encoded[] | undefined {
  const [inboxTurn] = inbox?.keys() ?? [];
  const last = entries.at(-1)?.entry;
  if (inboxTurn === undefined || !(last && "status" in last) || last.status.state !== "TASK_STATE_COMPLETED")
    return undefined;
  const status = { ...last.status, state: "TASK_STATE_WORKING" } as const;
  const ending = { status, completesTurn: true, eventMetadata: last.eventMetadata } as const;
  return [...entries.slice(0, -1), encode(ending), encode({ inboxTurn })];
}

function handsAfter(record: TaskRecord, lease: Lease, entries: readonly Encoded[], release: Release, now: Time): Hands {
  if (release.reason === "held") return blocked(release.queue, Math.min(release.until, lease.deadline), now);
  if (release.reason === "suspended") {
    const until = Math.min(release.until, lease.deadline, release.watched ? now.instant + WATCH_LEASE : Infinity);
    return release.queue ? blocked(release.queue, until, now) : dueAt(until, now);
  }
  if (release.reason !== "ended") return queued;
  const last = entries.at(-1)?.entry;
  if (!isTerminal(last && "status" in last ? last.status.state : record.state)) return dueAt(lease.deadline, now);
  // A task that ends with delegations open is due once more, to have them canceled.
  return remotesAfter(record, entries)?.length ? queued : idle;
}

/** The delegations that are open once these entries are in the log, or `undefined` if the task never had any. */
function remotesAfter({ remotes }: TaskRecord, entries: readonly Encoded[]): Remote[] | undefined {
  if (!remotes && !entries.some(({ entry }) => "remote" in entry)) return undefined;
  const open = new Map(remotes);
  for (const { entry } of entries) {
    if ("remote" in entry) open.set(entry.remote.key, entry.remote);
    else if ("returned" in entry) open.delete(entry.returned);
  }
  return [...open.values()];
}

/** Moves the time at which a task is due, unless it has changed hands. */
export function reschedule(taskId: string, fence: number, instant: number, now: Time): Write {
  return write({ taskId, ifFence: fence, renew: Math.max(instant - now.instant, 0) });
}

/** Ends a lease at once, so that the task is recovered as after a crash without waiting for that. */
export function expireLease(taskId: string, fence?: number): Write {
  return write({ taskId, ifFence: fence, renew: 0 });
}

/** Puts off a task that is due. Of several processes that try, one succeeds. */
export function postpone({ id, fence }: Head, ms: number): Write {
  return write({ taskId: id, ifFence: fence, ifDue: true, assign: dueIn(ms) });
}

/** Each crash after the first leaves a task among this many times fewer suspects. */
const NARROWING = 4;
/** One crash that a task was alone in may still have been the doing of a new task. */
const CRASHES_ALONE = 2;

/**
 * The lease of a task has run out. A durable task is queued again, and any other fails. One that crashes again and again
 * runs among ever fewer like it, and is given up only once it has crashed alone.
 * @param together How many tasks lost their process with it, itself included.
 */
export function recover({ head, record }: Loaded, together: number, crashLimit: number, now: Time): Write {
  const { crashes, among = Infinity } = record.suspicion;
  const suspects = Math.min(among, together);
  const crash: CrashEntry = {
    crash: now.instant,
    among: crashes > 0 ? Math.ceil(suspects / NARROWING) : undefined,
    alone: suspects === 1 || undefined,
  };
  const entries: Entry[] = [...record.withoutDraft, crash];
  let assign = crash.among === undefined ? queued : queuedIn({ kind: "suspect", among: crash.among });
  const failure = failureOf(record, crash, crashLimit);
  if (failure) {
    const message = agentMessage(uuidFrom(`${head.id} lost`), head.contextId, head.id, [{ text: failure }]);
    entries.push({ status: { state: "TASK_STATE_FAILED", message, timestamp: now.timestamp } });
    assign = record.remotes?.size ? queued : idle;
  }
  return appending({ ...unchanged(head), ifDue: true, assign }, entries.map(encode), now, record.rowKeys);
}

function failureOf(record: TaskRecord, crash: CrashEntry, crashLimit: number): string | undefined {
  // Between two turns, or after the end, no handler was running.
  if (record.betweenTurns || isTerminal(record.state)) return undefined;
  if (!record.turn.durable) {
    return "The agent's process stopped while it was working on this task. Part of the work may have been done, so it was not run again.";
  }
  const { crashes, alone } = record.suspicion;
  const timesAlone = crash.alone ? alone + 1 : 0;
  if (crashes < crashLimit || timesAlone < Math.min(CRASHES_ALONE, crashLimit)) return undefined;
  return `The agent's process stopped ${crashes + 1} times in a row at the same point of this task, so it was given up.`;
}

/** A task's log cannot be read. It fails, unless it has ended, and is never due again. */
export function giveUp(head: Head, now: Time): Write {
  if (isTerminal(head.state)) return write({ taskId: head.id, ifDue: true, assign: idle });
  const entry = { status: damagedStatus(head, "TASK_STATE_FAILED", now.instant) };
  return appending({ taskId: head.id, ifFence: head.fence, assign: idle }, [encode(entry)], now);
}

// Canceling, and cleaning up afterwards

/** The first pause before the tasks that an ended task had delegated are canceled once more. */
export const CLEAN_UP_PAUSE = 1000;

/**
 * It needs nothing of the handler, or of the process that runs it: the new fence stops both.
 * @param record Given if a step may be streaming, whose chunks are then taken back.
 */
export function cancel(head: Head, { remotes }: TaskView, record: TaskRecord | undefined, now: Time): Write {
  // It is due once more if it has delegated, or may be doing so now, so that those tasks are canceled too.
  const assign = head.leased || remotes?.size ? queued : idle;
  const entries = [...(record?.withoutDraft ?? []), status("TASK_STATE_CANCELED", now)];
  return appending({ taskId: head.id, ifFence: head.fence, assign }, entries.map(encode), now, record?.rowKeys);
}

/** Cancels a task that is about to be deleted. If that does not happen, it is cleaned up as any other. */
export function cancelToForget(taskId: string, now: Time): Write {
  const entry = status("TASK_STATE_CANCELED", now);
  return appending({ taskId, ifOpen: true, assign: dueIn(CLEAN_UP_PAUSE) }, [encode(entry)], now);
}

/** Makes a task that has ended, and holds nothing but the delegations of a deleted one, which are still to be canceled. */
export function createCleanUp(record: TaskRecord, remotes: Iterable<Remote>, now: Time): Write {
  const { id: taskId, owner, contextId, firstTurn: turn } = record;
  const entries = [{ turn }, ...Array.from(remotes, (remote) => ({ remote })), status("TASK_STATE_CANCELED", now)];
  const change = { taskId, create: { ...owner, contextId }, assign: dueIn(CLEAN_UP_PAUSE) };
  return appending(change, entries.map(encode), now);
}

/** Nothing more is to be done for a task that has ended. */
export function finishCleanUp(taskId: string): Write {
  return write({ taskId, assign: idle });
}

// A gateway's records of tasks that run elsewhere. Such a task is due when it is to be looked at again.

function handsOfRelayed(entries: readonly Entry[], nextLook: number | undefined): Hands | undefined {
  const last = entries.findLast((entry) => "status" in entry);
  if (last && isTerminal(last.status.state)) return idle;
  return nextLook === undefined ? undefined : dueIn(nextLook);
}

export function createRelayed(
  task: { readonly id: string; readonly contextId: string; readonly owner: Owner },
  entries: readonly Entry[],
  { nextLook, ...attachments }: Attachments & { readonly nextLook: number },
  now: Time,
): Write {
  const create = { ...ownerOf(task.owner), contextId: task.contextId };
  const assign = handsOfRelayed(entries, nextLook);
  return appending({ taskId: task.id, create, assign, ...attachments }, entries.map(encode), now);
}

/** Records what has been seen of the task, unless someone else has written since `record` was read. */
export function updateRelayed(
  record: TaskRecord,
  entries: readonly Entry[],
  { nextLook, receipt }: Pick<Attachments, "receipt"> & { readonly nextLook?: number },
  now: Time,
): Write {
  const assign = isTerminal(record.state) ? undefined : handsOfRelayed(entries, nextLook);
  const change = { taskId: record.id, ifPosition: record.position, assign, receipt };
  return appending(change, entries.map(encode), now, record.rowKeys);
}

export function lookAgainIn(taskId: string, ms: number): Write {
  return write({ taskId, ifOpen: true, assign: dueIn(ms) });
}

// Writes that leave a task as it is

export function addWebhook(taskId: string, webhook: Change["webhook"]): Write {
  return write({ taskId, webhook });
}

/** It is refused if a receipt with that key is there already. */
export function fileReceipt(receipt: Change["receipt"]): Write {
  return write({ receipt });
}

/** Stands in for a write that is no longer wanted when its batch leaves. */
export const NOTHING: Write = write({});
