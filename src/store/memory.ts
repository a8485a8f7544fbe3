import { isTerminal } from "../protocol/states.ts";
import { toHead, toWebhook } from "./memory/records.ts";
import { Tables } from "./memory/tables.ts";
import type { Store } from "./ports/index.ts";

/** The clock and the bounds of a memory store. */
export interface MemoryStoreOptions {
  /** The store's clock, in milliseconds. */
  readonly now?: () => number;
  /** How many finished tasks to keep. The receipt of a reply without a task counts as one. Default: 100,000. */
  readonly maxTasks?: number;
  /** How large their logs may be in all, at a byte for each character. Default: 256 MiB. */
  readonly maxBytes?: number;
}

/**
 * A store that lasts as long as the process. Past its bounds it drops the tasks that finished first, with their
 * receipts, and never one that is unfinished or has a webhook pending. Closing it keeps its data.
 */
export function memoryStore(options: MemoryStoreOptions = {}): Store {
  const { now = () => Date.now(), maxTasks = 100_000, maxBytes = 256 * 2 ** 20 } = options;
  const tables = new Tables();
  const { tasks, receipts, agents } = tables;
  const settings = new Map<string, string>();

  return {
    location: "memory:",
    epoch: crypto.randomUUID(),

    async commit(changes) {
      const time = now();
      const applied = changes.map((change) => tables.apply(change, time));
      tables.trim(maxTasks, maxBytes);
      return applied;
    },

    async heads(ids) {
      const found = [...new Set(ids)].map((id) => tasks.get(id));
      return found.filter((task) => task !== undefined).map(toHead);
    },
    async read(id, { after, rows, size }) {
      const task = tasks.get(id);
      return task && { head: toHead(task), ...task.log.page({ after: after ?? task.start, rows, size }) };
    },
    async select(heads, selection) {
      return heads.map(
        ({ id, position, statusRow }) => tasks.get(id)?.log.select(position, statusRow, selection) ?? [],
      );
    },

    list: async (query) => tables.tasksFor(query)?.list(query).map(toHead) ?? [],
    count: async (filter) => tables.tasksFor(filter)?.count(filter) ?? 0,
    async unfinished() {
      const totals = new Map<string, number>();
      for (const [agent, { unfinished }] of agents) {
        const total = [...unfinished.values()].reduce((sum, count) => sum + count, 0);
        if (total > 0) totals.set(agent, total);
      }
      return totals;
    },
    async census(agent) {
      const { unfinished = [], webhooks } = agents.get(agent) ?? {};
      return { states: new Map([...unfinished].filter(([, count]) => count > 0)), webhooks: webhooks?.size ?? 0 };
    },

    async due({ agent, leased, queue = "", horizon, limit }) {
      const time = now();
      const due = agents.get(agent)?.schedule.until(time + horizon, limit, leased, queue) ?? [];
      return due.map(([{ id, size }, dueAt]) => ({ id, dueIn: dueAt - time, size }));
    },
    async queues({ agent, horizon, limit }) {
      const time = now();
      const schedule = agents.get(agent)?.schedule;
      if (!schedule) return [];
      return schedule.names.flatMap((name) => {
        const { length } = schedule.until(time + horizon, limit, false, name);
        return schedule.until(Infinity, 1, false, name).map(([, dueAt]) => ({ name, dueIn: dueAt - time, length }));
      });
    },

    webhooks: async (taskId) => [...(tasks.get(taskId)?.webhooks?.values() ?? [])].map(toWebhook),
    deleteWebhook: async (taskId, id) => tables.deleteWebhook(taskId, id),
    async dueWebhooks({ agent, horizon, limit, except }) {
      const time = now();
      const due = agents.get(agent)?.webhooks.until(time + horizon, limit, except) ?? [];
      return due.map(([webhook, dueAt]) => ({ ...toWebhook(webhook), dueIn: dueAt - time }));
    },
    async updateWebhooks(updates) {
      const time = now();
      return updates.map((update) => tables.updateWebhook(update, time));
    },

    async outstanding(scope) {
      const owned = [...tables.tasksOfCaller(scope)];
      return owned.filter(({ state, dueAt }) => !isTerminal(state) || dueAt !== undefined).map(({ id }) => id);
    },
    remove: async (selection, limit) => tables.remove(selection, limit),
    async sweepReceipts(limit) {
      const time = now();
      return tables.dropReceipts(({ expiresAt }) => expiresAt <= time, limit);
    },

    async receipt(key) {
      const receipt = receipts.get(key);
      return receipt && receipt.expiresAt > now() ? receipt.value : undefined;
    },
    setting: async (key) => settings.get(key),
    async swapSetting(key, expected, value) {
      if (settings.get(key) !== expected) return false;
      if (value === undefined) settings.delete(key);
      else settings.set(key, value);
      return true;
    },

    soleTask: async (context) => tables.contexts.soleTask(context),
    contextValue: async (context, key) => tables.contexts.value(context, key),
    setContextValue: async ({ id, fence }, key, value) => tables.setContextValue(id, fence, key, value),

    async close() {},
  };
}
