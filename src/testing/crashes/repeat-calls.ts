/** Carries a test's calls and streams across a crash, so that the test need not know of it. */
import { eachOf, type Transport } from "../../bindings/transport.ts";
import { eventsBetween } from "../../client/messages/catch-up.ts";
import { A2AError } from "../../protocol/errors.ts";
import { fold, type TaskFold } from "../../protocol/fold.ts";
import type { StreamResponse, Task } from "../../protocol/schema.ts";

export const LOST = Symbol("lost");

/** One life of an agent's process. */
export class Process {
  isDead = false;
  readonly #onDeath = new Set<(lost: typeof LOST) => void>();

  kill(): void {
    this.isDead = true;
    for (const tell of this.#onDeath) tell(LOST);
  }

  /** What comes of the work, or `LOST` if the process dies first. */
  async unlessLost<T>(work: () => Promise<T>): Promise<T | typeof LOST> {
    if (this.isDead) return LOST;
    let tell = (_: typeof LOST): void => {};
    try {
      return await new Promise((resolve, reject) => {
        tell = resolve;
        this.#onDeath.add(tell);
        work().then(resolve, reject);
      });
    } finally {
      this.#onDeath.delete(tell);
    }
  }
}

/** Does the work again in each new process, until one lives to finish it. */
export async function repeated<T>(nextProcess: () => Promise<Process>, work: () => Promise<T>): Promise<T> {
  for (;;) {
    const result = await (await nextProcess()).unlessLost(work);
    if (result !== LOST) return result;
  }
}

/** @param nextProcess Gives the process that is up, once there is one. */
export function repeatingTransport(transport: Transport, nextProcess: () => Promise<Process>): Transport {
  const unary: Transport["unary"] = (...call) => repeated(nextProcess, () => transport.unary(...call));

  /** The request again. A task that has ended meanwhile cannot be subscribed to, and is read. */
  async function* reopen(call: Parameters<Transport["stream"]>, seen: TaskFold | undefined): AsyncGenerator<unknown> {
    try {
      yield* eachOf(transport.stream(...call));
    } catch (error) {
      if (!(seen && error instanceof A2AError && error.code === "UNSUPPORTED_OPERATION")) throw error;
      yield { task: (await unary("getTask", { id: seen.id }, call[2])) as Task };
    }
  }

  async function* stream(...call: Parameters<Transport["stream"]>): AsyncGenerator<unknown[]> {
    let seen: TaskFold | undefined;
    for (;;) {
      const process = await nextProcess();
      const events = reopen(call, seen);
      try {
        for (;;) {
          const next = await process.unlessLost(() => events.next());
          if (next === LOST) break;
          if (next.done) return;
          // It comes from this library's own engine.
          const event: StreamResponse = next.value as StreamResponse;
          for (const unseen of seen && event.task ? eventsBetween(seen, event.task) : [event]) {
            seen = fold(seen, unseen);
            yield [unseen];
          }
        }
      } finally {
        if (!process.isDead) await events.return(undefined);
      }
    }
  }

  return { unary, stream };
}
