import {
  type Artifact,
  type Message,
  questionOf,
  type StreamResponse,
  type Task,
  textOf,
} from "../../../client/index.ts";
import { TaskFold } from "../../../protocol/index.ts";

const KEPT_UPDATES = 100;

/** The same for an artifact however its text was cut into chunks. */
const contentOf = (artifact: Artifact): string =>
  JSON.stringify([textOf(artifact), artifact.parts.filter(({ text }) => text === undefined)]);

/** One message of the person's, and what the agent made of it. */
export class ConsoleTurn {
  readonly sent: Message;
  fold?: TaskFold;
  /** The answer of an agent that started no task. */
  reply?: Message;
  /** The latest things that the agent said on the way, by their ids. */
  readonly updates = new Map<string, Message>();
  /** Set while the agent is being listened to. */
  listening?: AbortController;
  failure?: string;
  /** Rises with every change. */
  revision = 0;
  readonly #earlier?: TaskFold;
  /** Artifacts that an earlier turn of the task already shows. */
  #repeated = new Set<string>();

  constructor(sent: Message, earlier: TaskFold | undefined) {
    this.sent = sent;
    this.#earlier = earlier?.id === sent.taskId ? earlier : undefined;
  }

  /** A chat starts its own tasks, so a question to a guest is never its to answer. */
  get waitsForOthers(): boolean {
    return this.fold !== undefined && questionOf(this.fold)?.needsGuest === true;
  }

  get artifacts(): Artifact[] {
    return [...(this.fold?.artifacts.values() ?? [])].filter(({ artifactId }) => !this.#repeated.has(artifactId));
  }

  apply(event: StreamResponse): void {
    const { task, message, statusUpdate, artifactUpdate } = event;
    const update = statusUpdate ?? artifactUpdate;
    if (task) this.#restart(task);
    else if (update && !this.fold) {
      const status = { state: "TASK_STATE_WORKING" } as const;
      this.#restart({ ...this.#earlier?.snapshot(0), id: update.taskId, contextId: update.contextId, status });
    }
    this.fold?.apply(event);
    if (message) this.reply = message;
    if (artifactUpdate) this.#repeated.delete(artifactUpdate.artifact.artifactId);
    this.#note((task ?? statusUpdate)?.status.message);
  }

  #restart(task: Task): void {
    this.fold = new TaskFold(task);
    const repeated = (task.artifacts ?? []).filter((artifact) => {
      const known = this.#earlier?.artifacts.get(artifact.artifactId);
      return known && contentOf(known) === contentOf(artifact);
    });
    this.#repeated = new Set(repeated.map(({ artifactId }) => artifactId));
    const { history } = this.fold;
    const start = history.findIndex(({ messageId }) => messageId === this.sent.messageId);
    if (start >= 0) for (const said of history.slice(start)) this.#note(said);
  }

  #note(said: Message | undefined): void {
    if (said?.role !== "ROLE_AGENT" || said.messageId === this.#earlier?.status.message?.messageId) return;
    this.updates.set(said.messageId, said);
    const [oldest = ""] = this.updates.keys();
    if (this.updates.size > KEPT_UPDATES) this.updates.delete(oldest);
  }
}
