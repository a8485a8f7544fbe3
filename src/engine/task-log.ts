import type { Applied, Change, Detail, Head, Row, Store } from "../store/port.ts";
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

  async load(id: string): Promise<Loaded | undefined> {
    const log = await this.#store.read(id);
    return log && { head: log.head, record: recordOf(log.head, log.rows) };
  }

  /** Each task as it stood at its head's position, in one read. Any that has been deleted since is left out. */
  async loadAt(heads: readonly Head[], detail?: Detail): Promise<TaskRecord[]> {
    if (heads.length === 0) return [];
    const logs = await this.#store.logs(
      heads.map(({ id }) => id),
      detail,
    );
    return heads.flatMap((head) => {
      const rows = logs.get(head.id);
      return rows ? recordOf(head, rows) : [];
    });
  }
}

export function recordOf(head: Head, rows: readonly Row[]): TaskRecord {
  let record: TaskRecord | undefined;
  for (const row of rows) {
    if (row.position > head.position) break;
    for (const entry of fromRow(row)) {
      if (record) record.apply(entry);
      else if ("turn" in entry) record = new TaskRecord(head.id, head.contextId, head, entry.turn);
    }
  }
  if (!record) throw new Error(`The stored log of task ${head.id} has no first message`);
  return record;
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
