import { isTerminal } from "../../protocol/states.ts";
import type { DueTask } from "../../store/ports/index.ts";
import { Loop } from "../../system/loop.ts";
import { CENTURY, isUnderWay, type Queue, shareOf } from "../../tasks/queues.ts";
import type { Loaded } from "../../tasks/read.ts";
import { enqueue } from "../../tasks/transitions.ts";
import type { Core } from "../core.ts";
import { cleanUp } from "../delegation/clean-up.ts";
import type { RunHost } from "../run/run.ts";
import type { KnownQueue } from "./backlog.ts";
import { type Capacity, TASKS_A_ROUND } from "./capacity.ts";
import { Failures } from "./failures.ts";
import { Orphans } from "./orphans.ts";
import type { StepLimits } from "./step-limits.ts";
import { type Claimant, Turns } from "./turns.ts";

/** What takes tasks in this process. */
interface TaskStarter extends Pick<RunHost, "phase"> {
  readonly capacity: Capacity;
  readonly stepLimits: StepLimits;
  runOf(taskId: string): object | undefined;
  resume(loaded: Loaded, from: Origin): Promise<void>;
}

/** The queue that a task is taken from, and whether that is before it is due. */
export interface Origin {
  readonly queue?: Queue;
  readonly isEarly: boolean;
}

/** Has tasks that could go on here now: a queue, or a share's runs that have waited in memory. */
interface Source extends Claimant {
  readonly kind: Queue["kind"] | "returning";
  readonly mayUseReserve: boolean;
  take(places: number): Taken | Promise<Taken>;
}

interface Taken {
  readonly taken: number;
  readonly mayHaveMore: boolean;
}

/** Takes up what waits in the store: tasks that lost their process, those whose time has come, and those whose turn has. */
export class DueTasks {
  readonly loop: Loop;
  /** The last round left work that the next can take. */
  more = false;
  /** The last round left work that needs room. */
  wantsRoom = false;

  readonly #core: Core;
  readonly #scheduler: TaskStarter;
  readonly #failures: Failures;
  readonly #orphans: Orphans;
  readonly #turns: Turns;
  /** How many woken tasks the last round could not take up. */
  #stuck = 0;

  constructor(core: Core, scheduler: TaskStarter) {
    this.#core = core;
    this.#scheduler = scheduler;
    this.#failures = new Failures(core);
    this.#orphans = new Orphans(core, this.#failures, (id) => scheduler.runOf(id) !== undefined);
    this.#turns = new Turns(scheduler.capacity.concurrency.running);
    this.loop = new Loop(core, "Looking for tasks that are due", () => this.#round());
    this.loop.within(0);
  }

  async #round(): Promise<number> {
    const { clock, poll, suspects, replica } = this.#core;
    const { backlog } = this.#scheduler.capacity;
    this.#failures.prune();
    suspects.prune();
    const moreOrphans = await this.#orphans.recover();
    const recoveredAt = clock.now();
    const [woken] = await Promise.all([this.#woken(), backlog.recount()]);
    const due = woken.filter(({ dueIn }) => dueIn <= 0);
    const moreWoken = await this.#takeWoken(due);
    const moreQueued = await this.#takeTurns();
    this.#orphans.waitedSince(recoveredAt);

    const { queues } = backlog;
    this.wantsRoom = this.#stuck > 0 || queues.some(({ queue }) => !hasTried(queue, replica));
    this.more = moreOrphans || moreWoken || moreQueued;
    if (this.more) return 0;
    const times = queues.map(({ queue, dueAt }) => (queue.kind === "suspect" ? suspects.nextClearing : dueAt));
    const waits = times.map((time) => time - clock.now()).filter((wait) => wait > 0);
    return waits.reduce((a, b) => Math.min(a, b), woken[due.length]?.dueIn ?? poll);
  }

  #woken(): Promise<DueTask[]> {
    const { store, agentId: agent, poll } = this.#core;
    return store.due({ agent, leased: false, horizon: poll, limit: TASKS_A_ROUND + 2 * this.#stuck + 1 });
  }

  /** Runs those that nobody is ahead of, and has the others wait their turn. True if there may be more. */
  async #takeWoken(due: readonly DueTask[]): Promise<boolean> {
    const { store, log } = this.#core;
    const { concurrency, backlog } = this.#scheduler.capacity;
    const isCutOff = due.length > TASKS_A_ROUND + 2 * this.#stuck;
    const places = Math.min(concurrency.room - backlog.length, TASKS_A_ROUND);
    const { stuck, rest, done } = this.#take(due, places, { isEarly: false });
    const waiting = places < TASKS_A_ROUND ? rest.filter(({ id }) => !this.#failures.isPaused(id)) : [];
    const heads = waiting.length > 0 ? await store.heads(waiting.map(({ id }) => id)) : [];
    const order = new Map(waiting.map(({ id }, index) => [id, index]));
    heads.sort((a, b) => (order.get(a.id) ?? 0) - (order.get(b.id) ?? 0));
    const moves = heads.map((head) =>
      this.#failures.attempt(head.id, async () => {
        const queue = { kind: "underWay", share: shareOf(head) } as const;
        if (!head.leased && (await log.commit(enqueue(head, queue, false)))) backlog.add(queue, 0);
      }),
    );
    await Promise.all([done, ...moves]);
    const isLeftOver = places === TASKS_A_ROUND && rest.length > 0;
    this.#stuck = isLeftOver ? stuck : stuck + rest.length - waiting.length;
    return isCutOff || isLeftOver;
  }

  /** Deals out the free places, and then the reserve. True if there is room for more than one round takes. */
  async #takeTurns(): Promise<boolean> {
    const { concurrency } = this.#scheduler.capacity;
    const sources = new Set(await this.#sources());
    let left = TASKS_A_ROUND;
    let isCutOff = false;
    while (sources.size > 0 && this.#scheduler.phase === "open") {
      if (left <= 0) return true;
      const dealt =
        concurrency.room > 0
          ? this.#turns.deal([...sources], Math.min(concurrency.room, left))
          : this.#dealReserve([...sources], left);
      if (dealt.size === 0) break;
      const draws = Array.from(dealt, async ([source, places]) => {
        const { taken, mayHaveMore } = await source.take(places);
        left -= taken;
        if (taken === places) return;
        source.wanted.count += places - taken;
        sources.delete(source);
        isCutOff ||= mayHaveMore;
      });
      await Promise.all(draws);
    }
    return isCutOff;
  }

  /** One place each at a time, since whoever gets half of all places has no more claim to it. */
  #dealReserve(sources: readonly Source[], left: number): Map<Source, number> {
    const { concurrency } = this.#scheduler.capacity;
    const entitled = sources.filter(({ mayUseReserve, share }) => mayUseReserve && concurrency.mayUseReserve(share));
    return this.#turns.deal(entitled, Math.min(concurrency.roomWithReserve, left, entitled.length));
  }

