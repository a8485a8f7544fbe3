import type { DueTask } from "../../store/ports/index.ts";
import { fileReceipt, recover } from "../../tasks/transitions.ts";
import type { Core } from "../core.ts";
import { TASKS_A_ROUND } from "./capacity.ts";
import type { Failures } from "./failures.ts";

/** How many lost tasks one look counts at the most. */
const MOST_COUNTED = 10_000;

/**
 * Finds and recovers the tasks that have lost their process. A lapsed lease shows that only if its holder could have renewed it. So
 * for a lease after the store has failed or stalled, it takes a lease that stays lapsed while the store works.
 */
export class Orphans {
  readonly #core: Core;
  readonly #failures: Failures;
  readonly #runsHere: (id: string) => boolean;
  #troubled = false;
  #answeredAt = 0;
  #troubleAt = Number.NEGATIVE_INFINITY;
  /** For how long each lapsed lease has been seen to stay so. */
  #watched = new Map<string, number>();
  /** The most leases that were late at once, since none was. Those tasks are taken to have lost one process together. */
  #together = 0;

  constructor(core: Core, failures: Failures, runsHere: (id: string) => boolean) {
    this.#core = core;
    this.#failures = failures;
    this.#runsHere = runsHere;
  }

  /** A durable task is due again, and any other fails. True if there are more than one round takes. */
  async recover(): Promise<boolean> {
    const orphans = (await this.#find()).filter((id) => !this.#failures.isPaused(id));
    const foundAt = this.#core.clock.now();
    const attempts = orphans.slice(0, TASKS_A_ROUND).map((id) => this.#failures.attempt(id, () => this.#recover(id)));
    await Promise.all(attempts);
    this.waitedSince(foundAt);
    return orphans.length > TASKS_A_ROUND;
  }

  #recover(taskId: string): Promise<void> {
    const { log, limits, ids, logger } = this.#core;
    return log.withLoaded(taskId, async (loaded) => {
      if (!loaded?.head.leased) return;
      const write = recover(loaded, Math.max(this.#together, 1), limits.crashes, ids.time());
      if (await log.commit(write))
        logger.warn({ taskId }, `A task lost its process, and ${write.change.status ? "has failed" : "will resume"}`);
    });
  }

  async #find(): Promise<string[]> {
    const { clock, lease } = this.#core;
    const askedAt = clock.now();
    const late = await this.#late().catch((error: unknown) => {
      this.#troubled = true;
      throw error;
    });
    this.waitedSince(askedAt);
    const now = clock.now();
    if (this.#troubled) this.#troubleAt = now;
    this.#troubled = false;
    // A long gap may have been an outage. It counts for something, or a store that is always slow would recover nothing.
    const passed = Math.min(Math.abs(now - this.#answeredAt), lease / 2);
    this.#answeredAt = now;
    const lost = late.filter(({ id }) => !this.#failures.isFailing(id)).length;
    this.#together = lost === 0 ? 0 : Math.max(this.#together, lost);
    const lapsed = late.filter(({ dueIn }) => dueIn <= 0);
    this.#watched = new Map(lapsed.map(({ id }) => [id, (this.#watched.get(id) ?? -passed) + passed]));
    const calm = Math.abs(now - this.#troubleAt) >= lease;
    return [...this.#watched].flatMap(([id, time]) => (calm || time >= lease ? id : []));
  }

  /** Takes note that the store has only now done what was asked of it then. */
  waitedSince(askedAt: number): void {
    this.#troubled ||= this.#core.clock.now() - askedAt > this.#core.lease / 2;
  }

  /** The leases that have missed a renewal. If there are any, it rejects unless the store takes writes. */
  async #late(): Promise<DueTask[]> {
    const { store, log, agentId: agent, lease } = this.#core;
    const limit = MOST_COUNTED + this.#failures.size;
    const ending = await store.due({ agent, leased: true, horizon: lease / 2, limit });
    // A lease of this process's own is only late because the process was busy. The renewal is on its way.
    const late = ending.filter(({ id }) => !this.#runsHere(id));
    if (late.length === 0) return late;
    // A receipt that expires at once is a real write, and changes no task.
    const scope = { agent, tenant: "", caller: "" };
    await log.commit(fileReceipt({ key: `probe ${JSON.stringify(agent)}`, value: "", ttl: 0, scope }));
    return late;
  }
}
