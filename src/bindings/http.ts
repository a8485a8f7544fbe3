/** The neutral HTTP that JSON-RPC and REST are written against. Hosts adapt `node:http` and `fetch` to it. */
import type { InboundCall } from "./endpoint.ts";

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
