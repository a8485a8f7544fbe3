import type { Transport } from "../bindings/transport.ts";
import { isObject } from "../protocol/decode.ts";
import type { Change, Store } from "../store/ports/index.ts";
import { queueNamed } from "../tasks/queues.ts";
import { decodeRow } from "../tasks/rows.ts";
import type { ManualClock } from "./manual-clock.ts";

/** Fails the calls that wait for a held task. A test has no other replica to take it, so they would wait for ever. */
export class HeldTasks {
  readonly #clock: ManualClock;
  readonly #errorFor: (taskId: string) => Error;
  readonly #held = new Set<string>();
  /** By the id of a task's first message, which is all that the call that sent it knows. */
  readonly #taskIds = new Map<unknown, string>();
  readonly #checks = new Set<() => void>();

  constructor(clock: ManualClock, errorFor: (taskId: string) => Error) {
    this.#clock = clock;
    this.#errorFor = errorFor;
  }

  /** The same store, whose commits tell which tasks are held. */
  watching(store: Store): Store {
    return {
      ...store,
      commit: async (changes) => {
        const results = await store.commit(changes);
        for (const [index, change] of changes.entries()) if (results[index]) this.#note(change);
        return results;
      },
    };
  }

  /** The same transport, but that a blocking send or a stream fails once it has nothing to wait for but a held task. */
  guarding(transport: Transport): Transport {
    const unlessHeld = this.#unlessHeld.bind(this);
    return {
      unary(name, request, outbound) {
        const reply = transport.unary(name, request, outbound);
        return name === "sendMessage" && isBlocking(request) ? unlessHeld(request, reply, false) : reply;
      },
      async *stream(name, request, outbound) {
        const batches = transport.stream(name, request, outbound)[Symbol.asyncIterator]();
        try {
          // The first event shows the task as it is, held or not.
          for (let next = await batches.next(); !next.done; next = await unlessHeld(request, batches.next(), true))
            yield next.value;
        } finally {
          // It would wait behind a `next` that has been given up.
          void batches.return?.().catch(() => {});
        }
      },
    };
  }

  #note({ taskId, create, append, assign }: Change): void {
    if (taskId === undefined || !assign) return;
    const [first] = create && append?.[0] ? decodeRow({ ...append[0], position: 0 }).entries : [];
    if (first && "turn" in first) this.#taskIds.set(first.turn.message.messageId, taskId);
    if (queueNamed(assign.queue ?? "")?.kind !== "held") return void this.#held.delete(taskId);
    this.#held.add(taskId);
    for (const check of this.#checks) check();
  }

  /** @param isTaken Whether the agent has acted on the request. An answer has a task that was held tried again. */
  #unlessHeld<T>(request: object, waiting: Promise<T>, isTaken: boolean): Promise<T> {
    const heldTask = (): string | undefined => {
      const taskId = this.#taskOf(request);
      return taskId !== undefined && this.#held.has(taskId) ? taskId : undefined;
    };
    return new Promise((resolve, reject) => {
      const check = async (): Promise<void> => {
        if (heldTask() === undefined) return;
        // The events that say so come first. A process that has just started may also take the task.
        await this.#clock.idle();
        const taskId = heldTask();
        if (taskId !== undefined) reject(this.#errorFor(taskId));
      };
      this.#checks.add(check);
      waiting.then(resolve, reject).finally(() => this.#checks.delete(check));
      if (isTaken) void check();
    });
  }

  #taskOf(request: object): string | undefined {
    const message = "message" in request && isObject(request.message) ? request.message : undefined;
    const named = message ? message.taskId : "id" in request && request.id;
    return typeof named === "string" && named !== "" ? named : this.#taskIds.get(message?.messageId);
  }
}

function isBlocking(request: object): boolean {
  return !("configuration" in request && isObject(request.configuration) && request.configuration.returnImmediately);
}
