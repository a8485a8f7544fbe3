import type { Head } from "../../store/ports/index.ts";
import { Loop } from "../../system/loop.ts";
import type { Core } from "../core.ts";
import type { SlotRequest } from "../run/slot-request.ts";

/** A step that has a slot or is in line for one. It counts for as long as its task is leased at this fence. */
type SlotHolder = readonly [replica: string, number: number, taskId: string, fence: number];

export interface SemaphoreEvents {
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
  readonly #events: SemaphoreEvents;
  readonly #loop: Loop;
  readonly #requests = new Map<number, SlotRequest>();
  #max: number;
  /** The list as last seen. */
  #entries: readonly SlotHolder[] | undefined;
  #changedAt = 0;

  constructor(core: Core, key: string, max: number, events: SemaphoreEvents) {
    this.#core = core;
    this.#setting = `limit ${key}`;
    this.#max = max;
    this.#events = events;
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

  /** However long the line is, each process may have one step in it, so that none is starved by the others. */
  get #room(): number {
    const entries = this.#entries ?? [];
    const least = entries.slice(this.#max).some((entry) => this.#isOurs(entry)) ? 0 : 1;
    return Math.max(this.#length - entries.length, least) - this.expected.size;
  }

  get #length(): number {
    return this.#max + Math.min(this.#max, LINE);
  }

  #isOurs([replica]: SlotHolder): boolean {
    return replica === this.#core.replica;
  }

  async #round(): Promise<number> {
    const { store, clock, poll, replica } = this.#core;
    const stored = await store.setting(this.#setting);
    const entries = await this.#stillWanted(JSON.parse(stored ?? "[]"));
    const requests = [...this.#requests];
    const indexes = new Map(entries.flatMap((entry, index) => (this.#isOurs(entry) ? [[entry[1], index]] : [])));
    for (const [number, request] of requests) {
      if (indexes.has(number) || request.state === "granted" || !this.#mayJoin(request, entries)) continue;
      indexes.set(number, entries.push([replica, number, request.taskId, request.fence]) - 1);
      if (this.expected.delete(request.taskId)) this.#entries = entries;
    }
    const changed = entries.length > 0 ? JSON.stringify(entries) : undefined;
    if (changed !== stored && !(await store.swapSetting(this.#setting, stored, changed))) return 0;

    if (changed !== stored || entries.length !== this.#entries?.length) this.#changedAt = clock.now();
    this.#entries = entries;
    for (const [number, request] of requests) {
      const index = indexes.get(number);
      request.set(index === undefined ? "refused" : index < request.max ? "granted" : "inLine");
    }
    const hasQueue = this.#events.hasQueue();
    if (hasQueue && this.#room > 0) this.#events.onRoom();
    if (!hasQueue && this.#requests.size + this.expected.size + indexes.size === 0) this.#events.onUnused();
    // Only what other replicas do has to be polled for, and the longer nothing has moved, the less often.
    const isAlone = entries.every((entry) => this.#isOurs(entry));
    const pause = isAlone ? Infinity : Math.max(poll / 10, (clock.now() - this.#changedAt) / 4);
    return Math.min(pause, PATIENCE * poll);
  }

  #mayJoin(request: SlotRequest, entries: readonly SlotHolder[]): boolean {
    const { clock, poll } = this.#core;
    const { taskId } = request;
    request.isEntitled ||= this.expected.has(taskId);
    if (request.isEntitled || entries.length < (this.#events.hasQueue() ? request.max : this.#length)) return true;
    const isInLine = (): boolean => entries.slice(request.max).some((entry) => entry[2] === taskId);
    return clock.now() - request.since >= PATIENCE * poll && !isInLine();
  }

  /** Leaves out this process's steps that are over and, if anyone has to wait, others' whose task has changed hands. */
  async #stillWanted(entries: readonly SlotHolder[]): Promise<SlotHolder[]> {
    const others = entries.filter((entry) => !this.#isOurs(entry));
    const isContended = others.length + this.#requests.size > this.#max || this.#events.hasQueue();
    const holders = isContended && others.length > 0 ? await this.#leased(others) : undefined;
    return entries.filter((entry) => {
      const [, number, taskId, fence] = entry;
      return this.#isOurs(entry) ? this.#requests.has(number) : !holders || holders.get(taskId)?.fence === fence;
    });
  }

  /** Of these entries' tasks, those that a process still runs. */
  async #leased(entries: readonly SlotHolder[]): Promise<Map<string, Head>> {
    const { store, agentId, lease } = this.#core;
    const heads = (await store.heads([...new Set(entries.map((entry) => entry[2]))])).filter(({ leased }) => leased);
    const leased = new Map(heads.map((head) => [head.id, head]));
    // Another agent that shares the limit may have no replica left to recover its tasks.
    for (const agent of new Set(heads.map((head) => head.agent).filter((each) => each !== agentId)))
      for (const { id } of await store.due({ agent, leased: true, horizon: -lease, limit: 10_000 })) leased.delete(id);
    return leased;
  }
}
