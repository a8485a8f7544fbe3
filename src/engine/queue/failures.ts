import { backoffDelay } from "../../protocol/backoff.ts";
import type { Core } from "../core.ts";

/**
 * The due tasks that could not be read or written. One such write fails a whole commit, so a task that has failed is tried
 * again by itself, and less and less often. It never keeps the others from their turn.
 */
export class Failures {
  readonly #core: Core;
  readonly #tasks = new Map<string, { readonly failures: number; readonly retryAt: number }>();

  constructor(core: Core) {
    this.#core = core;
  }

  get size(): number {
    return this.#tasks.size;
  }

  /** Whether it has failed by itself, and not only in a commit with others. */
  isFailing(taskId: string): boolean {
    return (this.#tasks.get(taskId)?.failures ?? 0) > 1;
  }

  isPaused(taskId: string): boolean {
    return (this.#tasks.get(taskId)?.retryAt ?? Number.NEGATIVE_INFINITY) > this.#core.clock.now();
  }

  async attempt(taskId: string, work: () => Promise<unknown>): Promise<void> {
    const { log, logger, clock, poll, lease } = this.#core;
    try {
      await work();
      this.#forget(taskId);
    } catch (err) {
      if (this.#tasks.size === 0)
        logger.error({ err, taskId }, "A task that is due could not be taken up, and will be tried again");
      const failures = this.#tasks.get(taskId)?.failures ?? 0;
      const pause = failures === 0 ? 0 : backoffDelay({ initial: poll, max: lease }, failures - 1);
      this.#tasks.set(taskId, { failures: failures + 1, retryAt: clock.now() + pause });
      log.failing.add(taskId);
    }
  }

  /** Forgets the tasks that have not come up again, since someone else has dealt with them. */
  prune(): void {
    const { clock, lease } = this.#core;
    for (const [taskId, { retryAt }] of this.#tasks) if (retryAt + lease < clock.now()) this.#forget(taskId);
  }

  #forget(taskId: string): void {
    this.#tasks.delete(taskId);
    this.#core.log.failing.delete(taskId);
  }
}
