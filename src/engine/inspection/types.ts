/** What `inspect` gives. All of it is JSON. Instants and durations are milliseconds. */
import type { Message, Task, TaskState } from "../../protocol/schema.ts";
import type { ModelUsage } from "../../telemetry/model-usage.ts";

/** One thing that happened to a task. */
export type TimelineEvent = {
  /** Its place in the task's log, from 1. */
  readonly position: number;
  /** When it happened or, for a step or a wait, began. Where the log has no time, that of the entry before. */
  readonly at: number;
} & (
  | { readonly kind: "message"; readonly message: Message; readonly caller?: string }
  | { readonly kind: "status"; readonly state: TaskState; readonly message?: Message }
  /** Chunks that follow one another are one event. The content is in the task's artifacts. */
  | { readonly kind: "artifact"; readonly artifactId: string; readonly name?: string; readonly chunks: number }
  /** One attempt, once it has ended. `verb` is `step`, `stream` or `call`, for example. Its result may be a secret, and is left out. */
  | {
      readonly kind: "step";
      readonly verb: string;
      readonly name?: string;
      readonly attempt: number;
      readonly took: number;
      readonly error?: { readonly name: string; readonly message: string };
      /** The calls of models that it has reported. */
      readonly usage?: readonly ModelUsage[];
    }
  /** `verb` is `sleep`, `ask`, `waitFor` or `backoff`, for example. It is still open without `endedAt`. */
  | {
      readonly kind: "wait";
      readonly verb: string;
      readonly name?: string;
      readonly until?: number;
      readonly endedAt?: number;
      readonly expired?: true;
    }
  | { readonly kind: "signal"; readonly name: string }
  /** The process that ran the task was lost, and another noticed. */
  | { readonly kind: "recovery" }
  | { readonly kind: "delegation"; readonly url: string; readonly taskId: string }
);

/** A webhook, and how far its deliveries have come. */
export interface WebhookProgress {
  readonly id: string;
  /** Its path and query are left out, since they often hold a secret. */
  readonly origin: string;
  /** The position of the last event that needs no more delivering. */
  readonly position: number;
  /** Events that wait to be delivered. */
  readonly pending: number;
  /** Attempts that have failed in a row, and when the first of them did. */
  readonly failures: number;
  readonly failingSince?: number;
}

/** A task at another agent. It has an `inspection` if that agent is served here too. */
export interface DelegatedTask {
  readonly url: string;
  readonly taskId: string;
  readonly inspection?: TaskInspection;
}

/** All that a task has done. It holds no credential and no callback token. */
export interface TaskInspection {
  /** The agent's name. */
  readonly agent: string;
  readonly task: Task;
  readonly timeline: readonly TimelineEvent[];
  readonly webhooks: readonly WebhookProgress[];
  readonly delegated: readonly DelegatedTask[];
}
