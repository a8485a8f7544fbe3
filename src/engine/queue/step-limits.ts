import type { Head } from "../../store/ports/index.ts";
import { Batcher } from "../../system/batcher.ts";
import type { Core } from "../core.ts";
import type { SlotRequest } from "../run/slot-request.ts";
import type { Backlog } from "./backlog.ts";
import { Semaphore } from "./semaphore.ts";

/** The step limits that this process's steps, or the tasks in its queues, have to do with at the moment. */
export class StepLimits {
  readonly #core: Core;
  readonly #backlog: Backlog;
  readonly #onRoom: () => void;
  readonly #semaphores = new Map<string, Semaphore>();
  readonly #heads: Batcher<readonly string[], Head[]>;
  #requests = 0;
  #closed = false;

  constructor(core: Core, backlog: Backlog, onRoom: () => void) {
    this.#core = core;
    this.#backlog = backlog;
    this.#onRoom = onRoom;
    this.#heads = new Batcher(core.clock, async (batch) => {
      const heads = new Map((await core.store.heads([...new Set(batch.flat())])).map((head) => [head.id, head]));
      return batch.map((ids) => ids.flatMap((id) => heads.get(id) ?? []));
    });
  }

  request(request: SlotRequest): void {
    this.of(request).add(++this.#requests, request);
  }

  of({ key, max }: { readonly key: string; readonly max: number }): Semaphore {
    const known = this.#semaphores.get(key);
    if (known) return known;
    const semaphore = new Semaphore(this.#core, key, max, {
      count: () => this.#semaphores.size,
      heads: (ids) => this.#heads.submit([], () => ids),
      hasQueue: () => this.#backlog.hasWaitersFor(key),
      onRoom: this.#onRoom,
      onUnused: () => {
        this.#semaphores.delete(key);
        void semaphore.stop();
      },
    });
    this.#semaphores.set(key, semaphore);
    if (this.#closed) void semaphore.stop();
    return semaphore;
  }

  /** The task does not run here, so it is not about to ask for a slot under this key. */
  unexpect(key: string, taskId: string): void {
    this.#semaphores.get(key)?.expected.delete(taskId);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(Array.from(this.#semaphores.values(), (semaphore) => semaphore.stop()));
  }
}
