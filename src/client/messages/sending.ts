/** `send`, `stream` and `follow`: the operations, put together so that a wait outlasts its connection. */
import { A2AError } from "../../protocol/errors.ts";
import type { TaskFold } from "../../protocol/fold.ts";
import type { Repeats } from "../../protocol/repeats.ts";
import type { StreamResponse, Task } from "../../protocol/schema.ts";
import type { SendMessageRequest, SendMessageResponse } from "../../protocol/schema-requests.ts";
import { type Caller, patienceOf } from "../calls/caller.ts";
import { type CallOptions, type InnerOptions, type Patience, SEQUEL } from "../calls/options.ts";
import { hadNoEffect, isTransient, repeatWindow, resumeFor } from "../calls/retries.ts";
import { fold, type Resumption, resumed } from "./resumption.ts";

/** A send that has waited this long asks for its task's id. `fetch` gives up at five minutes. */
const LONG_WAIT = 4 * 60 * 1000;

type Events = AsyncGenerator<StreamResponse, void, undefined>;
type Batches = AsyncIterable<StreamResponse[]>;

export interface Sending {
  send(request: SendMessageRequest, call: CallOptions): Promise<SendMessageResponse>;
  stream(request: SendMessageRequest, call: CallOptions): Events;
  follow(start: Batches | string, call: CallOptions, waitsForOthers?: Resumption["waitsForOthers"]): Events;
}

interface Means {
  readonly caller: Caller;
  readonly usual: Patience;
  readonly streams: boolean;
  readonly repeats?: Repeats;
  /** Whether a request that stays unanswered for some minutes is given up, as `fetch` does. */
  readonly cutsSilence?: boolean;
}

function immediate(request: SendMessageRequest): SendMessageRequest {
  return { ...request, configuration: { ...request.configuration, returnImmediately: true } };
}

export function sendingOf({ caller, usual, streams, repeats, cutsSilence }: Means): Sending {
  const post = (request: SendMessageRequest, call: InnerOptions): Promise<SendMessageResponse> =>
    caller.unary("sendMessage", request, call) as Promise<SendMessageResponse>;
  const get = (request: { id: string; historyLength?: number; tenant?: string }, call: InnerOptions): Promise<Task> =>
    caller.unary("getTask", request, { ...call, [SEQUEL]: {} }) as Promise<Task>;

  const follow: Sending["follow"] = (start, call, waitsForOthers) => {
    const once = { ...call, retry: false, [SEQUEL]: {} } as const;
    const subscribe = (request: { id: string; tenant?: string }): Batches =>
      caller.stream("subscribeToTask", request, once);
    return resumed(start, {
      subscribe: streams ? (id) => subscribe({ id }) : undefined,
      get: (id) => get({ id }, once),
      waitsForOthers,
      patience: resumeFor(patienceOf(call, usual)),
      signal: call.signal,
    });
  };

  /** An answer blocks, because an immediate reply may still show the question. */
  async function* postOnce(request: SendMessageRequest, call: CallOptions): Batches {
    yield [await (request.message.taskId ? blocking(request, call) : post(immediate(request), call))];
  }

  const stream: Sending["stream"] = (request, call) =>
    follow(streams ? caller.stream("sendStreamingMessage", request, call) : postOnce(request, call), call);

  /** What a blocking send would have answered. */
  async function outcome(events: Events, request: SendMessageRequest, call: CallOptions): Promise<SendMessageResponse> {
    let seen: TaskFold | undefined;
    let last: StreamResponse = {};
    for await (last of events) {
      seen = fold(seen, last);
      // A stream stays open while an authorization is awaited.
      if (last.statusUpdate?.status.state === "TASK_STATE_AUTH_REQUIRED") break;
    }
    const { historyLength } = request.configuration ?? {};
    if (!seen || (last.task && historyLength === undefined)) return last;
    // Events do not carry the history. An agent that keeps no tasks has said all that it will.
    const read = await get({ id: seen.id, historyLength }, call).catch((error: unknown) => {
      if (!(error instanceof A2AError || isTransient(error))) throw error;
    });
    return { task: read?.status.state === seen.status.state ? read : seen.snapshot() };
  }

  /**
   * A repeat is harmless only for a time. Before that is over, one repeat fetches the task's id, by which the task can
   * be followed however late the connection breaks.
   */
  async function blocking(request: SendMessageRequest, call: CallOptions): Promise<SendMessageResponse> {
    const { messageId, taskId: answered } = request.message;
    const mayRetry = (call.retry ?? usual.retry) !== false;
    const window = mayRetry ? repeatWindow(repeats, messageId) : 0;
    const sentAt = Date.now();
    let asking: AbortController | undefined;
    let asked: Promise<SendMessageResponse | undefined> | undefined;
    const ask = (): void => {
      asking = new AbortController();
      const signal = call.signal ? AbortSignal.any([call.signal, asking.signal]) : asking.signal;
      asked = post(immediate(request), { ...call, signal, [SEQUEL]: { sentAt } }).catch(() => undefined);
    };
    const timer = window > 0 ? setTimeout(ask, Math.min(window / 2, LONG_WAIT)) : undefined;
    try {
      return await post(request, call);
    } catch (error) {
      if (!mayRetry || !isTransient(error)) throw error;
      const early = await asked;
      if (early?.message) return early;
      const id = early?.task?.id ?? (answered && !hadNoEffect(error) && (await arrivedAt(answered, messageId, call)));
      if (!id) throw error;
      return outcome(follow(id, call), request, call);
    } finally {
      clearTimeout(timer);
      asking?.abort();
    }
  }

  /** The task's id, if its history shows the message. */
  async function arrivedAt(id: string, messageId: string, call: CallOptions): Promise<string | undefined> {
    const task = await get({ id }, call).catch(() => call.signal?.throwIfAborted());
    return task?.history?.some((message) => message.messageId === messageId) ? id : undefined;
  }

  return {
    follow,
    stream,
    send(request, call) {
      if (request.configuration?.returnImmediately) return post(request, call);
      // Where silence ends a request and it cannot be repeated, the task's id has to be known from the start.
      if (cutsSilence && repeatWindow(repeats, request.message.messageId) === 0)
        return outcome(stream(request, call), request, call);
      return blocking(request, call);
    },
  };
}
