import { OrderedMap } from "@js-sdsl/ordered-map";
import { compareText, type StoredTask, type WebhookRecord } from "./records.ts";

/** Things in the order in which they fall due. One without a `dueAt` is in no schedule. */
type Schedule<T> = OrderedMap<T, number>;

/** One agent's tasks by their queue, and by the time at which they fall due. */
export class TaskSchedule {
  readonly #leased = new Map<string, Schedule<StoredTask>>();
  readonly #unleased = new Map<string, Schedule<StoredTask>>();

  set(task: StoredTask, dueAt: number | undefined, leased: boolean = task.leased, queue: string = task.queue): void {
    const old = task.dueAt === undefined ? undefined : this.#queues(task.leased).get(task.queue);
    old?.eraseElementByKey(task);
    if (old?.empty()) this.#queues(task.leased).delete(task.queue);
    task.dueAt = dueAt;
    task.leased = leased;
    task.queue = queue;
    if (dueAt === undefined) return;
    const others = this.#queues(leased).get(queue) ?? new OrderedMap([], compareTasks);
    this.#queues(leased).set(queue, others);
    others.setElement(task, dueAt);
  }

  /** The names of the queues that have an unleased task. */
  get names(): string[] {
    return [...this.#unleased.keys()];
  }

  until(time: number, limit: number, leased: boolean, queue: string): [StoredTask, number][] {
    const tasks = this.#queues(leased).get(queue);
    return tasks ? earliest(tasks, time, limit) : [];
  }

  #queues(leased: boolean): Map<string, Schedule<StoredTask>> {
    return leased ? this.#leased : this.#unleased;
  }
}

/** One agent's webhooks by the time at which they fall due. It can pass over a receiver, however many that has. */
export class WebhookSchedule {
  readonly #all: Schedule<WebhookRecord> = new OrderedMap([], compareWebhooks);
  readonly #byReceiver = new Map<string, Schedule<WebhookRecord>>();

  get size(): number {
    return this.#all.size();
  }

  set(webhook: WebhookRecord, dueAt: number | undefined, receiver: string = webhook.receiver): void {
    if (webhook.dueAt !== undefined) {
      this.#all.eraseElementByKey(webhook);
      const others = this.#byReceiver.get(webhook.receiver);
      others?.eraseElementByKey(webhook);
      if (others?.empty()) this.#byReceiver.delete(webhook.receiver);
    }
    webhook.dueAt = dueAt;
    webhook.receiver = receiver;
    if (dueAt === undefined) return;
    const others = this.#byReceiver.get(receiver) ?? new OrderedMap([], compareWebhooks);
    this.#byReceiver.set(receiver, others);
    others.setElement(webhook, dueAt);
    this.#all.setElement(webhook, dueAt);
  }

  until(time: number, limit: number, except: readonly string[]): [WebhookRecord, number][] {
    if (except.length === 0) return earliest(this.#all, time, limit);
    const excepted = new Set(except);
    return [...this.#byReceiver]
      .flatMap(([receiver, webhooks]) => (excepted.has(receiver) ? [] : earliest(webhooks, time, limit)))
      .sort(([a], [b]) => compareWebhooks(a, b))
      .slice(0, limit);
  }
}

function compareTasks(a: StoredTask, b: StoredTask): number {
  return (a.dueAt ?? 0) - (b.dueAt ?? 0) || compareText(a.id, b.id);
}

function compareWebhooks(a: WebhookRecord, b: WebhookRecord): number {
  return (a.dueAt ?? 0) - (b.dueAt ?? 0) || compareText(a.taskId, b.taskId) || compareText(a.id, b.id);
}

/** The first `limit` of those that are due by `time`, each with its own time. */
function earliest<T>(schedule: Schedule<T>, time: number, limit: number): [T, number][] {
  const found: [T, number][] = [];
  for (const cursor = schedule.begin(); cursor.isAccessible() && found.length < limit; cursor.next()) {
    const { 0: item, 1: dueAt } = cursor.pointer;
    if (dueAt > time) break;
    found.push([item, dueAt]);
  }
  return found;
}
