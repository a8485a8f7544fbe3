/**
 * What the JSON-RPC and the REST server share: a request and a response that belong to no runtime, and the running of one
 * call. Hosts adapt `node:http` and `fetch` to these types.
 */
import type { A2AError } from "../../protocol/errors.ts";
import { isStreaming, type OperationName } from "../../protocol/operations.ts";
import type { CallHandler, InboundCall } from "../endpoint.ts";

export interface HttpRequest extends InboundCall {
  readonly method: string;
  /** The body as text, without a byte-order mark. Throws TOO_LARGE as soon as it passes `maxBytes`. */
  text(maxBytes: number): Promise<string>;
}

export interface HttpResponse {
  readonly status: number;
  /** With lower-case names. */
  readonly headers: Record<string, string>;
  /** An iterable is an event stream, already framed. The host adds heartbeats, and ends it when the caller leaves. */
  readonly body: string | AsyncIterable<string>;
}

/** How a binding writes the answer to one request. Each function gives JSON on one line. */
export interface Envelope {
  readonly contentType: string;
  result(value: unknown): string;
  /** For anything thrown after a stream has begun. */
  failure(error: unknown): string;
}

/** `no-transform` stops compression, which buffers. The last header is nginx's switch for the same. */
export const STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
};

export function errorEvent(json: string): string {
  return `event: error\ndata: ${json}\n\n`;
}

/** Runs one call. It rejects if the call fails, or if a stream does so before its first event. */
export async function answer(
  handler: CallHandler,
  name: OperationName,
  request: unknown,
  envelope: Envelope,
): Promise<HttpResponse> {
  let headers: Record<string, string>;
  let body: HttpResponse["body"];
  if (isStreaming(name)) {
    const events = handler.stream(name, request)[Symbol.asyncIterator]();
    body = new EventStreamBody(await events.next(), events, envelope);
    headers = { ...STREAM_HEADERS };
  } else {
    body = envelope.result(await handler.unary(name, request));
    headers = { "content-type": envelope.contentType };
  }
  if (handler.extensions.length > 0)
    headers[handler.extensionsHeader ?? "a2a-extensions"] = handler.extensions.join(", ");
  return { status: 200, headers, body };
}

/** Not a generator, whose `return()` would not reach `rest` before its first `next()` or during a pending one. */
class EventStreamBody implements AsyncIterableIterator<string> {
  readonly #rest: AsyncIterator<unknown>;
  readonly #envelope: Envelope;
  #first: IteratorResult<unknown> | undefined;
  #failed = false;

  constructor(first: IteratorResult<unknown>, rest: AsyncIterator<unknown>, envelope: Envelope) {
    this.#first = first;
    this.#rest = rest;
    this.#envelope = envelope;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<string>> {
    if (this.#failed) return this.return();
    const step = this.#first ? Promise.resolve(this.#first) : this.#rest.next();
    this.#first = undefined;
    return step.then(this.#frame, this.#fail);
  }

  async return(): Promise<IteratorResult<string>> {
    await this.#rest.return?.();
    return { done: true, value: undefined };
  }

  readonly #frame = (step: IteratorResult<unknown>): IteratorResult<string> => {
    try {
      return step.done ? step : { done: false, value: `data: ${this.#envelope.result(step.value)}\n\n` };
    } catch (error) {
      return this.#fail(error);
    }
  };

  readonly #fail = (error: unknown): IteratorResult<string> => {
    this.#failed = true;
    return { done: false, value: errorEvent(this.#envelope.failure(error)) };
  };
}

/** The headers of an error response. */
export function errorHeaders({ challenge, retryAfter }: A2AError, contentType: string): Record<string, string> {
  const headers: Record<string, string> = { "content-type": contentType };
  if (challenge !== undefined) headers["www-authenticate"] = challenge;
  if (retryAfter !== undefined) headers["retry-after"] = String(Math.ceil(retryAfter));
  return headers;
}
