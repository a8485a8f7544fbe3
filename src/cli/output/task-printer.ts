import type { Artifact, Message, Part, StreamResponse, Task, TaskStatus } from "../../client/node.ts";
import { SurrogateBuffer } from "../../protocol/index.ts";
import { FieldPrinter } from "./field-printer.ts";

/** Shows tasks, messages and the events of a stream as text. */
export class TaskPrinter {
  readonly out: FieldPrinter = new FieldPrinter();
  readonly #verbose: boolean;
  readonly #history: boolean;
  /** By artifact. Half a character cannot be printed. */
  readonly #surrogates = new Map<string, SurrogateBuffer>();
  /** The artifact whose chunks are being shown. */
  #artifactId: string | undefined;

  constructor({ verbose = false, history = false }: { verbose?: boolean; history?: boolean }) {
    this.#history = verbose || history;
    this.#verbose = verbose;
  }

  show({ task, message, statusUpdate, artifactUpdate }: StreamResponse): void {
    if (artifactUpdate) return this.#artifact(artifactUpdate.artifact, artifactUpdate.append);
    this.#artifactId = undefined;
    if (task) this.#task(task);
    if (statusUpdate) this.#status(statusUpdate.taskId, statusUpdate.contextId, statusUpdate.status);
    if (message) {
      this.out.field("Task", message.taskId);
      this.out.field("Context", message.contextId);
      this.#message("Message", message);
    }
    this.out.end();
  }

  #task({ id, contextId, status, artifacts = [], history = [], metadata }: Task): void {
    this.#status(id, contextId, status);
    for (const artifact of artifacts) this.#artifact(artifact);
    if (!this.#history) return;
    for (const message of history) {
      this.out.field("History", message.role);
      this.#message("Text", message);
    }
    if (this.#verbose) this.out.json("Metadata", metadata);
  }

  #status(taskId: string, contextId: string | undefined, { state, message }: TaskStatus): void {
    this.out.field("Task", taskId);
    this.out.field("Context", contextId);
    this.out.field("State", state);
    if (message) this.#message("Message", message);
  }

  #message(label: string, { parts, metadata }: Message): void {
    for (const part of parts) {
      this.#part(label, part);
      this.out.end();
    }
    if (this.#verbose) this.out.json("Metadata", metadata);
  }

  /** Its text parts are chunks of one text, so they share a block. */
  #artifact({ artifactId, name, parts, metadata }: Artifact, append = false): void {
    if (!append || artifactId !== this.#artifactId) this.out.field("Artifact", name || artifactId);
    this.#artifactId = artifactId;
    const surrogates = (append && this.#surrogates.get(artifactId)) || new SurrogateBuffer();
    this.#surrogates.set(artifactId, surrogates);
    for (const part of surrogates.push(parts)) this.#part("Text", part);
    if (this.#verbose) this.out.json("Metadata", metadata);
  }

  #part(textLabel: string, { text, data, raw, url, filename, mediaType, metadata }: Part): void {
    const isFile = raw !== undefined || url !== undefined;
    if (this.#verbose && !isFile) this.out.field("Media type", mediaType);
    if (text !== undefined) this.out.block(textLabel, text);
    this.out.json("Data", data);
    if (isFile) {
      const where = raw === undefined ? url : `${Buffer.byteLength(raw, "base64")} bytes`;
      this.out.field("File", [filename || "unnamed", mediaType, where].filter(Boolean).join(", "));
    }
    if (this.#verbose) this.out.json("Metadata", metadata);
  }
}
