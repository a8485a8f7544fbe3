import type { Change } from "../ports/index.ts";
import { keyOf, spellingOf, stateNumber, topicNumber } from "./columns.ts";

/** A change as one row of column values. It has only the fields that apply, since each costs time on its way. */
export interface FlatChange {
  task_id?: string;
  /** Given when the change makes the task. */
  agent?: string;
  tenant?: string;
  caller?: string;
  context?: string;
  spelling?: string;
  sole?: 1;

  if_fence?: number;
  if_position?: number;
  if_due?: true;
  if_open?: true;

  rows?: FlatRow[];
  /** How many entries the rows have, and their sizes added up. */
  entries?: number;
  added?: number;
  /** The size that the task starts again with. */
  restart?: number;
  state?: number;
  status_at?: number;
  /** The `entries` of the row that has the status. */
  status_entries?: number;
  /** Given when the task changes hands. Without it, `due_in` renews a lease. */
  leased?: number;
  due_in?: number;
  queue?: string;

  receipt?: string;
  receipt_value?: string;
  receipt_ttl?: number;
  receipt_agent?: string;
  receipt_caller?: string;

  webhook?: string;
  webhook_spelling?: string;
  origin?: string;
  config?: string;
}

/** `entries` counts those of the change up to the end of this row. The log's length before, plus that, is its position. */
type FlatRow = [entries: number, topic: number | null, key: number, replaces: boolean, data: string];

export function flatten(change: Change): FlatChange {
  const { create, append, status, assign, receipt, webhook } = change;
  const flat: FlatChange = { task_id: change.taskId };
  if (create) {
    flat.agent = create.agent;
    flat.tenant = keyOf(create.tenant);
    flat.caller = keyOf(create.caller);
    flat.context = keyOf(create.contextId);
    flat.spelling = spellingOf(create.tenant, create.caller, create.contextId);
    if (change.sole) flat.sole = 1;
  }
  if (change.ifFence !== undefined) flat.if_fence = change.ifFence;
  if (change.ifPosition !== undefined) flat.if_position = change.ifPosition;
  if (change.ifDue) flat.if_due = true;
  if (change.ifOpen) flat.if_open = true;
  if (append) {
    let entries = 0;
    let added = 0;
    flat.rows = append.map(({ count, topic, key, replaces = false, data }) => {
      entries += count;
      added += data.length;
      return [entries, topicNumber(topic), key, replaces, data];
    });
    flat.entries = entries;
    flat.added = added;
  }
  if (change.restart) flat.restart = change.restart.size;
  if (status) {
    flat.state = stateNumber(status.state);
    flat.status_at = status.at;
    if (status.row !== undefined) flat.status_entries = flat.rows?.[status.row]?.[0];
  }
  if (assign) flat.leased = Number(assign.leased);
  if (assign?.queue) flat.queue = assign.queue;
  const dueIn = assign ? assign.dueIn : change.renew;
  if (typeof dueIn === "number") flat.due_in = dueIn;
  if (receipt) {
    flat.receipt = keyOf(receipt.key);
    flat.receipt_value = receipt.value;
    flat.receipt_ttl = receipt.ttl;
    flat.receipt_agent = receipt.scope.agent;
    flat.receipt_caller = keyOf(receipt.scope.caller);
  }
  if (webhook) {
    flat.webhook = keyOf(webhook.id);
    flat.webhook_spelling = spellingOf(webhook.id);
    flat.origin = webhook.receiver;
    flat.config = webhook.config;
  }
  return flat;
}
