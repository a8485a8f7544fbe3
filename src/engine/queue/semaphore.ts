import type { Head } from "../../store/ports/index.ts";
import { Loop } from "../../system/loop.ts";
import type { Core } from "../core.ts";
import type { SlotRequest } from "../run/slot-request.ts";

/** A step that has a slot or is in line for one. It counts for as long as its task is leased at this fence. */
type SlotHolder = readonly [replica: string, number: number, taskId: string, fence: number];

/** What a limit needs of the process that it is in. */
export interface SemaphoreHost {
  /** How many limits the process takes part in. */
  count(): number;
  /** Reads tasks' heads, together with those that other limits ask for. */
  heads(ids: readonly string[]): Promise<Head[]>;
  /** Whether tasks are suspended for this limit. */
  hasQueue(): boolean;
  /** Some of those could be woken. */
  onRoom(): void;
  /** This process has no more to do with the limit. */
  onUnused(): void;
}

/** At most this many steps wait in memory for a slot, so that one which is freed is taken at once. */
const LINE = 32;
/** After this many polls, a step whose task cannot be suspended gets in line beside those that were. */
const PATIENCE = 4;
/** Waking a task costs as much as it has steps waiting. For each so many of them, it gets in line once before it is suspended again. */
const STEPS_A_TURN = 16;
/** How often in one poll a limit looks at its list while that keeps changing, and how often all limits together do. */
const LOOKS = { each: 10, together: 40 };

/**
 * One step limit, as this process takes part in it. All replicas share one list in the store, which they change by
 * compare-and-swap. Its first `max` entries have the slots, and the few after them are next. Any other step is refused, so
 * its task is suspended, and is woken when its turn to get in line has come.
 */
export class Semaphore {
  /** The tasks that have been woken for it, and are not in line yet. */
  readonly expected = new Set<string>();
  readonly #core: Core;
  readonly #setting: string;
  readonly #host: SemaphoreHost;
  readonly #loop: Loop;
  readonly #requests = new Map<number, SlotRequest>();
  /** How many more times each task in memory may get in line, although others are suspended. */
  readonly #turnsLeft = new Map<string, number>();
  #max: number;
  /** The list as last seen, for as long as it is polled. */
  #entries: readonly SlotHolder[] | undefined;
  #changedAt = 0;
  /** When it was last made sure that the other replicas' entries still count. */
  #checkedAt = Number.NEGATIVE_INFINITY;

  constructor(core: Core, key: string, max: number, host: SemaphoreHost) {
    this.#core = core;
    this.#setting = `limit ${key}`;
    this.#max = max;
    this.#host = host;
    this.#loop = new Loop(core, "Handing out the slots of a step limit", () => this.#round());
  }

  add(number: number, request: SlotRequest): void {
    this.#max = request.max;
    this.#requests.set(number, request);
    request.onEnd = () => {
      this.#requests.delete(number);
      this.#loop.within(0);
    };
    this.#loop.within(0);
  }

  /** How many suspended tasks to wake. */
  async room(): Promise<number> {
    if (!this.#entries) await this.#loop.now();
    return this.#room;
  }

  stop(): Promise<void> {
    return this.#loop.stop();
  }

  /**
   * However long the line is, each process may have one woken task in it. So none is starved by the others, and no
   * suspended task by those that stay in memory with many steps.
   */
  get #room(): number {
    const entries = this.#entries ?? [];
    const isWoken = (entry: SlotHolder): boolean =>
      this.#isOurs(entry) && this.#requests.get(entry[1])?.isEntitled === true;
    const least = entries.slice(this.#max).some(isWoken) ? 0 : 1;
    return Math.max(this.#length - entries.length, least) - this.expected.size;
  }

  get #length(): number {
    return this.#max + Math.min(this.#max, LINE);
  }

  #isOurs([replica]: SlotHolder): boolean {
    return replica === this.#core.replica;
  }

