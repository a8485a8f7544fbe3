import { isTerminal } from "../../protocol/states.ts";
import { type Core, statusEntry } from "../core.ts";
import { unwind } from "../delegation/unwind.ts";
import { Loop } from "../loop.ts";
import { CLAIMS_A_ROUND } from "./places.ts";
import { recover } from "./recovery.ts";
import type { Scheduler } from "./scheduler.ts";

/** Takes up what has fallen due in the store: tasks that lost their process, and those that wait for a place or a time. */
export class Claims {
  readonly loop: Loop;
  /** The last round left due work that the next can take. */
  more = false;

  readonly #core: Core;
  readonly #scheduler: Scheduler;
  #countedAt = Number.NEGATIVE_INFINITY;
  #unansweredSince: number | undefined;
  /** When the store last came back from an outage. */
  #backAt = Number.NEGATIVE_INFINITY;
  #failing = false;

  constructor(core: Core, scheduler: Scheduler) {
    this.#core = core;
    this.#scheduler = scheduler;
    this.loop = new Loop(core, "Looking for tasks that are due", () => this.#round());
    this.loop.within(0);
  }

  async #round(): Promise<number> {
    const { store, agentId: agent, poll } = this.#core;
    const { places } = this.#scheduler;
    const orphans = await this.#orphans();
    const unrecovered = await this.#each(orphans, (id) => recover(this.#core, id));

    const limit = places.room > 0 ? Math.min(places.room + places.stuck, CLAIMS_A_ROUND) : 0;
    const upcoming = await store.due({ agent, leased: false, horizon: poll, limit: limit + 1 });
    const due = upcoming.filter(({ dueIn }) => dueIn <= 0);
    places.stuck = await this.#each(due.slice(0, limit), (id) => this.#resume(id));

    await this.#recount(due.length > limit, Math.min(due.length, limit) - places.stuck);
    this.#unansweredSince = undefined;
    const moreOrphans = orphans.length === CLAIMS_A_ROUND && unrecovered < orphans.length;
    this.#failing = unrecovered + places.stuck > 0;
    this.more = moreOrphans || (places.backlog > 0 && places.stuck === 0 && places.room > 0);
    return this.more ? 0 : (upcoming.find(({ dueIn }) => dueIn > 0)?.dueIn ?? poll);
  }

  /** While the store is away nobody can renew a lease. After that, the holders get one more to show that they live. */
  async #orphans(): Promise<readonly { id: string }[]> {
    const { store, agentId: agent, clock, lease } = this.#core;
    this.#unansweredSince ??= clock.now();
    const lapsed = await store.due({ agent, leased: true, horizon: 0, limit: CLAIMS_A_ROUND });
    if (clock.now() - this.#unansweredSince > lease / 2) this.#backAt = clock.now();
    // The store has answered. If the rest of the round keeps failing, that is no outage.
    this.#unansweredSince = clock.now();
    if (Math.abs(clock.now() - this.#backAt) < lease) return [];
    // A lease of this process's own has only lapsed because the process was busy. The renewal is on its way.
    return lapsed.filter(({ id }) => !this.#scheduler.runOf(id));
  }

  /** Counting takes as long as the queue is, so a long one is counted once a poll, and reckoned in between. */
  async #recount(more: boolean, taken: number): Promise<void> {
    const { store, agentId, limits, clock, poll } = this.#core;
    const { places } = this.#scheduler;
    if (more && places.backlog - taken > CLAIMS_A_ROUND && Math.abs(clock.now() - this.#countedAt) < poll) {
      places.backlog -= taken;
      return;
    }
    const before = places.backlog;
    this.#countedAt = clock.now();
    const enough = Math.min(Math.ceil(limits.queued + limits.running), Number.MAX_SAFE_INTEGER);
    const left = more || before > 0 ? await store.backlog(agentId, enough) : 0;
    places.backlog += left - before;
  }

  /** One task that cannot be read does not keep the others from their turn. Gives the number that failed. */
  async #each(tasks: readonly { id: string }[], work: (id: string) => Promise<void>): Promise<number> {
    let failures = 0;
    const report = (taskId: string, err: unknown): void => {
      if (failures++ > 0 || this.#failing) return;
      this.#core.logger.error({ err, taskId }, "A task that is due could not be taken up, and will be tried again");
    };
    await Promise.all(tasks.map(({ id }) => work(id).catch((err: unknown) => report(id, err))));
    return failures;
  }

  async #resume(id: string): Promise<void> {
    const core = this.#core;
    const scheduler = this.#scheduler;
    const loaded = await core.log.load(id);
    if (!loaded || loaded.head.leased || scheduler.places.room <= 0 || scheduler.phase !== "open") return;
    const { head, record } = loaded;
    if (isTerminal(record.state)) return unwind(core, loaded);
    const entries = record.state === "TASK_STATE_SUBMITTED" ? [statusEntry(core, record, "TASK_STATE_WORKING")] : [];
    const guards = { ifFence: head.fence, ifPosition: head.position, ifDue: true };
    await scheduler.take(scheduler.reserve("run"), record, entries, guards);
  }
}
