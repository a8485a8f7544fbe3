import { isTransient } from "../client/calls/retries.ts";
import type { Client } from "../client/client.ts";
import type { TaskStatus } from "../protocol/schema.ts";
import { sameQuestion } from "../protocol/states.ts";
import { atMost, systemClock } from "../system/clock.ts";
import type { TaskContext } from "../tasks/context.ts";
import type { Outcome, WaitId } from "../tasks/entries.ts";
import { reschedule, WATCH_LEASE } from "../tasks/transitions.ts";
import { PATIENCE, type Peers } from "./peers.ts";
import { recordError } from "./recorded-error.ts";

/** A question that a task at another agent asks. */
export interface RemoteQuestion {
  readonly agent: string | Client;
  readonly taskId: string;
  readonly status: TaskStatus;
  /** Whether our own caller has been asked it too. Then trouble with the other agent does not end the wait. */
  readonly isForwarded: boolean;
}

export type WatchOutcome = Pick<Outcome, "value" | "error">;

/** The value of a wait whose question has been answered at the other agent. */
export const ANSWERED = { state: "answered" } as const;

interface Watch {
  readonly wait: WaitId;
  question: RemoteQuestion;
  readonly since: number;
  nextLook: number;
  unreachableSince?: number;
  cancelTimer?: () => void;
}

/** A task that this process has suspended, and keeps from falling due. */
interface Suspension {
  readonly fence: number;
  /** When it is due in any case. */
  readonly until: number;
  dueAt: number;
}

/** The least and the most time between two looks. In between it is a quarter of the wait so far. */
const PAUSE = { first: 100, last: 10_000 };
const LOOK_TIMEOUT = 30_000;
/** How long an answer waits to learn whether its question is still open. */
const CHECK_TIMEOUT = 2000;

/**
 * Polls other agents for the questions that tasks wait on, and ends a wait once its question has been answered there. It
 * needs no handler, so such a task is not replayed until then. If this process stops, the task falls due, and the
 * process that replays it goes on watching.
 */
export class RemoteWatcher {
  readonly #context: TaskContext;
  readonly #peers: Peers;
  readonly #endWait: (wait: WaitId, outcome: WatchOutcome) => Promise<void>;
  readonly #tasks = new Map<string, { readonly watches: Map<string, Watch>; suspension?: Suspension }>();

  constructor(context: TaskContext, peers: Peers, endWait: (wait: WaitId, outcome: WatchOutcome) => Promise<void>) {
    this.#context = context;
    this.#peers = peers;
    this.#endWait = endWait;
  }

  /** Begins to watch. If it does already, its next look stays when it was, however often the task wakes. */
  watch(wait: WaitId, question: RemoteQuestion): void {
    const task = this.#tasks.get(wait.taskId) ?? { watches: new Map<string, Watch>() };
    const earlier = task.watches.get(wait.key);
    if (earlier?.wait.journalNumber === wait.journalNumber) {
      // A replay may have made a client with fresher credentials.
      earlier.question = question;
      return;
    }
    earlier?.cancelTimer?.();
    const now = this.#context.clock.now();
    const watch = { wait, question, since: now, nextLook: now };
    this.#tasks.set(wait.taskId, task);
    task.watches.set(wait.key, watch);
    this.#lookLater(watch);
  }

  /** Stops watching for one of a task's waits, or for all of them. */
  stop(taskId: string, key?: string): void {
    const watches = this.#tasks.get(taskId)?.watches;
    if (!watches) return;
    for (const each of key === undefined ? [...watches.keys()] : [key]) {
      watches.get(each)?.cancelTimer?.();
      watches.delete(each);
    }
    if (watches.size === 0) this.#tasks.delete(taskId);
  }

  /** The task has been suspended at this fence or, without one, runs here again. */
  setSuspension(taskId: string, suspension: Suspension | undefined): void {
    const task = this.#tasks.get(taskId);
    if (!task) return;
    task.suspension = suspension;
    for (const watch of task.watches.values()) void this.#keepSuspended(watch);
  }

