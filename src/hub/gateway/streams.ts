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
import { namesOf } from "./ledger.ts";
import type { Names } from "./names.ts";
import { confirm, type Relay } from "./relay.ts";

type Events = AsyncGenerator<StreamResponse, void, undefined>;

/** One stream from an agent. Its first event has a time limit, and the rest end when the caller leaves. */
class Feed {
  readonly #relay: Relay;
  readonly #call: Call;
  readonly #stop = new AbortController();
  readonly #release: () => void;
  #events: Events | undefined;

  constructor(relay: Relay, call: Call) {
    this.#relay = relay;
    this.#call = call;
    this.#release = relay.line.hold();
  }

  get options(): { signal: AbortSignal; extensions: string[] | undefined } {
    return { signal: this.#stop.signal, extensions: this.#relay.line.optional(this.#call.extensions) };
  }

  async first(events: Events, ms: number): Promise<StreamResponse> {
    this.#events = events;
    const late = (): void => this.#stop.abort(new DeadlineError(`The agent sent no event within ${ms} ms`));
    const { value } = await events.next().finally(this.#relay.ledger.context.clock.after(ms, late));
    if (value) return value;
    throw new A2AError("INVALID_AGENT_RESPONSE", "The agent's stream held no event");
  }

  /** @param isWorthKeeping Whether the task in this state is recorded, before the caller hears of it. */
  async *rest(names: Names, seen: TaskFold | undefined, isWorthKeeping: typeof isSettled): Events {
    const { signal } = this.#call;
    const leave = (): void => this.#stop.abort();
    if (signal.aborted) return;
    signal.addEventListener("abort", leave);
    try {
      for await (const theirs of this.#events ?? []) {
        const event = names.event(theirs);
        seen = fold(seen, event);
        if (seen && !event.artifactUpdate && isWorthKeeping(seen.status.state))
          await this.#relay.ledger.settle(seen.snapshot(0));
        yield event;
      }
    } catch (error) {
      if (!signal.aborted) this.#relay.line.fail(names.error(error));
    } finally {
      signal.removeEventListener("abort", leave);
    }
  }

  async close(): Promise<void> {
    await this.#events?.return().finally(this.#release);
    if (!this.#events) this.#release();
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
  const feed = new Feed(relay, call);
  try {
    const outcome = await deliver(relay, request, call, (client, { message, metadata, configuration }) => {
      const { historyLength, acceptedOutputModes } = configuration ?? {};
      const options = { ...feed.options, requestMetadata: metadata, historyLength, acceptedOutputModes };
      return feed.first(client.stream(message, options), relay.sendTimeout);
    });
    if (outcome instanceof TaskRecord) return yield* follow(relay, outcome, call);
    yield outcome.event;
    if (outcome.task) yield* feed.rest(outcome.task.names, outcome.task.seen, isSettled);
  } finally {
    await feed.close();
  }
}

export async function* subscribe(relay: Relay, id: string, call: Call): Events {
  const record = await relay.ledger.load(id, call.owner);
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
  const { line, timeout } = relay;
  const names = namesOf(record);
  const id = names.theirs.taskId;
  await confirm(relay, names);
  const feed = new Feed(relay, call);
  try {
    const first = await line.use((client) => {
      const { options } = feed;
      const events = outlastsQuestions?.(client)
        ? client.subscribeToTask({ id }, options)
        : client.follow(id, { ...options, stopAtAnyQuestion: true });
      return feed.first(events, timeout).catch((error: unknown) => line.fail(names.error(error)));
    });
    const event = names.event(first);
    yield event;
    // A follower may be behind, and see a question that has been answered. Without a snapshot it knows only a part.
    yield* feed.rest(names, fold(undefined, event), event.task ? isTerminal : () => false);
  } finally {
    await feed.close();
  }
}
