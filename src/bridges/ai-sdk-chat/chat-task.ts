import { isTerminal, type Message, questionOf, type StreamResponse, type Task } from "../../client/index.ts";
import { groupChunks, isSettled, TaskFold } from "../../protocol/index.ts";
import { isInlineFile, uiPartOf } from "./parts.ts";
import type { UIPart } from "./types.ts";

/** A bare Message stands for a completed task. Some agents begin a stream with an update instead of the task. */
export function taskIn({ task, message, statusUpdate, artifactUpdate }: StreamResponse): Task {
  if (task) return task;
  if (message) {
    const { messageId: id, contextId } = message;
    return { id, contextId, status: { state: "TASK_STATE_COMPLETED", message } };
  }
  const update = statusUpdate ?? artifactUpdate;
  if (!update) throw new Error("The agent sent an empty event");
  return { id: update.taskId, contextId: update.contextId, status: { state: "TASK_STATE_WORKING" } };
}

/** What a chat has seen of one task. */
export class ChatTask {
  fold: TaskFold;
  /** The artifacts that have had their last chunk, or were there when the task asked or ended. */
  readonly #whole = new Set<string>();

  constructor(start: Task) {
    this.fold = new TaskFold({ ...start, history: [] });
    this.apply({ task: start });
  }

  get hasEnded(): boolean {
    return isTerminal(this.fold.status.state);
  }

  get waitsForGuest(): boolean {
    return questionOf(this.fold)?.needsGuest === true;
  }

  /** Whether it will change with no word from the user. */
  get goesOnAlone(): boolean {
    return !isSettled(this.fold.status.state) || this.waitsForGuest;
  }

  apply(event: StreamResponse): void {
    const { task, artifactUpdate } = event;
    if (artifactUpdate?.lastChunk) this.#whole.add(artifactUpdate.artifact.artifactId);
    else if (artifactUpdate) this.#whole.delete(artifactUpdate.artifact.artifactId);
    if (task) this.#replace(task);
    else this.fold.apply(event);
    if (isSettled(this.fold.status.state)) for (const id of this.fold.artifacts.keys()) this.#whole.add(id);
  }

  #replace(task: Task): void {
    this.fold = new TaskFold({ ...task, history: mergeHistories(this.fold.history, task.history ?? []) });
    const { status } = task;
    if (!this.fold.history.some(({ messageId }) => messageId === status.message?.messageId))
      this.fold.setStatus(status);
  }

  /** The parts of each artifact, by its id. A file that may get more chunks is left out. */
  output(): Map<string, UIPart[]> {
    const output = new Map<string, UIPart[]>();
    for (const [id, { parts }] of this.fold.artifacts) {
      const groups = groupChunks(parts);
      const last = groups.at(-1);
      if (last && isInlineFile(last[0]) && !this.#whole.has(id)) groups.pop();
      const shown = groups.map(uiPartOf).filter((part) => part.type !== "text" || part.text !== "");
      output.set(id, shown);
    }
    return output;
  }
}

/** Not every agent gives a task's history, or all of it. */
function mergeHistories(known: readonly Message[], given: readonly Message[]): Message[] {
  const idsOf = (messages: readonly Message[]): Set<string> => new Set(messages.map(({ messageId }) => messageId));
  const [knownIds, givenIds] = [idsOf(known), idsOf(given)];
  if (known.every(({ messageId }) => givenIds.has(messageId))) return [...given];
  return [...known, ...given.filter(({ messageId }) => !knownIds.has(messageId))];
}
