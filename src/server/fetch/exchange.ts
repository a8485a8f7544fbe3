/** Adapts `Request` and `Response` to the neutral request and response. */
import type { HttpRequest, HttpResponse } from "../../bindings/http/server.ts";
import type { Uploads } from "../../bindings/uploads.ts";
import { atMost, systemClock } from "../../system/clock.ts";
import type { RequestContext } from "../embedded.ts";
import { ArrivingBody, cutOff, HEARTBEAT, textOfParsed, textOfWhole } from "../http/body.ts";

/** How far a stream may get ahead of its reader. */
const READ_AHEAD = 64 * 1024;
/**
 * A server holds a body to its declared length. One that takes no more room than its headers may is read whole, which
 * every runtime does much faster than through a web stream.
 */
const SMALL_BODY = 16 * 1024;
const utf8 = new TextEncoder();

/** How long the rest of a refused body is waited for, and how much of it. */
const LINGER = { ms: 1000, bytes: 128 * 1024 * 1024 };

function throwCutOff(): never {
  throw cutOff();
}

async function discard(read: () => Promise<Uint8Array | undefined>): Promise<void> {
  async function readOn(): Promise<void> {
    let left = LINGER.bytes;
    for (let chunk = await read(); chunk && left > 0; chunk = await read()) left -= chunk.length;
  }
  await atMost(
    systemClock,
    LINGER.ms,
    readOn().catch(() => {}),
  );
}

export class FetchExchange implements HttpRequest {
  readonly method: string;
  readonly path: string;
  readonly query: URLSearchParams | undefined;
  readonly vouchedFor: object | undefined;
  readonly #request: Request;
  readonly #host: string;
  readonly #uploads: Uploads;
  readonly #body: unknown;
  #disconnected: AbortController | undefined;

  constructor(request: Request, uploads: Uploads, { caller, body }: RequestContext) {
    const url = new URL(request.url);
    this.method = request.method;
    this.path = url.pathname;
    this.query = url.search ? url.searchParams : undefined;
    this.vouchedFor = caller;
    this.#request = request;
    this.#host = url.host;
    this.#uploads = uploads;
    this.#body = body;
  }

  header(name: string): string | undefined {
    // Under HTTP/2 the host is in the URL alone.
    return this.#request.headers.get(name) ?? (name === "host" ? this.#host : undefined);
  }

  get signal(): AbortSignal {
    return this.#disconnection().signal;
  }

  async text(maxBytes: number): Promise<string> {
    const declared = this.header("content-length");
    if (this.#body !== undefined || this.#request.bodyUsed) return textOfParsed(this.#body, declared, maxBytes);
    if (Number(declared ?? Number.NaN) <= SMALL_BODY && this.header("content-encoding") === undefined)
      return textOfWhole(new Uint8Array(await this.#request.arrayBuffer().catch(throwCutOff)), maxBytes);
    const reader = this.#request.body?.getReader();
    const read = async (): Promise<Uint8Array | undefined> => (await reader?.read().catch(throwCutOff))?.value;
    let body: ArrivingBody | undefined;
    try {
      body = new ArrivingBody(declared, maxBytes, this.#uploads);
      for (let chunk = await read(); chunk; chunk = await read()) body.add(chunk);
      return body.text();
    } catch (error) {
      body?.release();
      body = undefined;
      // Deno resets a connection that has unread bytes, and the caller would see that in place of the refusal.
      await discard(read);
      throw error;
    } finally {
      body?.release();
      // Cancelling would cut the connection too.
      reader?.releaseLock();
    }
  }

  respond({ status, headers, body }: HttpResponse): Response {
    if (typeof body !== "string") return new Response(this.#stream(body), { status, headers });
    return new Response(body === "" || this.method === "HEAD" ? null : body, { status, headers });
  }

  /** Some runtimes say that the caller has left by the request's signal, and others by cancelling the response. */
  #disconnection(): AbortController {
    if (this.#disconnected) return this.#disconnected;
    const disconnected = new AbortController();
    const { signal } = this.#request;
    if (signal.aborted) disconnected.abort();
    else signal.addEventListener("abort", () => disconnected.abort(), { once: true });
    this.#disconnected = disconnected;
    return disconnected;
  }

  #stream(frames: AsyncIterable<string>): ReadableStream<Uint8Array> {
    const iterator = frames[Symbol.asyncIterator]();
    const disconnected = this.#disconnection();
    let heartbeat: ReturnType<typeof setInterval>;
    let canceled = false;
    const stop = (): void => {
      clearInterval(heartbeat);
      iterator.return?.().catch(() => {});
    };
    return new ReadableStream<Uint8Array>(
      {
        start(stream) {
          function beat(): void {
            const hasRoom = (stream.desiredSize ?? 0) > 0;
            if (hasRoom) stream.enqueue(utf8.encode(HEARTBEAT.frame));
          }
          heartbeat = setInterval(beat, HEARTBEAT.every);
          if (disconnected.signal.aborted) stop();
          else disconnected.signal.addEventListener("abort", stop, { once: true });
        },
        async pull(stream) {
          const next = await iterator.next();
          if (canceled) return;
          if (!next.done) return stream.enqueue(utf8.encode(next.value));
          clearInterval(heartbeat);
          stream.close();
        },
        cancel() {
          canceled = true;
          disconnected.abort();
        },
      },
      { highWaterMark: READ_AHEAD, size: (chunk) => chunk.length },
    );
  }
}
