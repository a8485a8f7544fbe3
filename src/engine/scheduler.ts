import { A2AError } from "../protocol/errors.ts";
import { isTerminal } from "../protocol/states.ts";
import { atMost } from "./clock.ts";
import { type Core, statusEntry } from "./core.ts";
import { unwind } from "./delegation/unwind.ts";
import { type Entry, encode } from "./entries.ts";
import { RENEWALS } from "./lease.ts";
import { Loop } from "./loop.ts";
import type { TaskRecord } from "./record.ts";
import { fenceAfter, recover } from "./recovery.ts";
import { Run, type RunHost } from "./run.ts";
import type { Write } from "./task-log.ts";

/** Whether a task that is ready runs here and now, or waits for a place on any replica. */
export type Place = "run" | "queue";

const CLAIMS_A_ROUND = 200;

/** Decides what runs in this process: new work while there is room, then whatever has fallen due in the store. */
export class Scheduler implements RunHost {
  readonly #core: Core;
  readonly #runs = new Map<string, Run>();
  readonly #claims: Loop;
  readonly #renewals: Loop;
  /** Places that are promised to writes under way. */
  readonly #reserved: Record<Place, number> = { run: 0, queue: 0 };
  /** The queue's length at the last look, plus what this process has added since. */
  #backlog = 0;
  /** Due tasks that the last round could not take up. They stay first in line, so the next round looks past them. */
  #unresumed = 0;
  #failing = false;
  /** The last round left due work that the next can take. */
  #more = false;
  #phase: "open" | "draining" | "closed" = "open";
  readonly #onIdle: (() => void)[] = [];
  /** Counts the places that were ever taken, so that `settle` can tell whether anything happened. */
  #taken = 0;

