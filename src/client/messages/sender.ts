/** `send`, `stream` and `follow`: the operations, put together so that a wait outlasts its connection. */
import { A2AError } from "../../protocol/errors.ts";
import { fold, type TaskFold } from "../../protocol/fold.ts";
import type { Repeats } from "../../protocol/repeats.ts";
import type { StreamResponse, Task } from "../../protocol/schema.ts";
import type { SendMessageRequest, SendMessageResponse } from "../../protocol/schema-requests.ts";
import { type Invoker, retryOptionsOf } from "../calls/invoker.ts";
import { type CallOptions, CONTINUATION, type InvokeOptions, type RetryOptions } from "../calls/options.ts";
import { hadNoEffect, isTransient, repeatWindow, resumeFor } from "../calls/retries.ts";
import { type Resumption, resumableEvents } from "./resumption.ts";

/** A send that has waited this long asks for its task's id. `fetch` gives up at five minutes. */
const LONG_WAIT = 4 * 60 * 1000;

type Events = AsyncGenerator<StreamResponse, void, undefined>;
type Batches = AsyncIterable<StreamResponse[]>;

export interface Sender {
  send(request: SendMessageRequest, call: CallOptions): Promise<SendMessageResponse>;
  stream(request: SendMessageRequest, call: CallOptions): Events;
  follow(start: Batches | string, call: CallOptions, waitsForOthers?: Resumption["waitsForOthers"]): Events;
}

interface SenderOptions {
  readonly invoker: Invoker;
  readonly defaults: RetryOptions;
  readonly streams: boolean;
  readonly repeats?: Repeats;
  /** Whether a request that stays unanswered for some minutes is given up, as `fetch` does. */
  readonly hasResponseTimeout?: boolean;
}

function immediate(request: SendMessageRequest): SendMessageRequest {
  return { ...request, configuration: { ...request.configuration, returnImmediately: true } };
}

export function senderOf({ invoker, defaults, streams, repeats, hasResponseTimeout }: SenderOptions): Sender {
  const post = (request: SendMessageRequest, call: InvokeOptions): Promise<SendMessageResponse> =>
    invoker.unary("sendMessage", request, call) as Promise<SendMessageResponse>;
  const get = (request: { id: string; historyLength?: number; tenant?: string }, call: InvokeOptions): Promise<Task> =>
    invoker.unary("getTask", request, { ...call, [CONTINUATION]: {} }) as Promise<Task>;

  const follow: Sender["follow"] = (start, call, waitsForOthers) => {
    const once = { ...call, retry: false, [CONTINUATION]: {} } as const;
    const subscribe = (request: { id: string; tenant?: string }): Batches =>
      invoker.stream("subscribeToTask", request, once);
    return resumableEvents(start, {
      subscribe: streams ? (id) => subscribe({ id }) : undefined,
      get: (id) => get({ id }, once),
      waitsForOthers,
      resumeFor: resumeFor(retryOptionsOf(call, defaults)),
      signal: call.signal,
    });
  };

  /** An answer blocks, because an immediate reply may still show the question. */
  async function* postOnce(request: SendMessageRequest, call: CallOptions): Batches {
    yield [await (request.message.taskId ? blocking(request, call) : post(immediate(request), call))];
  }

  const stream: Sender["stream"] = (request, call) =>
    follow(streams ? invoker.stream("sendStreamingMessage", request, call) : postOnce(request, call), call);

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
    const mayRetry = (call.retry ?? defaults.retry) !== false;
    const window = mayRetry ? repeatWindow(repeats, messageId) : 0;
    const sentAt = Date.now();
    let asking: AbortController | undefined;
    let asked: Promise<SendMessageResponse | undefined> | undefined;
    const ask = (): void => {
      asking = new AbortController();
      const signal = call.signal ? AbortSignal.any([call.signal, asking.signal]) : asking.signal;
      asked = post(immediate(request), { ...call, signal, [CONTINUATION]: { sentAt } }).catch(() => undefined);
    };
    const timer = window > 0 ? setTimeout(ask, Math.min(window / 2, LONG_WAIT)) : undefined;
    try {
      return await post(request, call);
    } catch (error) {
      if (!mayRetry || !isTransient(error)) throw error;
      const early = await asked;
      if (early?.message) return early;
      if (early?.task) return outcome(follow(early.task.id, call), request, call);
      if (!answered || hadNoEffect(error) || !(await hasMessage(answered, messageId, call))) throw error;
      return outcome(follow(answered, call), request, call);
    } finally {
      clearTimeout(timer);
      asking?.abort();
    }
  }

  /** Whether the task's history shows the message. */
  async function hasMessage(id: string, messageId: string, call: CallOptions): Promise<boolean> {
    const task = await get({ id }, call).catch(() => call.signal?.throwIfAborted());
    return task?.history?.some((message) => message.messageId === messageId) === true;
  }

  return {
    follow,
    stream,
    send(request, call) {
      if (request.configuration?.returnImmediately) return post(request, call);
      // Where a long wait for the response fails a request, and it cannot be repeated, the task's id has to be known
      // from the start.
      if (hasResponseTimeout && repeatWindow(repeats, request.message.messageId) === 0)
        return outcome(stream(request, call), request, call);
      return blocking(request, call);
    },
  };
}
