import type { Artifact, Message, StreamResponse, Task, TaskStatus } from "./schema.ts";
import type { JsonObject } from "./shape.ts";
import { isSettled } from "./states.ts";

/** Folds events into a task. Each event costs the same, however many came before it. It changes no event. */
export class TaskFold {
  readonly id: string;
  readonly contextId: string | undefined;
  status: TaskStatus;
  readonly history: Message[];
  readonly artifacts = new Map<string, Artifact>();
  #metadata: JsonObject | undefined;

  constructor(start: Task) {
    this.id = start.id;
    this.contextId = start.contextId;
    this.status = start.status;
    this.history = start.history?.slice() ?? [];
    this.#metadata = start.metadata;
    for (const artifact of start.artifacts ?? []) this.addArtifact(artifact, false);
  }

  /** Applies a status or an artifact update. A new snapshot calls for a new fold. */
  apply({ statusUpdate, artifactUpdate }: StreamResponse): void {
    if (statusUpdate) this.setStatus(statusUpdate.status);
    if (artifactUpdate) this.addArtifact(artifactUpdate.artifact, artifactUpdate.append);
  }

  /** The message of a question or of a final status joins the history. Progress does not. */
  setStatus(status: TaskStatus): void {
    this.status = status;
    const { message } = status;
    if (message && isSettled(status.state) && message.messageId !== this.history.at(-1)?.messageId) {
      this.history.push(message);
    }
  }

  annotate(metadata: JsonObject): void {
    if (Object.keys(metadata).length > 0) this.#metadata = { ...this.#metadata, ...metadata };
  }

  /** Appending to an unknown artifact creates it. */
  addArtifact(artifact: Artifact, append: boolean | undefined): void {
    const known = append && this.artifacts.get(artifact.artifactId);
    if (!known) {
      this.artifacts.set(artifact.artifactId, { ...artifact, parts: artifact.parts.slice() });
      return;
    }
    for (const part of artifact.parts) {
      // A stream of data or links ends with an empty text, since an event needs a part. It is none of the content.
      const last = part.text === "" && !part.filename && !part.metadata ? known.parts.at(-1) : undefined;
      if (last?.data === undefined && last?.url === undefined) known.parts.push(part);
    }
    if (artifact.name) known.name = artifact.name;
    if (artifact.description) known.description = artifact.description;
    if (artifact.metadata) known.metadata = { ...known.metadata, ...artifact.metadata };
  }

  /** The task as it stands, with at most `historyLength` of its latest messages. Later events leave it as it is. */
  snapshot(historyLength: number = this.history.length): Task {
    const task: Task = { id: this.id, contextId: this.contextId, status: this.status };
    if (this.artifacts.size > 0) {
      task.artifacts = [];
      for (const artifact of this.artifacts.values())
        task.artifacts.push({ ...artifact, parts: artifact.parts.slice() });
    }
    if (historyLength > 0 && this.history.length > 0) task.history = this.history.slice(-historyLength);
    if (this.#metadata) task.metadata = this.#metadata;
    return task;
  }
}

/** Adds an event to what has been seen of its task. Some agents begin a stream with an update instead of the task. */
export function fold(seen: TaskFold | undefined, event: StreamResponse): TaskFold | undefined {
  if (event.task) return new TaskFold(event.task);
  const update = event.statusUpdate ?? event.artifactUpdate;
  if (!update) return seen;
  const task =
    seen ?? new TaskFold({ id: update.taskId, contextId: update.contextId, status: { state: "TASK_STATE_WORKING" } });
  task.apply(event);
  return task;
}
