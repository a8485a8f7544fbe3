import type { Entry } from "../../tasks/entries.ts";
import type { TaskRecord } from "../../tasks/record.ts";
import type { RunTrace } from "../../telemetry/runs.ts";
import type { Core } from "../core.ts";

/** A suspended run holds no lease, and goes on if it is woken. An ended one writes nothing more. */
export type Phase = "active" | "suspended" | "ended";

/** Where the chunks of steps go. Each method takes the key of an attempt. */
export interface Emitter {
  emit(attempt: string, content: unknown): Promise<void>;
  /** Makes the attempt's chunks final, if its outcome is the next entry to be written. Otherwise takes them back. */
  endAttempt(attempt: string, end: AttemptEnd): void;
}

/** A run as the verbs see it. They add entries to the log, and know nothing of leases or due times. */
export interface RunContext {
  readonly core: Core;
  /** What is committed. */
  readonly record: TaskRecord;
  readonly phase: Phase;
  readonly signal: AbortSignal;
  /** Why nothing more can be done in this turn. */
  readonly endReason: Error;
  readonly trace: RunTrace | undefined;
  readonly emitter: Emitter;
  /** For a write beside the log, which the store is to refuse once the task has changed hands. */
  readonly fence: number;
  /** Has the entry committed soon, unless the turn is over. */
  write(entry: Entry): void;
  /** Resolves once all that was written before is committed, or never will be. */
  committed(): Promise<void>;
  /** Resolves when `record` may have grown, or the turn has ended. */
  nextCommit(): Promise<void>;
  /** Lets another task have this one's place until `waiting` is over. */
  whileWaiting<T>(waiting: Promise<T>): Promise<T>;
}

/** An attempt is abandoned if this run will not write its outcome. */
export type AttemptEnd = "succeeded" | "failed" | "abandoned";
