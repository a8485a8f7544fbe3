import type { TaskState } from "../../protocol/schema.ts";
import type { Head, Owner } from "./log.ts";

/** Finding and counting tasks. */
export interface ListStore {
  /** One owner's tasks, by `statusAt` and then by id, both descending. */
  list(query: ListQuery): Promise<Head[]>;
  /** How many tasks match. */
  count(filter: ListFilter): Promise<number>;
  /** How many tasks that are not terminal each agent has. Agents with none are left out. */
  unfinished(): Promise<Map<string, number>>;
  /** An agent's unfinished tasks in each state that has any, and its webhooks that are due now or later. */
  census(agent: string): Promise<{ states: Map<TaskState, number>; webhooks: number }>;
}

/** Which of an owner's tasks are meant. */
export interface ListFilter extends Owner {
  /** Always given when `caller` is empty, so only tasks with a caller need an index by owner. */
  readonly contextId?: string;
  readonly state?: TaskState;
  /** The earliest `statusAt`. */
  readonly since?: number;
}

/** One page of a list. */
export interface ListQuery extends ListFilter {
  /** Only tasks that sort after this one, which need not exist any more. */
  readonly after?: { readonly statusAt: number; readonly id: string };
  readonly limit: number;
  /** Turns the order round, also for `after`. It is only given with a `contextId`, and with no `state` or `since`. */
  readonly oldestFirst?: boolean;
}
