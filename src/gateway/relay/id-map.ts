import { A2AError, taskNotFound } from "../../protocol/errors.ts";
import type { Message, StreamResponse, Task, TaskStatus } from "../../protocol/schema.ts";
import type { Relayed } from "../../tasks/entries.ts";

/** Puts the ids that a caller knows in the place of the agent's, for one task. */
export class IdMap {
  readonly id: string;
  readonly contextId: string;
  readonly theirs: Relayed;
  readonly #aliases: ReadonlyMap<string, string>;

  constructor(id: string, contextId: string, theirs: Relayed) {
    this.id = id;
    this.contextId = contextId;
    this.theirs = theirs;
    this.#aliases = new Map(theirs.aliases);
  }

  /** @throws TASK_NOT_FOUND for another task. An agent that counts its tasks gives out the same ids after a restart. */
  task(task: Task): Task {
    const { id, contextId, theirs } = this;
    if (task.id !== theirs.taskId || (task.contextId && theirs.contextId && task.contextId !== theirs.contextId))
      throw taskNotFound(id);
    const ours = { ...task, id, contextId, status: this.#status(task.status) };
    if (task.history) ours.history = task.history.map((each) => this.message(each));
    return ours;
  }

  event({ task, message, statusUpdate, artifactUpdate }: StreamResponse): StreamResponse {
    const { id: taskId, contextId } = this;
    if (artifactUpdate) return { artifactUpdate: { ...artifactUpdate, taskId, contextId } };
    if (statusUpdate)
      return { statusUpdate: { ...statusUpdate, taskId, contextId, status: this.#status(statusUpdate.status) } };
    return task ? { task: this.task(task) } : { message: message && this.message(message) };
  }

  message(message: Message): Message {
    const { messageId, contextId, taskId, referenceTaskIds } = message;
    const ours = { ...message, messageId: this.#aliases.get(messageId) ?? messageId };
    if (contextId) ours.contextId = this.contextId;
    if (taskId) ours.taskId = this.id;
    if (referenceTaskIds) ours.referenceTaskIds = referenceTaskIds.flatMap((id) => this.#aliases.get(id) ?? []);
    return ours;
  }

  /** The same error, about the task that the caller named. */
  error(error: unknown): unknown {
    if (!(error instanceof A2AError)) return error;
    if (error.code === "TASK_NOT_FOUND") return taskNotFound(this.id);
    const metadata = error.metadata?.taskId === undefined ? error.metadata : { ...error.metadata, taskId: this.id };
    return new A2AError(error.code, error.message.replaceAll(this.theirs.taskId, this.id), { ...error, metadata });
  }

  #status(status: TaskStatus): TaskStatus {
    return status.message ? { ...status, message: this.message(status.message) } : status;
  }
}
