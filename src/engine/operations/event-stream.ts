import { TaskFold } from "../../protocol/fold.ts";
import type { StreamResponse, TaskState } from "../../protocol/schema.ts";
import { share } from "../../protocol/shared-encodings.ts";
import { type Entry, interjectionOf, isOutput, replyOf, toEvent, wholeStatus } from "../../tasks/entries.ts";
import type { FeedRow, Feeds, Follower } from "../../tasks/feeds.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import type { Reader } from "../../tasks/view.ts";
import type { Core } from "../core.ts";
import type { Scheduler } from "../queue/scheduler.ts";

export type EndsAt = (state: TaskState, outOfBand: boolean) => boolean;
type NextEvent = IteratorResult<StreamResponse>;

/** Where a task stood when its snapshot was taken. A running task's record moves on. */
export type StartingPoint = Pick<TaskRecord, "id" | "contextId" | "position" | "state" | "outOfBand">;

export function startingPointOf({ id, contextId, position, state, outOfBand }: TaskRecord): StartingPoint {
  return { id, contextId, position, state, outOfBand };
}

export interface StreamPlan {
  readonly from: StartingPoint;
  readonly reader: Reader;
  readonly opening: readonly StreamResponse[];
  readonly endsAt: EndsAt;
  /** Give nothing before the entry that decides between a task and a bare Message. */
  readonly withheld?: boolean;
  /** Gets what no event carries: the task's metadata, and the messages of its inbox. */
  readonly fold?: TaskFold;
}

/** Runs at the first `next()`, and gives what to stream, or the stream's only event. */
type Begin = () => Promise<StreamPlan | { readonly only: StreamResponse }>;

/**
 * A plan's `opening`, then the events after its starting point, until the end or until the caller leaves.
 * Not a generator, which would hold on to the request, the whole task and the last event for as long as it waits.
 */
export class EventStream implements AsyncIterableIterator<StreamResponse> {
  readonly #feeds: Feeds;
  readonly #scheduler: Scheduler;
  readonly #signal: AbortSignal;
  #begin: Begin | undefined;
  #following:
    | (Pick<StartingPoint, "id" | "contextId"> &
        Pick<StreamPlan, "reader" | "endsAt" | "fold"> & { follower: Follower })
    | undefined;
  /** The next one is last. */
  #ready: StreamResponse[] = [];
  #held: StreamResponse[] | undefined;
  #left = false;

  constructor({ feeds }: Core, scheduler: Scheduler, signal: AbortSignal, begin: Begin) {
    this.#feeds = feeds;
    this.#scheduler = scheduler;
    this.#signal = signal;
    this.#begin = begin;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  /** It waits outside any async function, whose frame every idle stream would keep. */
  next(): Promise<NextEvent> {
    const idle = this.#ready.length === 0 ? this.#following?.follower.idle() : undefined;
    return idle ? idle.then(this.#step.bind(this)) : this.#step();
  }

  async #step(): Promise<NextEvent> {
    try {
      if (this.#begin) await this.#open(this.#begin);
      while (this.#ready.length === 0 && this.#following) await this.#advance(this.#following.follower);
    } catch (error) {
      this.#leave();
      throw error;
    }
    const value = this.#ready.pop();
    return value ? { done: false, value } : { done: true, value };
  }

  async return(): Promise<NextEvent> {
    this.#leave();
    this.#ready = [];
    return { done: true, value: undefined };
  }

  async #open(begin: Begin): Promise<void> {
    this.#begin = undefined;
    const plan = await begin();
    if ("only" in plan) return void this.#ready.push(plan.only);
    const { reader, opening, endsAt, withheld, fold } = plan;
    const { id, contextId, position, state, outOfBand } = plan.from;
    const ended = endsAt(state, outOfBand);
    if (!ended && (this.#left || this.#signal.aborted)) return;
    if (withheld && !ended) this.#held = [...opening];
    else this.#ready = opening.toReversed();
    if (ended) return;
    const follower = this.#feeds.join(id, position, this.#scheduler.runOf(id)?.writer.position !== position);
    this.#following = { id, contextId, reader, endsAt, fold, follower };
    this.#signal.addEventListener("abort", this.#leave);
  }

  #advance(follower: Follower): void | Promise<void> {
    const rows = follower.next();
    if (rows instanceof Promise) return rows;
    const events: StreamResponse[] = [];
    if (!rows?.every((row) => this.#add(row, events))) this.#leave();
    this.#ready = events.reverse();
  }

  /** Adds what the caller is told of a row to `events`, and says whether the stream goes on. */
  #add(row: FeedRow, events: StreamResponse[]): boolean {
    if (!this.#following) return false;
    const { id, contextId, reader, endsAt, fold } = this.#following;
    const told = eventsOf(row, id, contextId);
    return row.entries.every((entry, index) => {
      if ("annotation" in entry) fold?.annotate(entry.annotation);
      const interjection = fold && interjectionOf(entry);
      if (interjection) fold.history.push(interjection);
      if (this.#held && isOutput(entry)) {
        const message = replyOf(entry);
        if (message) return void events.push({ message });
        for (const early of this.#held) events.push(annotated(early, entry));
        this.#held = undefined;
      }
      const event =
        reader === "guest" && "status" in entry
          ? toEvent({ ...entry, status: wholeStatus(entry) }, row.position, id, contextId)
          : told[index];
      if (event) (this.#held ?? events).push(event);
      return !("status" in entry && endsAt(entry.status.state, entry.outOfBand === true));
    });
  }

  readonly #leave = (): void => {
    this.#left = true;
    this.#begin = undefined;
    if (!this.#following) return;
    const { id, follower } = this.#following;
    this.#following = undefined;
    this.#signal.removeEventListener("abort", this.#leave);
    follower.stop();
    this.#feeds.leave(id, follower);
  };
}

/** The event of each entry, if it has one. All the followers of a row get the same objects. */
function eventsOf(row: FeedRow, taskId: string, contextId: string): readonly (StreamResponse | undefined)[] {
  if (row.events) return row.events;
  row.events = row.entries.map((entry) => toEvent(entry, row.position, taskId, contextId));
  if (row.shared) for (const event of row.events) share(event);
  return row.events;
}

function annotated(event: StreamResponse, entry: Entry): StreamResponse {
  if (!event.task || !("annotation" in entry)) return event;
  const fold = new TaskFold(event.task);
  fold.annotate(entry.annotation);
  return { task: fold.snapshot() };
}
