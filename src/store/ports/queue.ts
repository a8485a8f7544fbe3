/**
 * Tasks in the order in which they fall due. A change's `assign` or `renew` sets that time, and `assign` also names the
 * task's queue. A task that is never due is in no queue. What a name means is the engine's business.
 */
export interface QueueStore {
  /** The tasks of an agent's queue, either leased or not, that fall due within `horizon`. Earliest first. */
  due(query: { agent: string; leased: boolean; queue?: string; horizon: number; limit: number }): Promise<DueTask[]>;
  /**
   * An agent's queues that have an unleased task, in any order. The cost must not depend on the tasks that are not counted.
   * @param query.limit How far each queue is counted.
   */
  queues(query: { agent: string; horizon: number; limit: number }): Promise<QueueLength[]>;
}

/** A task in a queue. */
export interface DueTask {
  readonly id: string;
  /** Zero or less once due. */
  readonly dueIn: number;
  /** As in its head. */
  readonly size: number;
}

/** How much is in a queue. */
export interface QueueLength {
  readonly name: string;
  /** That of its first task. */
  readonly dueIn: number;
  /** How many of its unleased tasks fall due within the horizon. */
  readonly length: number;
}
