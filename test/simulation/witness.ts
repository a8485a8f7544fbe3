// Watches every commit that lands, and holds what anyone does or is told against that.
import { isDeepStrictEqual } from "node:util";
import { isTerminal, type StreamResponse, type TaskStatus } from "holdfast-a2a";
import type { Change } from "../../dist/store/ports/index.js";
import type { Entry } from "../../dist/tasks/entries.js";
import { decodeRow } from "../../dist/tasks/rows.js";

interface History {
  readonly entries: Entry[];
  readonly statuses: TaskStatus[];
  endedAt?: number;
}

export class Witness {
  readonly violations: string[] = [];
  readonly tasks = new Map<string, History>();
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  check(holds: unknown, promise: string): void {
    if (!holds) this.violations.push(promise);
  }

  landed({ taskId = "", append }: Change): void {
    if (!append) return;
    const history = this.tasks.get(taskId) ?? { entries: [], statuses: [] };
    this.tasks.set(taskId, history);
    for (const entry of append.flatMap((row) => decodeRow({ ...row, position: 0 }).entries)) {
      this.check(history.endedAt === undefined, "nothing is written after the end");
      history.entries.push(entry);
      if (!("status" in entry)) continue;
      history.statuses.push(entry.status);
      if (isTerminal(entry.status.state)) history.endedAt = this.#now();
    }
  }

  told({ task, statusUpdate, artifactUpdate }: StreamResponse): void {
    const history = this.tasks.get(task?.id ?? (statusUpdate ?? artifactUpdate)?.taskId ?? "");
    const status = (task ?? statusUpdate)?.status;
    const committed = artifactUpdate
      ? history?.entries.some(
          (entry) => "artifact" in entry && isDeepStrictEqual(entry.artifact, artifactUpdate.artifact),
        )
      : status?.state === "TASK_STATE_SUBMITTED" || history?.statuses.some((each) => isDeepStrictEqual(each, status));
    this.check(history && committed, "nothing is told before it is committed");
  }

  isRecorded(taskId: string, step: string): boolean {
    const entries = this.tasks.get(taskId)?.entries ?? [];
    return entries.some((entry) => "outcome" in entry && entry.outcome.key === `step:${step}#1`);
  }

  /** How often the task has been taken from a process that was thought dead. */
  crashesOf(taskId: string): number {
    return this.tasks.get(taskId)?.entries.filter((entry) => "crash" in entry).length ?? 0;
  }

  hasEnded(taskId: string): boolean {
    return this.tasks.get(taskId)?.endedAt !== undefined;
  }

  /** How long ago the task ended. Zero while it has not. */
  sinceEnd(taskId: string): number {
    return this.#now() - (this.tasks.get(taskId)?.endedAt ?? this.#now());
  }
}