  async #round(): Promise<number> {
    const { store, clock } = this.#core;
    const stored = await store.setting(this.#setting);
    const listed: SlotHolder[] = JSON.parse(stored ?? "[]");
    const holders = this.#shouldCheck(listed) ? await this.#leased(listed) : undefined;
    const entries = listed.filter((entry) => this.#stillCounts(entry, holders));
    const requests = [...this.#requests];
    const indexes = this.#join(requests, entries);
    const changed = entries.length > 0 ? JSON.stringify(entries) : undefined;
    if (changed !== stored && !(await store.swapSetting(this.#setting, stored, changed))) return 0;

    if (holders) this.#checkedAt = clock.now();
    if (changed !== stored || entries.length !== this.#entries?.length) this.#changedAt = clock.now();
    this.#entries = entries;
    for (const [number, request] of requests) {
      const index = indexes.get(number);
      request.set(index === undefined ? "refused" : index < request.max ? "granted" : "inLine");
    }
    const hasQueue = this.#host.hasQueue();
    if (hasQueue && this.#room > 0) this.#host.onRoom();
    if (!hasQueue && this.#requests.size + this.expected.size + indexes.size === 0) this.#host.onUnused();
    const isWaiting = hasQueue || this.expected.size > 0 || requests.some(([, request]) => request.isWaiting);
    if (isWaiting) return this.#pause(entries);
    this.#entries = undefined;
    return Infinity;
  }

  /** Only what other replicas do has to be polled for quickly, and the longer nothing has moved, the less often. */
  #pause(entries: readonly SlotHolder[]): number {
    const { clock, poll } = this.#core;
    const isAlone = entries.every((entry) => this.#isOurs(entry));
    const shortest = poll * Math.max(1 / LOOKS.each, this.#host.count() / LOOKS.together);
    const pause = isAlone ? Infinity : Math.max(shortest, (clock.now() - this.#changedAt) / 4);
    return Math.min(pause, PATIENCE * poll);
  }

  /** Adds the steps that may get in line to `entries`. Gives the index of each of this process's entries, by its number. */
  #join(requests: readonly (readonly [number, SlotRequest])[], entries: SlotHolder[]): Map<number, number> {
    const { clock, poll, replica } = this.#core;
    const indexes = new Map(entries.flatMap((entry, index) => (this.#isOurs(entry) ? [[entry[1], index]] : [])));
    const inLine = new Set(entries.slice(this.#max).map((entry) => entry[2]));
    const open = this.#host.hasQueue() ? this.#max : this.#length;
    const impatientSince = clock.now() - PATIENCE * poll;
    const steps = new Map<string, number>();
    for (const [, { taskId }] of requests) steps.set(taskId, (steps.get(taskId) ?? 0) + 1);
    for (const taskId of this.#turnsLeft.keys()) if (!steps.has(taskId)) this.#turnsLeft.delete(taskId);

    for (const [number, request] of requests) {
      const { taskId } = request;
      if (indexes.has(number) || request.state === "granted") continue;
      const isWoken = this.expected.delete(taskId);
      request.isEntitled ||= isWoken;
      const turnsLeft = isWoken ? (steps.get(taskId) ?? 0) / STEPS_A_TURN : (this.#turnsLeft.get(taskId) ?? 0);
      const mayRejoin = !inLine.has(taskId) && (turnsLeft > 0 || request.since <= impatientSince);
      if (!request.isEntitled && !mayRejoin && entries.length >= open) continue;
      if (entries.length >= this.#max) inLine.add(taskId);
      indexes.set(number, entries.push([replica, number, taskId, request.fence]) - 1);
      this.#turnsLeft.set(taskId, turnsLeft - 1);
      if (isWoken) this.#entries = entries;
    }
    return indexes;
  }

  /** A live replica takes out its own entries, so looking for those of a dead one is only worth it now and then. */
  #shouldCheck(entries: readonly SlotHolder[]): boolean {
    const { clock, poll } = this.#core;
    const others = entries.filter((entry) => !this.#isOurs(entry)).length;
    const isContended = others + this.#requests.size > this.#max || this.#host.hasQueue();
    return others > 0 && isContended && Math.abs(clock.now() - this.#checkedAt) >= PATIENCE * poll;
  }

  /** False for this process's steps that are over and, given `holders`, for others' whose task has changed hands. */
  #stillCounts(entry: SlotHolder, holders: ReadonlyMap<string, Head> | undefined): boolean {
    const [, number, taskId, fence] = entry;
    return this.#isOurs(entry) ? this.#requests.has(number) : !holders || holders.get(taskId)?.fence === fence;
  }

  /** Of the tasks in other replicas' entries, those that a process still runs. */
  async #leased(entries: readonly SlotHolder[]): Promise<Map<string, Head>> {
    const { store, agentId, lease } = this.#core;
    const ids = entries.flatMap((entry) => (this.#isOurs(entry) ? [] : entry[2]));
    const heads = (await this.#host.heads(ids)).filter(({ leased }) => leased);
    const leased = new Map(heads.map((head) => [head.id, head]));
    // Another agent that shares the limit may have no replica left to recover its tasks.
    for (const agent of new Set(heads.map((head) => head.agent).filter((each) => each !== agentId)))
      for (const { id } of await store.due({ agent, leased: true, horizon: -lease, limit: 10_000 })) leased.delete(id);
    return leased;
  }
}
