import {
  type Artifact,
  isInterrupted,
  type Message,
  type Part,
  questionOf,
  type StreamResponse,
  type Task,
  textOf,
} from "../../client/node.ts";
import { isSettled, stateInWords } from "../../protocol/index.ts";
import { oneLine } from "../output/terminal.ts";
import type { Screen } from "./screen.ts";

/** Shows what an agent says in one task, and nothing twice: each turn's stream begins with the task so far. */
export class Transcript {
  readonly #screen: Screen;
  readonly #shown = new Map<string, { text: string; others: Set<string> }>();
  #current: string | undefined;

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  event({ task, message, statusUpdate, artifactUpdate }: StreamResponse): void {
    for (const artifact of task?.artifacts ?? []) this.#artifact(artifact, false);
    if (artifactUpdate) this.#artifact(artifactUpdate.artifact, artifactUpdate.append === true);
    if (message) this.#message(message);
    const status = (task ?? statusUpdate)?.status;
    const doing = status && !isSettled(status.state) && textOf(status.message);
    if (doing) this.#screen.progress(doing);
  }

  /** Shows the question that the task asks, or how it ended. */
  outcome(task: Task): void {
    const { state, message } = task.status;
    const question = questionOf(task);
    if (question?.askedBy) this.#screen.line(`From ${oneLine(question.askedBy)}:`, "dim");
    if (question?.schema !== undefined) {
      this.#screen.line(question.text, "bold");
      for (const { instanceLocation, error } of question.errors) {
        if (!question.text.includes(error)) this.#screen.line(`${instanceLocation} ${error}`.trim(), "red");
      }
    } else if (message) this.#message(message, question && "bold");
    if (state === "TASK_STATE_AUTH_REQUIRED") this.#screen.line("Answer, or authorize it and press Enter.", "dim");
    else if (state === "TASK_STATE_COMPLETED" || isInterrupted(state)) {
      if (!message && this.#shown.size === 0) this.#screen.line(`[${stateInWords(state)}]`, "dim");
    } else this.#screen.line(`[${stateInWords(state)}]`, state === "TASK_STATE_FAILED" ? "red" : "yellow");
  }

  #message({ parts }: Message, style?: "bold"): void {
    for (const part of parts) this.#screen.line(part.text ?? describe(part), style);
  }

  #artifact(artifact: Artifact, append: boolean): void {
    const { artifactId, parts } = artifact;
    let shown = this.#shown.get(artifactId);
    if (shown && !append && !textOf(artifact).startsWith(shown.text)) {
      this.#screen.line("[replaced by]", "dim");
      shown = undefined;
    }
    shown ??= { text: "", others: new Set() };
    this.#shown.set(artifactId, shown);
    let toSkip = append ? 0 : shown.text.length;
    for (const part of parts) {
      if (part.text === undefined) {
        const line = describe(part);
        // A file in chunks is named once.
        const isRepeat = shown.others.has(line) && (!append || part.raw !== undefined);
        if (!isRepeat) this.#screen.line(line);
        shown.others.add(line);
        continue;
      }
      const text = part.text.slice(toSkip);
      toSkip = Math.max(0, toSkip - part.text.length);
      if (!text) continue;
      if (this.#current !== artifactId) this.#screen.endLine();
      this.#current = artifactId;
      this.#screen.append(text);
      shown.text += text;
    }
  }
}

function describe({ data, url, filename, mediaType }: Part): string {
  if (data !== undefined) return JSON.stringify(data, null, 2);
  return oneLine(`[file: ${[filename || "unnamed", mediaType, url].filter(Boolean).join(", ")}]`);
}
