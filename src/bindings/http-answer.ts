/** What the JSON-RPC and the REST server have in common: running a call, and the headers of its answer. */
import type { A2AError } from "../protocol/errors.ts";
import { isStreaming, type OperationName } from "../protocol/operations.ts";
import type { Answering } from "./endpoint.ts";
import type { HttpResponse } from "./http.ts";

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
  admitted: Answering,
  name: OperationName,
  request: unknown,
  envelope: Envelope,
): Promise<HttpResponse> {
  let headers: Record<string, string>;
  let body: HttpResponse["body"];
  if (isStreaming(name)) {
    const events = admitted.stream(name, request)[Symbol.asyncIterator]();
    body = frameEvents(await events.next(), events, envelope);
    headers = { ...STREAM_HEADERS };
  } else {
    body = envelope.result(await admitted.unary(name, request));
    headers = { "content-type": envelope.contentType };
  }
  if (admitted.extensions.length > 0)
    headers[admitted.extensionsHeader ?? "a2a-extensions"] = admitted.extensions.join(", ");
  return { status: 200, headers, body };
}

/** Not a generator, whose `return()` would not reach `rest` before its first `next()` or during a pending one. */
function frameEvents(
  first: IteratorResult<unknown>,
  rest: AsyncIterator<unknown>,
  envelope: Envelope,
): AsyncIterableIterator<string> {
  let held: IteratorResult<unknown> | undefined = first;
  let failed = false;
  return {
    [Symbol.asyncIterator](): AsyncIterableIterator<string> {
      return this;
    },
    async next(): Promise<IteratorResult<string>> {
      if (failed) {
        await rest.return?.();
        return { done: true, value: undefined };
      }
      try {
        const step = held ?? (await rest.next());
        held = undefined;
        return step.done ? step : { done: false, value: `data: ${envelope.result(step.value)}\n\n` };
      } catch (error) {
        failed = true;
        return { done: false, value: errorEvent(envelope.failure(error)) };
      }
    },
    async return(): Promise<IteratorResult<string>> {
      await rest.return?.();
      return { done: true, value: undefined };
    },
  };
}

/** The headers of an error response. */
export function errorHeaders({ challenge, retryAfter }: A2AError, contentType: string): Record<string, string> {
  const headers: Record<string, string> = { "content-type": contentType };
  if (challenge !== undefined) headers["www-authenticate"] = challenge;
  if (retryAfter !== undefined) headers["retry-after"] = String(Math.ceil(retryAfter));
  return headers;
}
