import type { Change, DueWebhook, NewRow, Owner, Range, Store, WebhookUpdate } from "../ports/index.ts";

export const WORKING = "TASK_STATE_WORKING";
export const COMPLETED = "TASK_STATE_COMPLETED";
export const FAILED = "TASK_STATE_FAILED";
export const ASKING = "TASK_STATE_INPUT_REQUIRED";
/** Durations are whole hours, so that the time a case takes makes no difference. */
export const HOUR = 3_600_000;

export const ada: Owner = { agent: "shop", tenant: "", caller: "ada" };
export const never = { leased: false, dueIn: null };
/** A range that holds any log of these cases. */
export const WHOLE: Range = { after: 0, rows: 10_000, size: 2 ** 30 };

/** Task ids, which sort as their numbers do. */
export const id = (n: number) => `01900000-0000-7000-8000-${String(n).padStart(12, "0")}`;
export const numbers = (tasks: readonly { id: string }[]) => tasks.map((task) => Number(task.id.slice(-12)));
export const range = (length: number) => Array.from({ length }, (_, n) => n);

/** An `append` of one row without a topic. */
export const row = (data = "data", count = 1): NewRow[] => [{ count, key: 0, data }];
export const receipt = (key: string, ttl = HOUR, scope = ada) => ({ key, value: `value of ${key}`, ttl, scope });
export const webhook = (name = "hook", receiver = "https://a.example") => ({ id: name, receiver, config: "{}" });

/** Makes task `n`: Ada's, working, leased for an hour, with one entry. */
export function created(n: number, change: Change = {}, owner: Partial<Change["create"]> = {}): Change {
  return {
    taskId: id(n),
    create: { ...ada, contextId: "context", ...owner },
    status: { state: WORKING, at: n },
    assign: { leased: true, dueIn: HOUR },
    append: row(),
    ...change,
  };
}

/** Makes task `n`, already completed. */
export function finished(n: number, change: Change = {}, owner: Partial<Change["create"]> = {}): Change {
  return created(n, { status: { state: COMPLETED, at: n }, assign: never, ...change }, owner);
}

/** Says that task `n`'s webhook has delivered the first entry. */
export function progress(n: number, update: Partial<WebhookUpdate> = {}): WebhookUpdate {
  return { taskId: id(n), id: "hook", ifFence: 1, position: 1, failures: 0, failingSince: 0, dueIn: "idle", ...update };
}

/** Which of the first `count` tasks exist. */
export async function existing(store: Store, count: number): Promise<number[]> {
  return numbers(await store.heads(range(count).map(id))).sort((a, b) => a - b);
}

export function dueHooks(store: Store, horizon = 0): Promise<DueWebhook[]> {
  return store.dueWebhooks({ agent: "shop", horizon, limit: 1000, except: [] });
}