  /** Looks at once, if this process watches for that wait, and says whether the question has been answered there. */
  async isAnswered(taskId: string, key: string): Promise<boolean> {
    const watch = this.#tasks.get(taskId)?.watches.get(key);
    if (!watch) return false;
    let outcome: WatchOutcome | undefined;
    const looking = this.#look(watch).then((found) => (outcome = found));
    await atMost(this.#context.clock, CHECK_TIMEOUT, looking);
    if (outcome) void this.#end(watch, outcome);
    return outcome !== undefined;
  }

  /** Stops watching, and makes the tasks due at once, for another process to go on. */
  async handOver(): Promise<void> {
    const { log, ids } = this.#context;
    const now = ids.time();
    const writes = [...this.#tasks].flatMap(([id, { suspension }]) =>
      suspension ? reschedule(id, suspension.fence, now.instant, now) : [],
    );
    this.close();
    // If the store is away, they fall due a little later.
    await Promise.allSettled(writes.map((write) => log.commit(write)));
  }

  close(): void {
    for (const taskId of [...this.#tasks.keys()]) this.stop(taskId);
  }

  #isCurrent(watch: Watch): boolean {
    return this.#tasks.get(watch.wait.taskId)?.watches.get(watch.wait.key) === watch;
  }

  #lookLater(watch: Watch): void {
    const { clock, poll } = this.#context;
    // An answer to a forwarded question is checked when it comes, so that one need not be polled more often than the store.
    const longest = watch.question.isForwarded ? Math.max(PAUSE.last, poll) : PAUSE.last;
    const pause = Math.min(Math.max((clock.now() - watch.since) / 4, PAUSE.first), longest);
    // The other agent goes on in real time, even where this one has a test's clock.
    const timers = [...new Set([clock, systemClock])].map((each) => each.after(pause, () => void this.#poll(watch)));
    watch.cancelTimer?.();
    watch.cancelTimer = () => {
      for (const cancel of timers) cancel();
    };
    watch.nextLook = clock.now() + pause;
    void this.#keepSuspended(watch);
  }

  async #poll(watch: Watch): Promise<void> {
    watch.cancelTimer?.();
    const outcome = await this.#look(watch);
    if (!this.#isCurrent(watch)) return;
    if (outcome) await this.#end(watch, outcome);
    else this.#lookLater(watch);
  }

  async #end(watch: Watch, outcome: WatchOutcome): Promise<void> {
    try {
      await this.#endWait(watch.wait, outcome);
      if (this.#isCurrent(watch)) this.stop(watch.wait.taskId, watch.wait.key);
    } catch {
      // The store has logged its failure.
      if (this.#isCurrent(watch)) this.#lookLater(watch);
    }
  }

  /** Gives how the wait ends, if it does. */
  async #look(watch: Watch): Promise<WatchOutcome | undefined> {
    const { agent, taskId: id, status, isForwarded } = watch.question;
    try {
      const client = typeof agent === "string" ? await this.#peers.at(agent) : agent;
      this.#peers.remember(typeof agent === "string" ? agent : agent.url, id, client);
      const task = await client.getTask({ id, historyLength: 0 }, { timeout: LOOK_TIMEOUT });
      watch.unreachableSince = undefined;
      return sameQuestion(task.status, status) ? undefined : { value: ANSWERED };
    } catch (error) {
      const now = this.#context.clock.now();
      watch.unreachableSince ??= now;
      const isLasting = !isTransient(error) || now > watch.unreachableSince + PATIENCE;
      return isLasting && !isForwarded ? { error: recordError(error) } : undefined;
    }
  }

  /** Keeps the task from falling due before its next look is over. If someone else has had it since, they watch for it. */
  async #keepSuspended({ wait: { taskId }, nextLook }: Watch): Promise<void> {
    const { log, ids } = this.#context;
    const suspension = this.#tasks.get(taskId)?.suspension;
    if (!suspension || suspension.dueAt >= Math.min(nextLook + WATCH_LEASE / 2, suspension.until)) return;
    suspension.dueAt = Math.min(nextLook + WATCH_LEASE / 2, suspension.until);
    // If the store is away, the task falls due, which costs only a replay.
    const isOurs = await log
      .commit(reschedule(taskId, suspension.fence, suspension.dueAt, ids.time()))
      .catch(() => true);
    if (!isOurs && this.#tasks.get(taskId)?.suspension === suspension) this.stop(taskId);
  }
}
