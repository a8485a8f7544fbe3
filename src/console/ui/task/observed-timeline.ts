import type { Artifact, Message, StreamResponse, TaskStatus } from "../../../client/index.ts";
import type { TimelineEvent } from "../api.ts";

type Untimed<M> = M extends TimelineEvent ? Omit<M, "at"> & { readonly at?: number } : never;

/** An event of a timeline. From outside, only a status has a time. */
export type TimelineEntry = Untimed<TimelineEvent>;

/** Makes a timeline from what any caller sees of a task. Snapshots overlap, so each thing is noted once. */
export class ObservedTimeline {
  readonly entries: TimelineEntry[] = [];
  readonly #messages = new Set<string>();
  readonly #artifacts = new Set<string>();
  #status = "";

  see({ task, message, statusUpdate, artifactUpdate }: StreamResponse): void {
    const status = (task ?? statusUpdate)?.status;
    for (const each of task?.history ?? (message ? [message] : [])) {
      if (each.messageId !== status?.message?.messageId) this.#seeMessage(each);
    }
    for (const artifact of task?.artifacts ?? (artifactUpdate ? [artifactUpdate.artifact] : []))
      this.#seeArtifact(artifact);
    if (status) this.#seeStatus(status);
  }

  get #position(): number {
    return this.entries.length + 1;
  }

  #seeMessage(message: Message): void {
    if (this.#messages.has(message.messageId)) return;
    this.#messages.add(message.messageId);
    this.entries.push({ position: this.#position, kind: "message", message });
  }

  #seeArtifact({ artifactId, name }: Artifact): void {
    if (this.#artifacts.has(artifactId)) return;
    this.#artifacts.add(artifactId);
    this.entries.push({ position: this.#position, kind: "artifact", artifactId, name, chunks: 1 });
  }

  #seeStatus({ state, message, timestamp }: TaskStatus): void {
    const status = `${state} ${message?.messageId}`;
    if (status === this.#status) return;
    this.#status = status;
    if (message) this.#messages.add(message.messageId);
    const at = timestamp ? Date.parse(timestamp) : undefined;
    this.entries.push({ position: this.#position, kind: "status", state, message, at });
  }
}
