import type { EventOptions, TaskHandle } from "../../agent/task.ts";
import { jsonEqual } from "../../protocol/json.ts";
import {
  type Message,
  Part,
  type StreamResponse,
  type Task,
  type TaskArtifactUpdateEvent,
  type TaskStatus,
} from "../../protocol/schema.ts";
import type { JsonObject } from "../../protocol/shape.ts";
import { isSettled } from "../../protocol/states.ts";

const ENDINGS = {
  TASK_STATE_COMPLETED: "complete",
  TASK_STATE_FAILED: "fail",
  TASK_STATE_CANCELED: "cancel",
  TASK_STATE_REJECTED: "reject",
  TASK_STATE_INPUT_REQUIRED: "needInput",
  TASK_STATE_AUTH_REQUIRED: "needAuth",
} as const;

/** The SDK lets a message go without an id, a role or parts. */
function said(message: Message | undefined): Message | undefined {
  if (!message?.parts.length) return undefined;
  return { ...message, role: "ROLE_AGENT", messageId: message.messageId || crypto.randomUUID() };
}

/** Does with the task's handle what the events of one turn say. */
export class Relay {
  ended = false;
  readonly #task: TaskHandle;
  readonly #previous: Task | undefined;
  /** The state as the executor knows it, which starts at the last turn's question. */
  #state: TaskStatus["state"] | undefined;
  /** A status that ends the turn if the executor has no more to say. */
  #last: { status: TaskStatus; options?: EventOptions; shown?: true } | undefined;
  /** Whether the task's status is still the plain WORKING with which every turn starts. */
  #fresh = true;

  constructor(task: TaskHandle, previous: Task | undefined) {
    this.#task = task;
    this.#previous = previous;
    this.#state = previous?.status.state;
  }

  get holdsAuth(): boolean {
    return this.#last?.status.state === "TASK_STATE_AUTH_REQUIRED" && !this.#last.shown;
  }

  take({ task, message, statusUpdate, artifactUpdate }: StreamResponse): void {
    this.showAuth();
    if (task) this.#snapshot(task);
    else if (message) this.#message(message);
    else if (artifactUpdate) this.#artifact(artifactUpdate);
    else if (statusUpdate) {
      const { status } = statusUpdate;
      this.#status(status, this.#keep(statusUpdate.metadata));
      if (status.state !== "TASK_STATE_AUTH_REQUIRED") this.conclude();
    }
  }

  showAuth(): void {
    if (!this.#last || !this.holdsAuth) return;
    this.#last.shown = true;
    this.#fresh = false;
    void this.#task.progress(said(this.#last.status.message), { ...this.#last.options, authRequired: true });
  }

  /** Ends the turn, if the latest status is one that does. */
  conclude(): void {
    if (!this.#last || this.ended) return;
    const { status, options } = this.#last;
    this.#task[ENDINGS[status.state as keyof typeof ENDINGS]](said(status.message), options);
    this.ended = true;
  }

  /** A later turn opens with the task as it was given, and only what differs from that is news. */
  #snapshot({ status, artifacts = [], metadata = {} }: Task): void {
    void this.#task.annotate(metadata);
    const known = new Map(this.#previous?.artifacts?.map((artifact) => [artifact.artifactId, artifact]));
    for (const artifact of artifacts) {
      if (!jsonEqual(artifact, known.get(artifact.artifactId))) this.#artifact({ artifact, lastChunk: true });
    }
    if (!jsonEqual(status, this.#previous?.status)) this.#status(status, undefined);
  }

  /** A Message leaves a task that was waiting as it was: open for the next message. */
  #message(message: Message): void {
    if (this.#state && isSettled(this.#state)) {
      this.#last = { status: { state: this.#state, message } };
      this.conclude();
    } else this.#task.reply(said(message) ?? "");
    this.ended = true;
  }

  #artifact({
    artifact,
    append,
    lastChunk = false,
    metadata,
  }: Omit<TaskArtifactUpdateEvent, "taskId" | "contextId">): void {
    const { parts: all, artifactId, ...described } = artifact;
    // One part without content would make the whole list read as data.
    const parts = all.filter((part) => Part.choices.some(({ name }) => name in part));
    // A2A has no artifact without parts, which is how executors often open or close one.
    void this.#task.artifact(parts.length > 0 ? parts : "", {
      ...described,
      ...this.#keep(metadata),
      artifactId: artifactId || undefined,
      append,
      lastChunk,
    });
  }

  #status(status: TaskStatus, options: EventOptions | undefined): void {
    this.#state = status.state;
    this.#last = isSettled(status.state) ? { status, options } : undefined;
    if (this.#last) return;
    const message = said(status.message);
    if (this.#fresh && !message && !options) void this.#task.annotate({});
    else {
      this.#fresh = false;
      void this.#task.progress(message, options);
    }
  }

  /** The SDK also merges an event's metadata into the task's. */
  #keep(metadata: JsonObject | undefined): EventOptions | undefined {
    if (!metadata || Object.keys(metadata).length === 0) return undefined;
    void this.#task.annotate(metadata);
    return { eventMetadata: metadata };
  }
}
