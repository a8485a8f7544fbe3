import type { Applied, Change, Head, Range, Store } from "../store/port.ts";
import { Batcher } from "./batcher.ts";
import type { Clock } from "./clock.ts";
import { type Encoded, fromRow, submitted, toRow } from "./entries.ts";
import { TaskRecord } from "./record.ts";

/** A change whose row and status follow from its entries. */
export interface Write extends Omit<Change, "append" | "status"> {
  readonly entries: readonly Encoded[];
}

export interface Loaded {
  readonly head: Head;
  readonly record: TaskRecord;
}

/** Reads and writes task logs. Every write of the engine passes through here, and is announced once it is committed. */
export class TaskLog {
  readonly #store: Store;
  readonly #batcher: Batcher<Change, Applied | undefined>;
  readonly #announce: (write: Write, applied: Applied) => void;

  constructor(store: Store, clock: Clock, announce: (write: Write, applied: Applied) => void) {
    this.#store = store;
    this.#announce = announce;
    this.#batcher = new Batcher(
      clock,
      (changes) => store.commit(changes),
      ({ append }) => (append ? append.outline.length + append.bulk.length : 0),
    );
  }

  /** Gives `undefined` when a guard does not hold. */
  write(write: Write): Promise<Applied | undefined> {
    const keys = [write.taskId, write.receipt?.key].filter((key) => key !== undefined);
    return this.writeLate(keys, () => write);
  }

  /** Like `write`, with the write made at the last moment, so that it holds all that is known by then. */
  async writeLate(keys: readonly string[], make: () => Write): Promise<Applied | undefined> {
    let write: Write | undefined;
    const applied = await this.#batcher.submit(keys, () => {
      write = make();
      return toChange(write);
    });
    if (applied && write) this.#announce(write, applied);
    return applied;
  }

  /** A task as it stands or, with `until`, as it stood at that position. */
  async load(id: string, range?: Pick<Range, "outlineOnly"> & { until?: number }): Promise<Loaded | undefined> {
    const log = await this.#store.read(id, range);
    if (!log) return undefined;
    const { head } = log;
    let record: TaskRecord | undefined;
    for (const row of log.rows) {
      if (row.position > (range?.until ?? head.position)) break;
      for (const entry of fromRow(row)) {
        if (record) record.apply(entry);
        else if ("turn" in entry) record = new TaskRecord(id, head.contextId, head, entry.turn);
      }
    }
    if (!record) throw new Error(`The stored log of task ${id} has no first message`);
    return { head, record };
  }
}

function toChange(write: Write): Change {
  let status: ReturnType<typeof submitted> | undefined;
  for (const { entry } of write.entries) {
    if ("status" in entry) status = entry.status;
    else if ("turn" in entry) status = submitted(entry.turn);
  }
  return {
    taskId: write.taskId,
    create: write.create,
    ifFence: write.ifFence,
    ifPosition: write.ifPosition,
    ifDue: write.ifDue,
    ifOpen: write.ifOpen,
    append: write.entries.length > 0 ? toRow(write.entries) : undefined,
    status: status && { state: status.state, at: Date.parse(status.timestamp ?? "") },
    assign: write.assign,
    renew: write.renew,
    receipt: write.receipt,
    webhook: write.webhook,
  };
}
