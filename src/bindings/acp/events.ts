/** A task's events, told as a run's. */
import { TaskFold } from "../../protocol/fold.ts";
import type { Artifact, StreamResponse, Task, TaskStatus } from "../../protocol/schema.ts";
import { agentMessage, artifactMessage } from "./messages.ts";
import { isEndMark, toAcpPart } from "./parts.ts";
import { STATUS, taskOfReply, toRun } from "./runs.ts";
import type { AcpEvent, AcpMessage, AcpRun } from "./wire.ts";

/** Reads one event only when the last has been taken, so a slow caller is the engine's to pace. */
export async function* liveEvents(
  agent: string,
  events: AsyncIterable<StreamResponse>,
  resumed: boolean,
): AsyncIterable<AcpEvent> {
  let runEvents: RunEvents | undefined;
  for await (const event of events) {
    if (event.message) yield* pastEvents(agent, taskOfReply(event.message));
    else if (event.task) {
      runEvents = new RunEvents(agent, event.task);
      yield* resumed
        ? [runEvent({ ...toRun(agent, event.task), status: "in-progress" })]
        : pastEvents(agent, event.task);
    } else if (runEvents) yield* runEvents.translate(event);
  }
}

/** The events that lead to a task as it stands. A snapshot has no progress, and puts its questions before its output. */
export function* pastEvents(agent: string, task: Task): Iterable<AcpEvent> {
  const at = (status: TaskStatus): AcpEvent => runEvent(toRun(agent, { ...task, artifacts: [], status }));
  const run = toRun(agent, task);
  yield at({ state: "TASK_STATE_SUBMITTED" });
  if (run.status === "created") return;
  yield at({ state: "TASK_STATE_WORKING" });
  for (const message of task.history?.slice(0, -1) ?? []) {
    if (message.role !== "ROLE_AGENT") continue;
    yield at({ state: "TASK_STATE_INPUT_REQUIRED", message });
    yield at({ state: "TASK_STATE_WORKING" });
  }
  for (const message of run.output) yield* wholeMessage(message);
  if (run.status !== "in-progress") yield runEvent(run);
}

function runEvent(run: AcpRun): AcpEvent {
  return { type: `run.${run.status}`, run };
}

function* wholeMessage(message: AcpMessage): Iterable<AcpEvent> {
  yield { type: "message.created", message: { ...message, parts: [] } };
  for (const part of message.parts) yield { type: "message.part", part };
  yield { type: "message.completed", message };
}

/** ACP has one message open at a time, so a chunk of another artifact ends it and begins the next. */
class RunEvents {
  readonly #agent: string;
  readonly #fold: TaskFold;
  #open: Artifact | undefined;

  constructor(agent: string, start: Task) {
    this.#agent = agent;
    this.#fold = new TaskFold(start);
  }

  *translate(event: StreamResponse): Iterable<AcpEvent> {
    const before = STATUS[this.#fold.status.state];
    this.#fold.apply(event);
    if (event.artifactUpdate) {
      const { artifact, append, lastChunk } = event.artifactUpdate;
      if (!append) yield* this.#close();
      yield* this.#add(artifact, append === true);
      if (lastChunk && this.#open?.artifactId === artifact.artifactId) yield* this.#close();
    } else if (event.statusUpdate) yield* this.#change(before, event.statusUpdate.status);
  }

  *#add({ artifactId, parts }: Artifact, append: boolean): Iterable<AcpEvent> {
    const name = this.#fold.artifacts.get(artifactId)?.name;
    for (const part of parts) {
      if (append && isEndMark(part)) continue;
      if (this.#open?.artifactId !== artifactId) {
        yield* this.#close();
        this.#open = { artifactId, name, parts: [] };
        yield { type: "message.created", message: agentMessage(this.#agent, []) };
      }
      this.#open.parts.push(part);
      yield { type: "message.part", part: toAcpPart(part, name) };
    }
  }

  *#change(before: AcpRun["status"], { state, message }: TaskStatus): Iterable<AcpEvent> {
    const status = STATUS[state];
    if (status === "created") return;
    if (status !== "in-progress") yield* this.#close();
    if (status === "completed" && message) yield* wholeMessage(agentMessage(this.#agent, message.parts));
    if (status !== "in-progress" || before !== status) yield runEvent(toRun(this.#agent, this.#fold.snapshot(0)));
    if (status === "in-progress" && message)
      yield { type: "generic", generic: { progress: agentMessage(this.#agent, message.parts) } };
  }

  *#close(): Iterable<AcpEvent> {
    if (this.#open) yield { type: "message.completed", message: artifactMessage(this.#agent, this.#open) };
    this.#open = undefined;
  }
}
