import { nameOfQueue, type Queue, queueNamed, type Share } from "../../tasks/queues.ts";
import type { Core } from "../core.ts";
import { Tally } from "./tally.ts";

/** A queue that has tasks, as far as this process knows. */
export interface KnownQueue {
  readonly name: string;
  readonly queue: Queue;
  /** How many of its tasks are due. */
  readonly due: number;
  /** How many of those the last look could not take up. They stay first in line, and hold up nobody. */
  readonly stuck: number;
  /** When the first of them is due, if none is yet. */
  readonly dueAt: number;
}

/** What came of a look into a queue. */
interface Draw {
  readonly taken: number;
  readonly stuck: number;
  readonly mayHaveMore: boolean;
  /** Whether it also looked at the tasks that are not due. */
  readonly isEarly: boolean;
}

/** Counting takes as long as the queues are. Past this many tasks it is done once a poll, and reckoned in between. */
const QUICK_TO_COUNT = 200;
/** However many queues there are, counting them takes no more than this part of the time. */
const TIME_FOR_COUNTING = 0.1;

/** What waits in the store's named queues: the last count, and what this process has added and taken since. */
export class Backlog {
  readonly #core: Core;
  readonly #waiting: Tally;
  readonly #ready = new Tally();
  readonly #queues = new Map<string, KnownQueue>();
  /** By the key of a step limit, how many queues wait for it. */
  readonly #limits = new Map<string, number>();
  /** The queues that this process has added to since the count under way began. */
  #added: Set<string> | undefined;
  /** By the name of a queue, how many tasks are being written to it. */
  readonly #entering = new Map<string, number>();
  #countedAt = Number.NEGATIVE_INFINITY;
  #countTook = 0;

  /** @param waiting Where the tasks that wait for a place are counted. */
  constructor(core: Core, waiting: Tally) {
    this.#core = core;
    this.#waiting = waiting;
  }

  /** How many tasks wait for nothing but a place. */
  get length(): number {
    return this.#ready.total;
  }

  /** How many of those are not this share's. */
  rivalsOf(share: Share): number {
    return this.#ready.total - this.#ready.of(share);
  }

  get queues(): KnownQueue[] {
    return [...this.#queues.values()];
  }

  get(name: string): KnownQueue | undefined {
    return this.#queues.get(name);
  }

  hasWaitersFor(limitKey: string): boolean {
    return this.#limits.has(limitKey);
  }

  async recount(): Promise<void> {
    const { store, agentId: agent, limits, clock, poll } = this.#core;
    const startedAt = clock.now();
    const isRecent = Math.abs(startedAt - this.#countedAt) < Math.max(poll, this.#countTook / TIME_FOR_COUNTING);
    if (isRecent && this.length + this.#queues.size > QUICK_TO_COUNT) return;
    const added = new Set<string>();
    this.#added = added;
    const limit = Math.min(Math.ceil(limits.queued + limits.running), Number.MAX_SAFE_INTEGER);
    const counted = await store.queues({ agent, horizon: 0, limit }).finally(() => (this.#added = undefined));
    this.#countedAt = startedAt;
    this.#countTook = clock.now() - startedAt;
    const gone = new Set(this.#queues.keys());
    for (const { name, length, dueIn } of counted) {
      const known = this.#queues.get(name);
      const queue = known?.queue ?? queueNamed(name);
      // The count may have missed what was added meanwhile, and may include what is yet to be added.
      const entering = this.#entering.get(name) ?? 0;
      const due = added.has(name) || entering > 0 ? Math.max(length - entering, known?.due ?? 0) : length;
      if (queue) this.#set(name, { name, queue, due, stuck: known?.stuck ?? 0, dueAt: clock.now() + dueIn });
      gone.delete(name);
    }
    for (const name of gone) if (!added.has(name)) this.#set(name, undefined);
  }

  /** A write that puts a task into a queue has been sent (1) or answered (-1). */
  countEntering(queue: Queue, tasks: 1 | -1): void {
    const name = nameOfQueue(queue);
    const entering = (this.#entering.get(name) ?? 0) + tasks;
    if (entering === 0) this.#entering.delete(name);
    else this.#entering.set(name, entering);
  }

  /** This process has put a task into a queue. */
  add(queue: Queue, dueIn: number): void {
    const name = nameOfQueue(queue);
    const { due = 0, stuck = 0, dueAt = Infinity } = this.#queues.get(name) ?? {};
    const first = Math.min(dueAt, this.#core.clock.now() + dueIn);
    this.#set(name, { name, queue, due: dueIn > 0 ? due : due + 1, stuck, dueAt: first });
    this.#added?.add(name);
  }

  /** This process has taken the first tasks of a queue, which was as in `before` when it began. */
  took(before: KnownQueue, { taken, stuck, mayHaveMore, isEarly }: Draw): void {
    const known = this.#queues.get(before.name);
    if (!known) return;
    const due = Math.max(mayHaveMore ? known.due - taken : known.due - before.due + stuck, 0);
    const hasTasksNotDue = !isEarly && (known.queue.kind === "held" || known.queue.kind === "limit");
    const isEmpty = !mayHaveMore && !hasTasksNotDue && stuck === 0 && known === before;
    const dueAt = mayHaveMore || known !== before ? known.dueAt : Infinity;
    this.#set(known.name, isEmpty ? undefined : { ...known, due, stuck, dueAt });
  }

  #set(name: string, known: KnownQueue | undefined): void {
    this.#count(this.#queues.get(name), -1);
    this.#count(known, 1);
    if (known) this.#queues.set(name, known);
    else this.#queues.delete(name);
  }

  #count(known: KnownQueue | undefined, sign: 1 | -1): void {
    const queue = known?.queue;
    if (queue?.kind === "limit") {
      const queues = (this.#limits.get(queue.key) ?? 0) + sign;
      if (queues === 0) this.#limits.delete(queue.key);
      else this.#limits.set(queue.key, queues);
    } else if (known && (queue?.kind === "new" || queue?.kind === "underWay")) {
      const tasks = sign * Math.max(known.due - known.stuck, 0);
      this.#ready.add(queue.share, tasks);
      this.#waiting.add(queue.share, tasks);
    }
  }
}
