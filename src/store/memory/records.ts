import type { Head, Owner, Webhook } from "../ports/index.ts";
import type { Log } from "./log.ts";

type Mutable<T> = { -readonly [K in keyof T]: T[K] };

/** What the store may drop once nothing more is owed to it. */
interface Droppable {
  /** The characters that dropping it would free. */
  bytes: number;
  /** Its key among the things that may be dropped, while it is one of them. */
  dropOrder: number | undefined;
}

export interface StoredTask extends Mutable<Head>, Droppable {
  dueAt: number | undefined;
  queue: string;
  readonly log: Log;
  /** Set by its first webhook, and for good. */
  webhooks: Map<string, WebhookRecord> | undefined;
  /** Those that were filed with it, and are dropped with it. */
  receipts: ReceiptRecord[] | undefined;
}

export interface ReceiptRecord extends Droppable {
  readonly key: string;
  readonly value: string;
  readonly expiresAt: number;
  readonly scope: Owner;
}

export interface WebhookRecord extends Mutable<Webhook> {
  dueAt: number | undefined;
}

export function toHead(task: StoredTask): Head {
  const { id, agent, tenant, caller, contextId, state, statusAt, statusRow, position, start, size, fence, leased } =
    task;
  return { id, agent, tenant, caller, contextId, state, statusAt, statusRow, position, start, size, fence, leased };
}

export function toWebhook({ dueAt: _, ...webhook }: WebhookRecord): Webhook {
  return webhook;
}

export function compareText(a: string, b: string): number {
  return a === b ? 0 : a < b ? -1 : 1;
}
