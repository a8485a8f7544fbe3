import type { TaskState } from "../protocol/schema.ts";

/**
 * What the engine needs of storage. A store knows nothing of A2A's rules: it applies guarded changes and answers
 * queries. Its obligations are stated here and checked by one contract suite.
 *
 * - Every string comes back as it went in. A `contextId` or a webhook's `id` may hold any UTF-16, NUL included; every
 *   other string is well-formed and has no NUL.
 * - Durations are milliseconds on the store's own clock. Instants (`statusAt`) are the engine's, and only compared.
 * - A method that rejects may or may not have taken effect. It can be called again.
 */
export interface Store {
  /** Where the data lives, for people to read. It holds no password. */
  readonly location: string;
  /** Set by a store that loses everything with its process: a value that no other store has. */
  readonly epoch?: string;

  /**
   * Applies each change whose guards hold, wholly, and skips each other one wholly. Resolves once they would survive a
   * power cut, and no read sees them before. No two changes of a batch share a task or a receipt key.
   */
  commit(changes: readonly Change[]): Promise<(Applied | undefined)[]>;

  /** The heads of those tasks that exist, in any order. */
  heads(ids: readonly string[]): Promise<Head[]>;
  /** A task's head, and rows of its log that reach no further than that head: all of them, unless `range` says less. */
  read(id: string, range?: Range): Promise<Log | undefined>;
  /** The whole logs of those tasks that have any rows, by id, each in order. */
  logs(ids: readonly string[], detail?: Detail): Promise<Map<string, readonly Row[]>>;
  /** One owner's tasks, by `statusAt` and then by id, both descending. */
  list(query: ListQuery): Promise<Head[]>;
  /** How many tasks match. */
  count(filter: ListFilter): Promise<number>;
  /** The receipt under this key, unless it has expired. */
  receipt(key: string): Promise<string | undefined>;

  /** An agent's tasks, either leased or not, that fall due within `horizon`. Earliest first. */
  due(query: { agent: string; leased: boolean; horizon: number; limit: number }): Promise<DueTask[]>;
  /** How many of an agent's unleased tasks are due now, counted up to `limit`. */
  backlog(agent: string, limit: number): Promise<number>;
  /** How many tasks that are not terminal each agent has. Agents with none are left out. */
  unfinished(): Promise<Map<string, number>>;
  /** An agent's unfinished tasks in each state that has any, and its webhooks that are due now or later. */
  census(agent: string): Promise<{ states: Map<TaskState, number>; webhooks: number }>;

  /** A task's webhooks, in any order. */
  webhooks(taskId: string): Promise<Webhook[]>;
  /** Removes a webhook, if it exists. */
  deleteWebhook(taskId: string, id: string): Promise<void>;
  /** An agent's webhooks that fall due within `horizon` and whose origin is not excepted. Earliest first. */
  dueWebhooks(query: {
    agent: string;
    horizon: number;
    limit: number;
    except: readonly string[];
  }): Promise<DueWebhook[]>;
  /** Applies each update whose guards hold, and says which did. No two of a batch name the same webhook. */
  updateWebhooks(updates: readonly WebhookUpdate[]): Promise<boolean[]>;

  /** The ids of a caller's tasks, under any tenant, that are not terminal or are due now or later. In any order. */
  outstanding(scope: { agent: string; caller: string }): Promise<string[]>;
  /** Deletes up to `limit` tasks with their logs and webhooks, and says how many. */
  remove(selection: Removal, limit: number): Promise<number>;
  /** Deletes up to `limit` expired receipts, and says how many. */
  sweepReceipts(limit: number): Promise<number>;

  /** A value that all replicas share. */
  setting(key: string): Promise<string | undefined>;
  /** Sets it if it still is `expected`, and says whether it was. */
  swapSetting(key: string, expected: string | undefined, value: string): Promise<boolean>;

  /**
   * Tells `listener` the ids of existing tasks that other processes have changed. Hints may be late, repeated or lost.
   * Returns the function that stops it.
   */
  watch?(listener: (ids: readonly string[]) => void): () => void;

  /** Waits for writes under way, then frees everything. */
  close(): Promise<void>;
}

/** Whose a task is. `caller` is empty without authentication, and `tenant` without tenants. */
export interface Owner {
  readonly agent: string;
  readonly tenant: string;
  readonly caller: string;
}

/** What is known of a task without reading its log. */
export interface Head extends Owner {
  /** A UUIDv7. */
  readonly id: string;
  readonly contextId: string;
  readonly state: TaskState;
  readonly statusAt: number;
  /** How many entries the log has. */
  readonly position: number;
  /** Starts at 1, and rises whenever the task changes hands. */
  readonly fence: number;
  /** Whether some process was given the task. It stays true after that lease has run out. */
  readonly leased: boolean;
}