  constructor(core: Core) {
    this.#core = core;
    this.#claims = new Loop(core, "Looking for tasks that are due", () => this.#claim());
    this.#renewals = new Loop(core, "Renewing leases", async () => {
      for (const run of this.#runs.values()) run.tick();
      return core.lease / RENEWALS;
    });
    this.#claims.within(0);
    this.#renewals.within(0);
  }

  get taskIds(): Iterable<string> {
    return this.#runs.keys();
  }

  get closed(): boolean {
    return this.#phase === "closed";
  }

  runOf(taskId: string): Run | undefined {
    return this.#runs.get(taskId);
  }

  /**
   * Promises a place, which must be passed to `take` at once.
   * @throws UNAVAILABLE when the queue is full or the process is stopping.
   */
  reserve(demanded?: "run"): Place {
    if (this.#phase !== "open") throw shuttingDown();
    const queued = this.#backlog + this.#reserved.queue;
    const place = demanded ?? (queued === 0 && this.#room > 0 ? "run" : "queue");
    if (place === "queue" && queued >= this.#core.limits.queued && this.#room <= 0) {
      throw new A2AError("UNAVAILABLE", "This agent has too many tasks waiting. Try again shortly.", { retryAfter: 1 });
    }
    this.#reserved[place]++;
    this.#taken++;
    return place;
  }

  /** Commits `entries` and the task's place in one write, and only then starts its handler. */
  async take(
    place: Place,
    record: TaskRecord,
    entries: Entry[],
    write: Partial<Write>,
  ): Promise<{ run?: Run } | undefined> {
    const { log, lease, clock, stamps } = this.#core;
    const sentAt = clock.now();
    // Two replicas may try the same entries in the same millisecond. A new task's id is this process's alone.
    const added: Entry[] =
      place === "run" && !write.create && entries.length > 0 ? [...entries, { claim: stamps.id() }] : entries;
    const claim: Write = {
      taskId: record.id,
      entries: (write.create ? [{ turn: record.firstTurn }, ...added] : added).map(encode),
      assign: { leased: place === "run", dueIn: place === "run" ? lease : 0 },
      ...write,
    };
    const start = (fence: number): Run => {
      for (const entry of added) record.apply(entry);
      return new Run(this.#core, this, record, fence, sentAt).start();
    };
    try {
      const applied = await log.write(claim);
      if (!applied) return undefined;
      if (place === "run") return { run: start(applied.fence) };
      for (const entry of added) record.apply(entry);
      this.#backlog++;
      if (this.#room > 0) this.#claims.within(0);
      return {};
    } catch (error) {
      // Without a receipt, the caller's next try makes another task, so this one must not run as well.
      if (place === "run" && added.length > 0 && (!write.create || write.receipt)) void this.#adopt(claim, start);
      throw error;
    } finally {
      this.#free(place);
    }
  }

  /** Looks for due tasks no later than this instant. */
  wakeAt(instant: number): void {
    this.#claims.within(instant - this.#core.clock.now());
  }

  enter(run: Run): void {
    const { id } = run.record;
    const stale = this.#runs.get(id);
    this.#runs.set(id, run);
    if (stale !== run) stale?.lease.lose("it is no longer this process's to run");
  }

  leave(run: Run, dueAt: number | undefined): void {
    if (this.#runs.get(run.record.id) === run) this.#runs.delete(run.record.id);
    if (this.#backlog > 0) this.#claims.within(0);
    else if (dueAt !== undefined) this.wakeAt(dueAt);
    this.#checkIdle();
  }

  /**
   * Takes no more work, and gives running tasks `grace` to end. Halfway, durable ones stop before their next step. At
   * the end durable ones are left to other replicas, and the rest fail.
   */
  async drain(grace: number): Promise<void> {
    const { clock } = this.#core;
    this.#phase = "draining";
    const idle = this.#claims.stop().then(() => this.#idle());
    await atMost(clock, grace / 2, idle);
    for (const run of this.#runs.values()) run.stepAside();
    await atMost(clock, grace / 2, idle);
    for (const run of this.#runs.values()) run.abandon();
    await atMost(clock, this.#core.lease, idle);
  }

  /** Takes up what is due, and resolves once nothing runs here and a look at the store has found nothing more. */
  async settle(): Promise<void> {
    for (let taken = -1; taken !== this.#taken || (this.#more && this.#phase === "open"); ) {
      await this.#idle();
      taken = this.#taken;
      await this.#claims.now();
    }
  }

  /** Stops at once and writes nothing more, as if the process had died. */
  async halt(): Promise<void> {
    this.#phase = "closed";
    for (const run of this.#runs.values()) run.lease.lose("its process is stopping");
    await Promise.all([this.#claims.stop(), this.#renewals.stop()]);
  }

  get #room(): number {
    return this.#core.limits.running - this.#runs.size - this.#reserved.run;
  }

  #free(place: Place): void {
    this.#reserved[place]--;
    this.#checkIdle();
  }

  /** A claim that failed may have landed. Then its task is leased to this process, and would be failed as an orphan. */
  async #adopt(claim: Write, start: (fence: number) => void): Promise<void> {
    this.#reserved.run++;
    const fence = await fenceAfter(this.#core, claim, () => this.#phase !== "open");
    if (fence !== undefined) start(fence);
    this.#free("run");
  }

  #idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle.push(resolve);
      this.#checkIdle();
    });
  }

  #checkIdle(): void {
    if (this.#onIdle.length === 0 || this.#runs.size + this.#reserved.run + this.#reserved.queue > 0) return;
    for (const tell of this.#onIdle.splice(0)) tell();
  }

  async #claim(): Promise<number> {
    const { store, agentId: agent, limits, poll } = this.#core;
    const lapsed = await store.due({ agent, leased: true, horizon: 0, limit: CLAIMS_A_ROUND });
    // A lease of this process's own has only lapsed because the process was busy. The renewal is on its way.
    const orphans = lapsed.filter(({ id }) => !this.#runs.has(id));
    const unrecovered = await this.#each(orphans, (id) => recover(this.#core, id));

    const limit = this.#room > 0 ? Math.min(this.#room + this.#unresumed, CLAIMS_A_ROUND) : 0;
    const upcoming = await store.due({ agent, leased: false, horizon: poll, limit: limit + 1 });
    const due = upcoming.filter(({ dueIn }) => dueIn <= 0);
    this.#unresumed = await this.#each(due.slice(0, limit), (id) => this.#resume(id));

    const before = this.#backlog;
    const left = due.length > limit || before > 0 ? await store.backlog(agent, limits.queued + 1) : 0;
    this.#backlog += left - before;
    const moreOrphans = orphans.length === CLAIMS_A_ROUND && unrecovered < orphans.length;
    const moreDue = this.#backlog > 0 && this.#unresumed === 0;
    this.#failing = unrecovered + this.#unresumed > 0;
    this.#more = moreOrphans || (moreDue && this.#room > 0);
    if (this.#more) return 0;
    return upcoming.find(({ dueIn }) => dueIn > 0)?.dueIn ?? poll;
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
    const loaded = await this.#core.log.load(id);
    if (!loaded || loaded.head.leased || this.#room <= 0 || this.#phase !== "open") return;
    const { head, record } = loaded;
    if (isTerminal(record.state)) return unwind(this.#core, loaded);
    const entries =
      record.state === "TASK_STATE_SUBMITTED" ? [statusEntry(this.#core, record, "TASK_STATE_WORKING")] : [];
    await this.take(this.reserve("run"), record, entries, {
      ifFence: head.fence,
      ifPosition: head.position,
      ifDue: true,
    });
  }
}

export function shuttingDown(): A2AError {
  return new A2AError("UNAVAILABLE", "This server is shutting down. Try again.", { retryAfter: 1 });
}
