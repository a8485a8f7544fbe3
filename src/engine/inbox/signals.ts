/** How a wait is ended from outside its handler, on any replica: by the application, a callback, or another agent. */
import { A2AError, taskNotFound, taskRefuses } from "../../protocol/errors.ts";
import { isUuid } from "../../protocol/repeats.ts";
import type { Json } from "../../protocol/shape.ts";
import { isTerminal, stateInWords } from "../../protocol/states.ts";
import { digest } from "../../system/ids.ts";
import type { Wait, WaitId } from "../../tasks/entries.ts";
import type { Loaded } from "../../tasks/read.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import type { Write } from "../../tasks/transitions.ts";
import * as transitions from "../../tasks/transitions.ts";
import type { Core } from "../core.ts";
import type { Scheduler } from "../queue/scheduler.ts";
import type { WatchOutcome } from "../remote-watcher.ts";

/** Signals that no wait has taken yet, for one task. */
const UNTAKEN_LIMIT = 1000;

function checkOpen(record: TaskRecord): void {
  if (isTerminal(record.state)) throw taskRefuses(record.id, `has ended as ${stateInWords(record.state)}`);
}

/** A wait for a credential is open again when its status shows it: the process that held the credential is gone. */
function isOpen(record: TaskRecord, { key }: Wait): boolean {
  return !record.journal.ended.has(key) || record.awaits === key;
}

function openWait({ journal, awaits }: TaskRecord, name: string): Wait | undefined {
  const shown = awaits === undefined ? undefined : journal.waits.get(awaits);
  return shown?.name === name ? shown : [...journal.openWaits.values()].find((wait) => wait.name === name);
}

export class Signals {
  readonly #core: Core;
  readonly #scheduler: Scheduler;

  constructor(core: Core, scheduler: Scheduler) {
    this.#core = core;
    this.#scheduler = scheduler;
  }

  /** Records a value for the task's next `waitFor(name)`, which need not have begun. */
  signal(taskId: string, name: string, value: Json | undefined, id: string | undefined): Promise<void> {
    if (typeof name !== "string") throw new TypeError("signal takes a task's id, the name of a wait, and a value");
    const { store, ids, limits } = this.#core;
    return this.#change(taskId, async ({ head, record }) => {
      if (
        id !== undefined &&
        (record.signalIds?.has(id) || (await store.receipt(transitions.signalReceiptKey(taskId, id))))
      )
        return undefined;
      checkOpen(record);
      if (!record.turn.durable) throw taskRefuses(taskId, "is not durable, so it cannot wait for a signal");
      if ((record.signals?.size ?? 0) >= UNTAKEN_LIMIT)
        throw taskRefuses(taskId, `has ${UNTAKEN_LIMIT} signals that it has not taken`);
      if (record.size > limits.logBytes)
        throw taskRefuses(taskId, `has a log larger than limits.logBytes of ${limits.logBytes}`);
      const wait = openWait(record, name);
      if (wait?.auth)
        throw taskRefuses(
          taskId,
          `waits for a credential under ${JSON.stringify(name)}. Use authorize, which does not store it.`,
        );
      const now = ids.time();
      return transitions.signal(head, { name, value, id, at: now.instant }, wait !== undefined, now);
    });
  }

  /** Hands a credential to the task's open `waitFor(name, { auth })`. */
  authorize(taskId: string, name: string, credential: Json | undefined): Promise<void> {
    return this.#change(taskId, (loaded) => {
      checkOpen(loaded.record);
      const wait = openWait(loaded.record, name);
      if (!wait?.auth) throw taskRefuses(taskId, `is not waiting for a credential under ${JSON.stringify(name)}`);
      return this.#end(loaded, wait, credential);
    });
  }

  /** Ends the wait that `token` belongs to. A repeat changes nothing and succeeds. */
  callback(taskId: string, token: string, value: Json | undefined): Promise<void> {
    return this.#change(taskId, (loaded) => {
      const { record } = loaded;
      const wait = record.journal.callbacks.get(digest(token));
      if (!wait) throw taskNotFound(taskId);
      if (record.journal.ended.get(wait.key)?.expired)
        throw taskRefuses(taskId, "has stopped waiting for this callback");
      if (!isOpen(record, wait)) return undefined;
      checkOpen(record);
      return this.#end(loaded, wait, value);
    });
  }

  /** Ends a wait for another agent's question, unless it is over already. */
  async endWatched({ taskId, journalNumber, key }: WaitId, outcome: WatchOutcome): Promise<void> {
    const { log, ids } = this.#core;
    const write = await log.commitCurrent(async () => {
      const loaded = await log.load(taskId);
      if (!loaded || loaded.record.journalNumber !== journalNumber) return undefined;
      const { record } = loaded;
      const isOver = isTerminal(record.state) || record.betweenTurns || record.journal.ended.has(key);
      return isOver ? undefined : transitions.endWait(loaded, { key, ...outcome }, ids.time());
    });
    if (write) this.#scheduler.changed(taskId, write);
  }

  /** Commits what `decide` makes of the task, and has it decide again for as long as others write first. */
  async #change(taskId: string, decide: (loaded: Loaded) => Decision | Promise<Decision>): Promise<void> {
    const { log, agentId } = this.#core;
    const write = await log.commitCurrent(async () => {
      for (;;) {
        const loaded = isUuid(taskId) ? await log.load(taskId) : undefined;
        if (loaded?.head.agent !== agentId) throw taskNotFound(taskId);
        const decision = await decide(loaded);
        if (decision !== "overtaken") return decision;
      }
    });
    if (write) this.#scheduler.changed(taskId, write);
  }

  async #end(loaded: Loaded, { key, auth }: Wait, value: Json | undefined): Promise<Decision> {
    const { ids, vault } = this.#core;
    const { head, record } = loaded;
    if (!auth || value === undefined) return transitions.endWait(loaded, { key, value }, ids.time());

    // The credential stays in this process, so the task has to run here.
    const outcome = { key, withheld: true } as const;
    vault.put({ taskId: head.id, journalNumber: record.journalNumber, key }, value);
    if (this.#scheduler.runOf(head.id)) return transitions.endWait(loaded, outcome, ids.time());
    if (head.leased)
      throw new A2AError("UNAVAILABLE", `Task ${head.id} is at work on another replica. Try again.`, { retryAfter: 1 });
    const taken = await this.#scheduler.take(
      record,
      (start) => transitions.endWaitAndRun(loaded, outcome, start),
      "resumed",
    );
    return taken ? undefined : "overtaken";
  }
}

/** A write to commit, nothing more to do, or a task that changed while it was being taken. */
type Decision = Write | undefined | "overtaken";
