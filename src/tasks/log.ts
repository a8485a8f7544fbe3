import { isTerminal } from "../protocol/states.ts";
import type { Applied, Head, LogStore, Row } from "../store/ports/index.ts";
import { Batcher } from "../system/batcher.ts";
import { Budget } from "../system/budget.ts";
import type { Clock } from "../system/clock.ts";
import type { Ids } from "../system/ids.ts";
import type { Logger } from "../system/logger.ts";
import { DamagedRecord } from "./damage.ts";
import { isLastPage, type Loaded, readRecord, SMALL_PAGE } from "./read.ts";
import type { TaskRecord } from "./record.ts";
import type { DecodedRow } from "./rows.ts";
import { giveUp, type Write } from "./transitions.ts";

export interface LogSettings {
  readonly store: LogStore;
  readonly clock: Clock;
  readonly ids: Ids;
  readonly logger: Logger;
  /** Is told of each write once it is committed. */
  announce(write: Write, applied: Applied): void;
  /** The record of a task that runs or is suspended in this process, which saves reading its log again. */
  recordInMemory?(taskId: string): TaskRecord | undefined;
}

/** How much of long logs is being loaded at once. */
const LOADING_SIZE = 64 * 2 ** 20;

/** Commits the writes of all tasks in batches, and loads their records. */
export class TaskLog {
  readonly #settings: LogSettings;
  readonly #batcher: Batcher<Write, Applied | undefined>;
  readonly #isolated: Batcher<Write, Applied | undefined>;
  /** The tasks whose writes go one by one, since one of them may fail a whole commit. */
  readonly failing = new Set<string>();
  readonly #loading = new Budget(LOADING_SIZE, 2);

  constructor(settings: LogSettings) {
    this.#settings = settings;
    const commit = async (writes: readonly Write[]): Promise<(Applied | undefined)[]> => {
      const results = await settings.store.commit(writes.map(({ change }) => change));
      writes.forEach((write, index) => {
        const applied = results[index];
        if (applied) settings.announce(write, applied);
      });
      return results;
    };
    this.#batcher = new Batcher(settings.clock, commit, sizeOf);
    this.#isolated = new Batcher(settings.clock, commit);
  }

  /** Gives `undefined` when a guard does not hold. */
  commit(write: Write): Promise<Applied | undefined> {
    const { taskId, receipt, sole, create } = write.change;
    if (taskId !== undefined && this.failing.has(taskId)) return this.#isolated.submit([""], () => write);
    const keys = [taskId, receipt?.key, sole ? `context ${create?.contextId}` : undefined].filter(
      (key) => key !== undefined,
    );
    return this.#batcher.submit(keys, () => write);
  }

  /** Like `commit`, with the write made when its batch leaves, so that it holds all that is known by then. */
  commitLate(taskId: string, make: () => Write): Promise<Applied | undefined> {
    return this.#batcher.submit([taskId], make);
  }

  /**
   * Commits what `decide` gives, and has it decide again for as long as someone else writes first.
   * Gives the write that landed, or `undefined` once `decide` finds nothing to do.
   */
  async commitCurrent(decide: () => Promise<Write | undefined>): Promise<Write | undefined> {
    for (;;) {
      const write = await decide();
      if (!write || (await this.commit(write))) return write;
    }
  }

  /** A task whose log is damaged is failed by whoever finds it so. */
  load(id: string): Promise<Loaded | undefined> {
    return this.withLoaded(id, (loaded) => loaded);
  }

  /**
   * Like `load`, for work that holds on to the record while it waits. A long log counts against the budget for loading
   * until `work` is done, so `work` must not wait for another load.
   */
  async withLoaded<T>(id: string, work: (loaded: Loaded | undefined) => T | Promise<T>): Promise<T> {
    const { store, recordInMemory } = this.#settings;
    let known = recordInMemory?.(id);
    let page = await store.read(id, { after: known?.position, ...SMALL_PAGE });
    // Journals that are over need not be read.
    if (known && page && page.head.start > known.position) {
      known = undefined;
      page = await store.read(id, SMALL_PAGE);
    }
    if (!page) return work(undefined);
    const first = page;
    const use = async (): Promise<T> => {
      const loaded = await readRecord(store, first, known);
      return work(loaded?.record instanceof DamagedRecord ? await this.#giveUp(loaded.head, loaded.record) : loaded);
    };
    const isShort = isLastPage(first) && (known || first.head.size <= SMALL_PAGE.size);
    return isShort ? use() : this.#loading.run(first.head.size, use);
  }

  async #giveUp(head: Head, record: DamagedRecord): Promise<Loaded | undefined> {
    const { store, ids, logger } = this.#settings;
    const applied = await this.commit(giveUp(head, ids.time()));
    // A success without its results would mislead.
    if (head.state === "TASK_STATE_COMPLETED") throw record.error;
    if (isTerminal(head.state)) return { head, record };
    if (applied)
      logger.error({ err: record.error, taskId: head.id }, "A task has failed, because its stored log is damaged");
    const [failed] = await store.heads([head.id]);
    return failed && this.#giveUp(failed, new DamagedRecord(failed, record.error.cause));
  }
}

export function sizeOf({ change }: Write): number {
  let size = 0;
  for (const { data } of change.append ?? []) size += data.length;
  return size;
}

/** The rows of a write that took the log to `end`, without reading them back. */
export function rowsOf({ change, entries }: Write, end: number): DecodedRow[] {
  const start = end - entries.length;
  let done = 0;
  return (change.append ?? []).map(({ count, key, data }) => {
    done += count;
    return { position: start + done, key, entries: entries.slice(done - count, done), size: data.length };
  });
}

/** Whether `rows` begin with those of this write, which has some. That tells whether it landed, if its answer was lost. */
export function beginWith(rows: readonly Row[], { change }: Write): boolean {
  return change.append?.every(({ data }, index) => data === rows[index]?.data) === true;
}
