import type { Json } from "../../protocol/shape.ts";
import { isTerminal } from "../../protocol/states.ts";
import type { Head } from "../../store/ports/index.ts";
import type { Time } from "../../system/ids.ts";
import type { Remote } from "../entries.ts";
import { heldStatus } from "../held.ts";
import type { Queue } from "../queues.ts";
import type { Loaded } from "../read.ts";
import type { TaskRecord } from "../record.ts";
import { type Encoded, encode } from "../rows.ts";
import {
  appending,
  blocked,
  dueAt,
  dueIn,
  type Hands,
  idle,
  leased,
  type OpenChange,
  queued,
  queuedIn,
  type Start,
  starting,
  status,
  unchanged,
  type Write,
  write,
} from "./write.ts";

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
  const change: OpenChange = { taskId: record.id, ifFence: lease.fence, ifPosition: lease.position };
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
