import type { TaskState } from "../../protocol/schema.ts";

/** Tasks, each a head and a log of rows. Every write to a task is a `commit`. */
export interface LogStore {
  /**
   * Applies each change whose guards hold, wholly, and skips each other one wholly. Resolves once they would survive a
   * power cut, and no read sees them before. No two changes of a batch share a task, a receipt key, or a context
   * in which they make a `sole` task.
   */
  commit(changes: readonly Change[]): Promise<(Applied | undefined)[]>;

  /** The heads of those tasks that exist, in any order. */
  heads(ids: readonly string[]): Promise<Head[]>;

  /** A task's head and a page of its log, both of the same moment. */
  read(id: string, range: Range): Promise<Page | undefined>;

  /**
   * For each of these heads, in order, the rows that its task showed when the head was read: the row at `statusRow`, and
   * those up to `position` that have one of the topics and had not been replaced by then. Each comes once, in the log's
   * order. A task that no longer exists has none. The cost must not depend on the rows that are left out.
   */
  select(heads: readonly Pick<Head, "id" | "position" | "statusRow">[], selection: Selection): Promise<Row[][]>;

  /**
   * Tells `listener` the ids of existing tasks that other processes have changed. Hints may be late, repeated or lost.
   * Returns the function that stops it.
   */
  watch?(listener: (ids: readonly string[]) => void): () => void;
}

/** Whose a task is. `caller` is empty without authentication, and `tenant` without tenants. */
export interface Owner {
  readonly agent: string;
  readonly tenant: string;
  readonly caller: string;
}

/** What is known of a task without reading its log. */
export interface Head extends Owner {
  /** A UUID, nearly always of version 7, so that new ones sort last. */
  readonly id: string;
  readonly contextId: string;
  readonly state: TaskState;
  readonly statusAt: number;
  /** The position of the row that has the whole status, or 0 if `state` and `statusAt` are all there is to it. */
  readonly statusRow: number;
  /** How many entries the log has. */
  readonly position: number;
  /** The position after which the journal begins. It is 0 until a change has `restart`. */
  readonly start: number;
  /** The sizes of the rows added up, from the latest `restart` on. */
  readonly size: number;
  /** Starts at 1, and rises whenever the task changes hands. */
  readonly fence: number;
  /** Whether some process was given the task. It stays true after that lease has run out. */
  readonly leased: boolean;
}

/** What a row can be selected by. */
export type Topic = "message" | "artifact" | "metadata" | "link";

/** One or more entries of a log. The store does not look inside. */
export interface Row {
  /** The position of the last of them. */
  readonly position: number;
  /** What within its topic the row belongs to, such as one artifact. Rows with the key 0, as messages are, are never replaced. */
  readonly key: number;
  readonly data: string;
}

/** A row on its way into the log. */
export interface NewRow extends Omit<Row, "position"> {
  /** How many entries it has. */
  readonly count: number;
  readonly topic?: Topic;
  /** From its position on, `select` leaves out the rows of earlier changes that have its topic and key. */
  readonly replaces?: boolean;
}

/** Which rows make a page. */
export interface Range {
  /** The page begins with the first row that has a greater position. Without it, after the head's `start`. */
  readonly after?: number;
  /** It has no more rows than this. */
  readonly rows: number;
  /** It ends before the row that would make it larger than this, and so may be empty. Rows past it are not read. */
  readonly size: number;
}

/** A part of a log. */
export interface Page {
  readonly head: Head;
  /** In order, with those that have been replaced. */
  readonly rows: readonly Row[];
  /** The size of the row that follows, if the page ended because that row did not fit. */
  readonly nextSize?: number;
}

/** Which rows `select` gives. */
export interface Selection {
  readonly topics: readonly Topic[];
  /** Of the topic "message", only this many rows, the latest. At least 1. */
  readonly lastMessages?: number;
}

/** One atomic write: to a task, a receipt, or both. */
export interface Change {
  /** Left out by a change that only files a receipt. */
  readonly taskId?: string;
  /** Makes the task, which must not exist, at fence 1; `status` and `assign` are then given. Otherwise it must exist. */
  readonly create?: Owner & { readonly contextId: string };
  /** Of a change that makes a task. Guard: no task that was made with `sole` in this owner's context is unfinished. */
  readonly sole?: boolean;

  /** Guard: the task's fence. */
  readonly ifFence?: number;
  /** Guard: the task's position. */
  readonly ifPosition?: number;
  /** Guard: the task is due, which for a leased one means that its lease has run out. */
  readonly ifDue?: boolean;
  /** Guard: the task is not terminal. */
  readonly ifOpen?: boolean;

  /** Adds at least one row at the end of the log, and makes the task's idle webhooks due. */
  readonly append?: readonly NewRow[];
  /** Before the rows are added, sets the head's `start` to its position, and its `size` to this. */
  readonly restart?: { readonly size: number };
  /** `row` is the index in `append` of the row that `statusRow` is to name. Without it, `statusRow` becomes 0. */
  readonly status?: { readonly state: TaskState; readonly at: number; readonly row?: number };
  /**
   * Passes the task on, raising its fence: leased for `dueIn`, or unleased and due in `dueIn` (`null`: never). `queue` has
   * at most 2,000 bytes, and is "" if left out.
   */
  readonly assign?: { readonly leased: boolean; readonly dueIn: number | null; readonly queue?: string };
  /** Makes the task due in this long, which for a leased one renews the lease. The fence and the queue stay. */
  readonly renew?: number;

  /** Files a receipt, and guards that no live one has its key. `scope` lets `remove` find it. */
  readonly receipt?: { readonly key: string; readonly value: string; readonly ttl: number; readonly scope: Owner };
  /**
   * Adds a webhook at fence 1, which starts at the position that the log had before this change, and is due at once if
   * the change appends. One with the same id keeps its position and its fence and takes the new `receiver` and `config`;
   * its failures are forgotten.
   */
  readonly webhook?: { readonly id: string; readonly receiver: string; readonly config: string };
}

/** A task after a change. All zero and false after one that only filed a receipt. */
export interface Applied {
  readonly position: number;
  readonly fence: number;
  /** Whether the task has, or once had, a webhook. */
  readonly hooked: boolean;
}