/** The entries of one commit. The store does not look inside. */
export interface Row {
  /** The position of the last of them. */
  readonly position: number;
  readonly outline: string;
  /** Artifacts and step results, kept apart so that a list need not read them. May be empty. */
  readonly bulk: string;
}

export interface Range {
  /** Only rows with a greater position. */
  readonly after?: number;
  /** At most this many rows, the earliest. */
  readonly rows?: number;
}

export interface Detail {
  /** Give each row's `bulk` as empty. */
  readonly outlineOnly?: boolean;
}

export interface Log {
  readonly head: Head;
  /** In order. */
  readonly rows: readonly Row[];
}

/** One atomic write: to a task, a receipt, or both. */
export interface Change {
  /** Left out by a change that only files a receipt. */
  readonly taskId?: string;
  /** Makes the task, which must not exist, at fence 1; `status` and `assign` are then given. Otherwise it must exist. */
  readonly create?: Owner & { readonly contextId: string };

  /** Guard: the task's fence. */
  readonly ifFence?: number;
  /** Guard: the task's position. */
  readonly ifPosition?: number;
  /** Guard: the task is due, which for a leased one means that its lease has run out. */
  readonly ifDue?: boolean;
  /** Guard: the task is not terminal. */
  readonly ifOpen?: boolean;

  /** Adds a row of `count` entries at the end of the log, and makes the task's idle webhooks due. */
  readonly append?: { readonly count: number; readonly outline: string; readonly bulk: string };
  readonly status?: { readonly state: TaskState; readonly at: number };
  /** Passes the task on, raising its fence: leased for `dueIn`, or unleased and due in `dueIn` (`null`: never). */
  readonly assign?: { readonly leased: boolean; readonly dueIn: number | null };
  /** Makes the lease last this long from now. The fence stays. */
  readonly renew?: number;

  /** Files a receipt, and guards that no live one has its key. `scope` lets `remove` find it. */
  readonly receipt?: { readonly key: string; readonly value: string; readonly ttl: number; readonly scope: Owner };
  /**
   * Adds a webhook at fence 1, which starts at the position that the log had before this change, and is due at once if
   * the change appends. One with the same id keeps its position and its fence and takes the new `origin` and `config`;
   * its failures are forgotten.
   */
  readonly webhook?: { readonly id: string; readonly origin: string; readonly config: string };
}

/** A task after a change. All zero and false after one that only filed a receipt. */
export interface Applied {
  readonly position: number;
  readonly fence: number;
  /** Whether the task has, or once had, a webhook. */
  readonly hooked: boolean;
}

export interface ListFilter extends Owner {
  /** Always given when `caller` is empty, so only tasks with a caller need an index by owner. */
  readonly contextId?: string;
  readonly state?: TaskState;
  /** The earliest `statusAt`. */
  readonly since?: number;
}

export interface ListQuery extends ListFilter {
  /** Only tasks that sort after this one, which need not exist any more. */
  readonly after?: { readonly statusAt: number; readonly id: string };
  readonly limit: number;
}

export interface DueTask {
  readonly id: string;
  /** Zero or less once due. */
  readonly dueIn: number;
}

/** A webhook is a cursor into its task's log. The entries past it are its outbox. */
export interface Webhook {
  readonly taskId: string;
  readonly id: string;
  readonly origin: string;
  readonly config: string;
  /** The last entry that needs no more delivering. */
  readonly position: number;
  readonly fence: number;
  /** Attempts that have failed in a row. */
  readonly failures: number;
  /** When the first of them did, on the engine's clock; 0 without any. */
  readonly failingSince: number;
}

export interface DueWebhook extends Webhook {
  readonly dueIn: number;
}

/** Raises a webhook's fence by one and sets its progress. */
export interface WebhookUpdate extends Pick<Webhook, "taskId" | "id" | "position" | "failures" | "failingSince"> {
  readonly ifFence: number;
  /** `"idle"` is never if `position` has reached the end of the log, and now if the log has grown past it. */
  readonly dueIn: number | "idle";
}

export type Removal =
  /** Terminal tasks with an earlier `statusAt`, that are not due and have no webhook that is due now or later. */
  | { readonly agent: string; readonly finishedBefore: number }
  /** All tasks of this caller, which is not empty, under any tenant and in any state. With the last, its receipts. */
  | { readonly agent: string; readonly caller: string };
