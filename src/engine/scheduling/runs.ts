import type { Run } from "../running/run.ts";

/**
 * The runs of this process, by task. Each is in a box that is emptied when it leaves, because V8 keeps the entries of a
 * Map's outgrown tables until a full collection. They would carry every run, with its messages, into the old generation.
 */
export class Runs {
  readonly #boxes = new Map<string, { run: Run | undefined }>();

  get size(): number {
    return this.#boxes.size;
  }

  get taskIds(): Iterable<string> {
    return this.#boxes.keys();
  }

  of(taskId: string): Run | undefined {
    return this.#boxes.get(taskId)?.run;
  }

  *[Symbol.iterator](): Iterator<Run> {
    for (const { run } of this.#boxes.values()) if (run) yield run;
  }

  /** Gives the run whose place it takes, if any. */
  add(run: Run): Run | undefined {
    const stale = this.of(run.record.id);
    this.#boxes.set(run.record.id, { run });
    return stale;
  }

  /** Does nothing if another run has taken its place. */
  delete(run: Run): void {
    const box = this.#boxes.get(run.record.id);
    if (box?.run !== run) return;
    box.run = undefined;
    this.#boxes.delete(run.record.id);
  }
}
