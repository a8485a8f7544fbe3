/** What the transitions are made of. */
import type { TaskState } from "../../protocol/schema.ts";
import type { Change, Head, Owner } from "../../store/ports/index.ts";
import type { Time } from "../../system/ids.ts";
import type { Entry, StatusEntry } from "../entries.ts";
import { CENTURY, nameOfQueue, type Queue } from "../queues.ts";
import { type Encoded, encode, type RowKeys, toRows } from "../rows.ts";

/** A change, and the entries that its rows hold. */
export interface Write {
  readonly change: Change;
  readonly entries: readonly Entry[];
}

export type Hands = NonNullable<Change["assign"]>;
export const leased = (lease: number): Hands => ({ leased: true, dueIn: lease });
export const queued: Hands = { leased: false, dueIn: 0 };
export const idle: Hands = { leased: false, dueIn: null };
export const dueIn = (ms: number): Hands => ({ leased: false, dueIn: Math.max(ms, 0) });
export const dueAt = (instant: number, now: Time): Hands =>
  Number.isFinite(instant) ? dueIn(instant - now.instant) : idle;
export const queuedIn = (queue: Queue): Hands => ({ ...queued, queue: nameOfQueue(queue) });

export function blocked(queue: Queue, until: number, now: Time): Hands {
  return { ...dueIn(Math.min(until - now.instant, CENTURY)), queue: nameOfQueue(queue) };
}

export type OpenChange = { -readonly [Name in keyof Change]: Change[Name] };

export function write(change: OpenChange): Write {
  return { change, entries: [] };
}

export function appending(change: OpenChange, encoded: readonly Encoded[], now: Time, keys?: RowKeys): Write {
  if (encoded.length === 0) return write(change);
  const { rows, status } = toRows(encoded, keys, now);
  change.append = rows;
  change.status = status;
  return { change, entries: encoded.map(({ entry }) => entry) };
}

/** The guards of a write that is right only if nothing has happened to the task since its head was read. */
export function unchanged({ id, fence, position }: Head): OpenChange {
  return { taskId: id, ifFence: fence, ifPosition: position };
}

export function status(state: TaskState, { timestamp }: Time): StatusEntry {
  return { status: { state, timestamp } };
}

export function ownerOf({ agent, tenant, caller }: Owner): Owner {
  return { agent, tenant, caller };
}

/** Where a task that is ready goes. */
export interface Start {
  /** To this process, under a lease of this length, or into a queue. */
  readonly to: number | Queue;
  /** Unlike that of any other try, so that a process can tell whether its own write landed. */
  readonly claim: () => string;
  readonly now: Time;
}

export function runsNow({ to }: Start): boolean {
  return typeof to === "number";
}

/** What is committed with a message. */
export type Attachments = Pick<Change, "receipt" | "webhook">;

export function starting(change: OpenChange, entries: Entry[], { to, claim, now }: Start): Write {
  change.assign = typeof to === "number" ? leased(to) : queuedIn(to);
  // A new task's id is this process's alone.
  if (change.assign.leased && !change.create && entries.length > 0) entries.push({ claim: claim() });
  return appending(change, entries.map(encode), now);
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
