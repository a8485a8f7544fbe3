import type { WebhookRecord } from "./records.ts";
import { Sorted } from "./sorted.ts";

/** What has no `dueAt` is in no schedule. */
type Due = { readonly id: string; dueAt: number | undefined };

/** Things in the order in which they fall due. */
export class Schedule<T extends Due> {
  readonly #items = new Sorted<T>(precedes);

  set(item: T, dueAt: number | undefined): void {
    if (item.dueAt !== undefined) this.#items.delete(item);
    item.dueAt = dueAt;
    if (dueAt !== undefined) this.#items.add(item);
  }

  until(time: number, limit: number): T[] {
    return earliest(this.#items, time, limit);
  }
}

/** A schedule of webhooks that can pass over an origin, however many it has. */
export class WebhookSchedule {
  readonly #all = new Sorted(webhookPrecedes);
  readonly #byOrigin = new Map<string, Sorted<WebhookRecord>>();

  get size(): number {
    return this.#all.size;
  }

  set(webhook: WebhookRecord, dueAt: number | undefined, origin: string = webhook.origin): void {
    if (webhook.dueAt !== undefined) {
      this.#all.delete(webhook);
      const others = this.#byOrigin.get(webhook.origin);
      if (others?.size === 1) this.#byOrigin.delete(webhook.origin);
      else others?.delete(webhook);
    }
    webhook.dueAt = dueAt;
    webhook.origin = origin;
    if (dueAt === undefined) return;
    const others = this.#byOrigin.get(origin) ?? new Sorted(webhookPrecedes);
    this.#byOrigin.set(origin, others);
    others.add(webhook);
    this.#all.add(webhook);
  }

  until(time: number, limit: number, except: readonly string[]): WebhookRecord[] {
    if (except.length === 0) return earliest(this.#all, time, limit);
    return [...this.#byOrigin]
      .flatMap(([origin, webhooks]) => (except.includes(origin) ? [] : earliest(webhooks, time, limit)))
      .sort((a, b) => (webhookPrecedes(a, b) ? -1 : 1))
      .slice(0, limit);
  }
}

function webhookPrecedes(a: WebhookRecord, b: WebhookRecord): boolean {
  return a.dueAt === b.dueAt && a.taskId !== b.taskId ? a.taskId < b.taskId : precedes(a, b);
}

function precedes(a: Due, b: Due): boolean {
  return a.dueAt === b.dueAt ? a.id < b.id : (a.dueAt ?? 0) < (b.dueAt ?? 0);
}

/** The first `limit` of those that are due by `time`. */
function earliest<T extends Due>(items: Sorted<T>, time: number, limit: number): T[] {
  const found: T[] = [];
  for (const item of items.ascending()) {
    if (found.length >= limit || (item.dueAt ?? 0) > time) break;
    found.push(item);
  }
  return found;
}
