import type {
  JsonObject,
  Message,
  StreamResponse,
  Task,
  TaskArtifactUpdateEvent,
  TaskStatus,
} from "../../client/index.ts";
import { isSettled, jsonEqual } from "../../protocol/index.ts";
import type { EventOptions, TaskHandle } from "../../server/fetch/index.ts";

const CONTENT_FIELDS = ["text", "raw", "url", "data"];
const ENDINGS = {
  TASK_STATE_COMPLETED: "complete",
  TASK_STATE_FAILED: "fail",
  TASK_STATE_CANCELED: "cancel",
  TASK_STATE_REJECTED: "reject",
  TASK_STATE_INPUT_REQUIRED: "needInput",
  TASK_STATE_AUTH_REQUIRED: "needAuth",
} as const;

/** The SDK lets a message go without an id, a role or parts. */
function completeMessage(message: Message | undefined): Message | undefined {
  if (!message?.parts.length) return undefined;
  return { ...message, role: "ROLE_AGENT", messageId: message.messageId || crypto.randomUUID() };
}

/** Does with the task's handle what the events of one turn say. */
export class EventTranslator {
  ended = false;
  readonly #task: TaskHandle;
  readonly #previous: Task | undefined;
  /** The state as the executor knows it, which starts at the last turn's question. */
  #state: TaskStatus["state"] | undefined;
  /** A status that ends the turn if the executor has no more to say. */
  #last: { status: TaskStatus; options?: EventOptions; shown?: true } | undefined;
  /** Whether the task's status is still the plain WORKING with which every turn starts. */
  #hasInitialStatus = true;

  constructor(task: TaskHandle, previous: Task | undefined) {
    this.#task = task;
    this.#previous = previous;
    this.#state = previous?.status.state;
  }

  get hasUnshownAuth(): boolean {
    return this.#last?.status.state === "TASK_STATE_AUTH_REQUIRED" && !this.#last.shown;
  }

  apply({ task, message, statusUpdate, artifactUpdate }: StreamResponse): void {
    this.showAuth();
    if (task) this.#snapshot(task);
    else if (message) this.#message(message);
    else if (artifactUpdate) this.#artifact(artifactUpdate);
    else if (statusUpdate) {
      const { status } = statusUpdate;
      this.#status(status, this.#recordMetadata(statusUpdate.metadata));
      if (status.state !== "TASK_STATE_AUTH_REQUIRED") this.endIfSettled();
    }
  }

  showAuth(): void {
    if (!this.#last || !this.hasUnshownAuth) return;
    this.#last.shown = true;
    this.#hasInitialStatus = false;
    void this.#task.progress(completeMessage(this.#last.status.message), { ...this.#last.options, authRequired: true });
  }

  /** Ends the turn, if the latest status is one that does. */
  endIfSettled(): void {
    if (!this.#last || this.ended) return;
    const { status, options } = this.#last;
    this.#task[ENDINGS[status.state as keyof typeof ENDINGS]](completeMessage(status.message), options);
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
      this.endIfSettled();
    } else this.#task.reply(completeMessage(message) ?? "");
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
    const parts = all.filter((part) => CONTENT_FIELDS.some((name) => name in part));
    // A2A has no artifact without parts, which is how executors often open or close one.
    void this.#task.artifact(parts.length > 0 ? parts : "", {
      ...described,
      ...this.#recordMetadata(metadata),
      artifactId: artifactId || undefined,
      append,
      lastChunk,
    });
  }

  #status(status: TaskStatus, options: EventOptions | undefined): void {
    this.#state = status.state;
    this.#last = isSettled(status.state) ? { status, options } : undefined;
    if (this.#last) return;
    const message = completeMessage(status.message);
    if (this.#hasInitialStatus && !message && !options) void this.#task.annotate({});
    else {
      this.#hasInitialStatus = false;
      void this.#task.progress(message, options);
    }
  }

  /** The SDK also merges an event's metadata into the task's. */
  #recordMetadata(metadata: JsonObject | undefined): EventOptions | undefined {
    if (!metadata || Object.keys(metadata).length === 0) return undefined;
    void this.#task.annotate(metadata);
    return { eventMetadata: metadata };
  }
}
