/** One request on its way to a listener. This is where credentials are hidden, and long texts are cut. */
import { type HttpReply, isEventStream } from "../../bindings/http/client.ts";
import { eventStreamReader } from "../../bindings/http/event-stream.ts";
import { parseReply } from "../../bindings/http/transport.ts";
import { truncate } from "../../protocol/characters.ts";
import { stringifyJson } from "../../protocol/json-numbers.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { Secrets } from "../auth/secrets.ts";
import type { RecordedMessage, RecordedRequest, RequestListener, ResponseListener } from "./listener.ts";

export const HIDDEN = "[hidden]";

const MAX_CHARACTERS = 64 * 1024;
/** The value of any other header of a request may be a credential. */
const PLAIN_HEADER = /^(accept|content-type|if-none-match|a2a-version|(x-)?a2a-extensions|traceparent|tracestate)$/;
const RESPONSE_HEADERS = [
  "content-type",
  "a2a-extensions",
  "x-a2a-extensions",
  "retry-after",
  "www-authenticate",
  "allow",
  "cache-control",
  "etag",
];
/** A field of JSON that holds a credential, as a webhook's `token` does. Its value may be cut short. */
const SECRET_FIELD = /("(?:\w*(?<!page_?)token|credentials|password|\w*secret)"\s*:\s*")(?:[^"\\]|\\.)+/gi;

export interface RecordingOptions {
  readonly onRequest: RequestListener;
  /** It learns the credentials that the request carries. */
  readonly secrets: Secrets;
  readonly limits: WireLimits;
  /** The part of the URL's query that holds credentials. */
  readonly query?: string;
}

export class Recording {
  readonly #secrets: Secrets;
  readonly #limits: WireLimits;
  /** The bodies of other requests are tokens, keys and files. */
  readonly #isA2A: boolean;
  /** Gone once the request has ended. */
  #listener: ResponseListener | undefined;
  /** What has been read of a body that is no stream. */
  #chunks: Uint8Array[] = [];

  /** @param request With its credentials and its whole body. */
  constructor(request: RecordedRequest, { onRequest, secrets, limits, query }: RecordingOptions) {
    const { method, url, headers, body, call } = request;
    const credentials = Object.entries(headers).filter(([name]) => !PLAIN_HEADER.test(name));
    secrets.learn({ headers: Object.fromEntries(credentials), query });
    this.#secrets = secrets;
    this.#limits = limits;
    this.#isA2A = call !== undefined || "a2a-version" in headers;
    const shown: RecordedRequest = {
      method,
      url: call ? hideParameters(url, query) : secrets.hide(url),
      headers: hideHeaders(headers),
      ...(call && body !== undefined && this.#shown(body)),
      call,
    };
    this.#listener = onRequest(shown, (text) => secrets.hide(text)) ?? {};
  }

  /** Records the head of `reply`, and gives a reply whose body is recorded as it is read. */
  watch(reply: HttpReply): HttpReply {
    const { status } = reply;
    const headers: Record<string, string> = {};
    for (const name of RESPONSE_HEADERS) {
      const value = reply.header(name);
      if (value !== undefined) headers[name] = this.#secrets.hide(value);
    }
    this.#listener?.onResponse?.({ status, headers });
    if (!this.#isA2A) return reply;

    const isSuccess = status < 300;
    const eventsOf = isEventStream(reply.header("content-type")) && eventStreamReader(this.#limits.messageBytes);
    const read = async (): Promise<Uint8Array | undefined> => {
      const chunk = await reply.read();
      if (!chunk) this.#flush(isSuccess);
      else if (!eventsOf) this.#chunks.push(chunk);
      else {
        for (const { event, data } of eventsOf(chunk)) {
          if (data !== "") this.#addText(data, isSuccess && (event ?? "message") === "message", event);
        }
      }
      return chunk;
    };
    return { status, header: (name) => reply.header(name), cancel: () => reply.cancel(), read };
  }

  /** Records a message of gRPC, which has been decoded already. */
  addJson(json: unknown): void {
    this.#listener?.onMessage?.({ ...this.#shown(stringifyJson(json)), json, isResult: true });
  }

  end(error?: unknown): void {
    this.#flush(false);
    const listener = this.#listener;
    this.#listener = undefined;
    listener?.onEnd?.(error);
  }

  #flush(isResult: boolean): void {
    const bytes = Buffer.concat(this.#chunks);
    this.#chunks = [];
    if (bytes.length > 0) this.#addText(new TextDecoder().decode(bytes), isResult);
  }

  #addText(text: string, isResult: boolean, event?: string): void {
    let reading: Pick<RecordedMessage, "json" | "isResult">;
    try {
      reading = { json: parseReply(text, this.#limits), isResult };
    } catch {
      // It nests too deep to walk, and the client refuses it.
      reading = { json: undefined, isResult: false };
    }
    this.#listener?.onMessage?.({ ...this.#shown(text), ...reading, event });
  }

  #shown(text: string): Pick<RecordedMessage, "body" | "truncated"> {
    const isLong = text.length > MAX_CHARACTERS;
    // Copied through a buffer, since a slice of a string keeps the whole of it in memory.
    const start = isLong ? Buffer.from(truncate(text, MAX_CHARACTERS)).toString() : text;
    const body = this.#secrets.hide(start).replace(SECRET_FIELD, `$1${HIDDEN}`);
    return isLong ? { body, truncated: true } : { body };
  }
}

function hideHeaders(headers: RecordedRequest["headers"]): RecordedRequest["headers"] {
  const shown = Object.entries(headers).map(([name, value]) => {
    if (PLAIN_HEADER.test(name)) return [name, value];
    const scheme = name === "authorization" ? /^(bearer|basic) /i.exec(value)?.[0] : undefined;
    return [name, `${scheme ?? ""}${HIDDEN}`];
  });
  return Object.fromEntries(shown);
}

function hideParameters(url: string, query: string | undefined): string {
  const address = new URL(url);
  for (const name of new URLSearchParams(query).keys()) {
    if (address.searchParams.has(name)) address.searchParams.set(name, HIDDEN);
  }
  return address.href;
}
