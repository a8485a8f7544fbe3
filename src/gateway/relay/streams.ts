/** The two operations that stream. The client polls an agent that cannot. */

import { DeadlineError } from "../../client/calls/deadline.ts";
import type { Client } from "../../client/client.ts";
import { SurrogateBuffer } from "../../protocol/characters.ts";
import { A2AError } from "../../protocol/errors.ts";
import { fold, type TaskFold } from "../../protocol/fold.ts";
import type { Artifact, StreamResponse } from "../../protocol/schema.ts";
import type { SendMessageRequest } from "../../protocol/schema-requests.ts";
import { isSettled, isTerminal, stateInWords } from "../../protocol/states.ts";
import type { Call } from "../../tasks/context.ts";
import { TaskRecord } from "../../tasks/record.ts";
import { deliver } from "./delivery.ts";
import type { IdMap } from "./id-map.ts";
import { idMapOf } from "./records.ts";
import { checkSameTask, type Relay } from "./relay.ts";

type Events = AsyncGenerator<StreamResponse, void, undefined>;

/** One stream from an agent. Its first event has a time limit, and the rest end when the caller leaves. */
class UpstreamStream {
  readonly #relay: Relay;
  readonly #call: Call;
  readonly #stop = new AbortController();
  readonly #release: () => void;
  #events: Events | undefined;

  constructor(relay: Relay, call: Call) {
    this.#relay = relay;
    this.#call = call;
    this.#release = relay.upstream.hold();
  }

  get options(): { signal: AbortSignal; extensions: string[] | undefined } {
    return { signal: this.#stop.signal, extensions: this.#relay.upstream.optional(this.#call.extensions) };
  }

  async first(events: Events, ms: number): Promise<StreamResponse> {
    this.#events = events;
    const late = (): void => this.#stop.abort(new DeadlineError(`The agent sent no event within ${ms} ms`));
    const { value } = await events.next().finally(this.#relay.records.context.clock.after(ms, late));
    if (value) return value;
    throw new A2AError("INVALID_AGENT_RESPONSE", "The agent's stream held no event");
  }

  /** @param shouldRecord Whether the task in this state is recorded, before the caller hears of it. */
  async *rest(idMap: IdMap, seen: TaskFold | undefined, shouldRecord: typeof isSettled): Events {
    const { signal } = this.#call;
    const leave = (): void => this.#stop.abort();
    if (signal.aborted) return;
    signal.addEventListener("abort", leave);
    try {
      for await (const theirs of this.#events ?? []) {
        const event = idMap.event(theirs);
        seen = fold(seen, event);
        if (seen && !event.artifactUpdate && shouldRecord(seen.status.state))
          await this.#relay.records.updateLatest(seen.snapshot(0));
        yield event;
      }
    } catch (error) {
      if (!signal.aborted) this.#relay.upstream.fail(idMap.error(error));
    } finally {
      signal.removeEventListener("abort", leave);
    }
  }

  async close(): Promise<void> {
    try {
      await this.#events?.return();
    } finally {
      this.#release();
    }
  }
}

/** The same events, with no character cut between two of them, which gRPC could not carry. */
async function* withWholeCharacters(events: Events): Events {
  const buffers = new Map<string, SurrogateBuffer>();
  function whole(artifact: Artifact, append?: boolean, lastChunk?: boolean): Artifact {
    const buffer = (append && buffers.get(artifact.artifactId)) || new SurrogateBuffer();
    buffers.set(artifact.artifactId, buffer);
    const parts = buffer.push(artifact.parts);
    return { ...artifact, parts: lastChunk ? [...parts, ...buffer.flush()] : parts };
  }
  for await (const event of events) {
    const { task, artifactUpdate: update, statusUpdate } = event;
    if (task) buffers.clear();
    if (statusUpdate && isSettled(statusUpdate.status.state)) {
      const { taskId, contextId } = statusUpdate;
      for (const [artifactId, buffer] of buffers) {
        const parts = buffer.flush();
        if (parts.length > 0)
          yield { artifactUpdate: { taskId, contextId, artifact: { artifactId, parts }, append: true } };
      }
    }
    if (update)
      yield { artifactUpdate: { ...update, artifact: whole(update.artifact, update.append, update.lastChunk) } };
    else if (task?.artifacts && !isSettled(task.status.state))
      yield { task: { ...task, artifacts: task.artifacts.map((artifact) => whole(artifact)) } };
    else yield event;
  }
}

export function sendStreaming(relay: Relay, request: SendMessageRequest, call: Call): Events {
  return withWholeCharacters(send(relay, request, call));
}

async function* send(relay: Relay, request: SendMessageRequest, call: Call): Events {
  const stream = new UpstreamStream(relay, call);
  try {
    const outcome = await deliver(relay, request, call, (client, { message, metadata, configuration }) => {
      const { historyLength, acceptedOutputModes } = configuration ?? {};
      const options = { ...stream.options, requestMetadata: metadata, historyLength, acceptedOutputModes };
      return stream.first(client.stream(message, options), relay.sendTimeout);
    });
    if (outcome instanceof TaskRecord) return yield* follow(relay, outcome, call);
    yield outcome.event;
    if (outcome.task) yield* stream.rest(outcome.task.idMap, outcome.task.seen, isSettled);
  } finally {
    await stream.close();
  }
}

export async function* subscribe(relay: Relay, id: string, call: Call): Events {
  const record = await relay.records.load(id, call.owner);
  if (isTerminal(record.state)) {
    const message = `Task ${id} has ended as ${stateInWords(record.state)}. Read it with GetTask.`;
    throw new A2AError("UNSUPPORTED_OPERATION", message, { metadata: { taskId: id } });
  }
  yield* withWholeCharacters(follow(relay, record, call, (client) => client.card.capabilities.streaming === true));
}

/** A task as it stands, then its events until it ends or, unless `outlastsQuestions`, asks one. */
export async function* follow(
  relay: Relay,
  record: TaskRecord,
  call: Call,
  outlastsQuestions?: (client: Client) => boolean,
): Events {
  const { upstream, timeout } = relay;
  const idMap = idMapOf(record);
  const id = idMap.theirs.taskId;
  await checkSameTask(relay, idMap);
  const stream = new UpstreamStream(relay, call);
  try {
    const first = await upstream.use((client) => {
      const { options } = stream;
      const events = outlastsQuestions?.(client)
        ? client.subscribeToTask({ id }, options)
        : client.follow(id, { ...options, stopAtAnyQuestion: true });
      return stream.first(events, timeout).catch((error: unknown) => upstream.fail(idMap.error(error)));
    });
    const event = idMap.event(first);
    yield event;
    // A follower may be behind, and see a question that has been answered. Without a snapshot it knows only a part.
    yield* stream.rest(idMap, fold(undefined, event), event.task ? isTerminal : () => false);
  } finally {
    await stream.close();
  }
}