  /** Tasks under way are before new ones. */
  async #sources(): Promise<Source[]> {
    const { suspects, clock, replica } = this.#core;
    const { backlog, concurrency } = this.#scheduler.capacity;
    const { queues } = backlog;
    const slots = await this.#slots(queues);
    // The least suspect go first, so that fewer tasks are beside the one that crashes.
    const among = Math.max(...queues.flatMap(({ queue }) => (queue.kind === "suspect" ? queue.among : [])));
    const sources: Source[] = concurrency.returning.map(({ share, count }) => ({
      kind: "returning",
      share,
      wanted: { count },
      mayUseReserve: true,
      take: (places) => ({ taken: concurrency.letReturn(share, places), mayHaveMore: false }),
    }));
    for (const known of queues) {
      const { queue, due, dueAt } = known;
      const isDue = due > 0 || dueAt <= clock.now();
      const isEarly = queue.kind === "held" ? !hasTried(queue, replica) : queue.kind === "limit" && !isDue;
      let wanted = { count: isEarly ? Infinity : isDue ? Math.max(due, 1) : 0 };
      if (queue.kind === "suspect")
        wanted.count = queue.among === among ? Math.min(wanted.count, suspects.roomFor(among, clock.now())) : 0;
      if (queue.kind === "limit" && isEarly) wanted = slots.get(queue.key) ?? wanted;
      // Held tasks and suspects take turns with the callers, as if they were one of them.
      const share = "share" in queue ? queue.share : ([queue.kind, ""] as const);
      const take = (places: number): Promise<Taken> => this.#draw(known, isEarly, places);
      if (wanted.count > 0) sources.push({ kind: queue.kind, share, wanted, mayUseReserve: isUnderWay(queue), take });
    }
    return sources.sort((a, b) => Number(a.kind === "new") - Number(b.kind === "new"));
  }

  /** By the key of each step limit that tasks wait for, how many of them to wake. */
  async #slots(queues: readonly KnownQueue[]): Promise<Map<string, Claimant["wanted"]>> {
    const limits = new Map(queues.flatMap(({ queue }) => (queue.kind === "limit" ? [[queue.key, queue]] : [])));
    const slots = Array.from(limits, async ([key, limit]) => {
      return [key, { count: await this.#scheduler.stepLimits.of(limit).room() }] as const;
    });
    return new Map(await Promise.all(slots));
  }

  /** Takes a queue's first tasks. */
  async #draw(seen: KnownQueue, isEarly: boolean, places: number): Promise<Taken> {
    const { store, agentId: agent } = this.#core;
    const { backlog } = this.#scheduler.capacity;
    const known = backlog.get(seen.name) ?? seen;
    const limit = places + 2 * known.stuck + 1;
    const horizon = isEarly ? 2 * CENTURY : 0;
    const tasks = await store.due({ agent, leased: false, queue: known.name, horizon, limit });
    const { stuck, rest, done } = this.#take(tasks, places, { queue: known.queue, isEarly });
    const taken = tasks.length - rest.length - stuck;
    const mayHaveMore = tasks.length === limit || rest.length > 0;
    await done;
    backlog.took(known, { taken, stuck, mayHaveMore, isEarly });
    return { taken, mayHaveMore };
  }

  /** Begins to take up this many of the tasks. Those that have to pause, or whose logs find no room, are stuck. */
  #take(
    tasks: readonly DueTask[],
    places: number,
    from: Origin,
  ): { stuck: number; rest: readonly DueTask[]; done: Promise<unknown> } {
    const { capacity } = this.#scheduler;
    const takes: Promise<void>[] = [];
    let stuck = 0;
    for (const task of tasks) {
      if (takes.length >= places) break;
      if (this.#failures.isPaused(task.id) || !capacity.hasRoomForLog(task.size)) stuck++;
      else takes.push(this.#failures.attempt(task.id, () => this.#resume(task, from)));
    }
    return { stuck, rest: tasks.slice(takes.length + stuck), done: Promise.all(takes) };
  }

  async #resume(task: DueTask, from: Origin): Promise<void> {
    const { capacity } = this.#scheduler;
    capacity.holdLog(task, task.size);
    try {
      const loaded = await this.#core.log.load(task.id);
      if (!loaded || loaded.head.leased || this.#scheduler.phase !== "open") return;
      if (isTerminal(loaded.record.state)) await cleanUp(this.#core, loaded);
      else await this.#scheduler.resume(loaded, from);
    } finally {
      capacity.freeLog(task);
    }
  }
}

function hasTried(queue: Queue, replica: string): boolean {
  return queue.kind === "held" && queue.triedBy.includes(replica);
}
