/** Adapts `node:http` to the neutral request and response. */
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { TLSSocket } from "node:tls";
import { describeCertificate } from "../../bindings/certificate.ts";
import type { ClientCertificate } from "../../bindings/endpoint.ts";
import type { HttpRequest, HttpResponse } from "../../bindings/http.ts";
import type { Uploads } from "../../bindings/uploads.ts";
import type { Logger } from "../../engine/settings.ts";
import { ArrivingBody, cutOff, textOfParsed } from "../body.ts";
import type { RequestContext } from "../embedded.ts";
import { HEARTBEAT } from "../heartbeat.ts";

/** Events that are ready together leave in one write, up to this size. */
const WRITE_SIZE = 64 * 1024;
/** Under TLS, Node sees no progress within one write. Unsliced, a long answer to a slow reader would look stalled. */
const SLICE = 256 * 1024;
const certificates = new WeakMap<TLSSocket, ClientCertificate | undefined>();

/** With what Express and its like add: the URL before a router cut it, and what a body parser made. */
type Incoming = IncomingMessage & { originalUrl?: string; body?: unknown };

export class NodeExchange implements HttpRequest {
  readonly method: string;
  readonly path: string;
  readonly query: URLSearchParams | undefined;
  readonly routedPath: string | undefined;
  readonly vouchedFor: object | undefined;
  readonly #body: unknown;
  readonly #request: Incoming;
  readonly #response: ServerResponse;
  readonly #uploads: Uploads;
  #signal: AbortSignal | undefined;

  constructor(request: Incoming, response: ServerResponse, uploads: Uploads, context?: RequestContext) {
    const { url = "/", method = "GET" } = request;
    const mark = url.indexOf("?");
    this.method = method;
    const path = mark < 0 ? url : url.slice(0, mark);
    this.path = request.originalUrl?.split("?", 1)[0] ?? path;
    this.routedPath = path === this.path ? undefined : path;
    this.vouchedFor = context?.caller;
    this.#body = context?.body;
    this.query = mark < 0 ? undefined : new URLSearchParams(url.slice(mark));
    this.#request = request;
    this.#response = response;
    this.#uploads = uploads;
  }

  header(name: string): string | undefined {
    return this.#request.headers[name]?.toString();
  }

  get certificate(): ClientCertificate | undefined {
    const { socket } = this.#request;
    if (!(socket instanceof TLSSocket && socket.authorized)) return undefined;
    if (!certificates.has(socket)) certificates.set(socket, describeCertificate(socket.getPeerCertificate()));
    return certificates.get(socket);
  }

  get address(): string | undefined {
    return this.#request.socket.remoteAddress;
  }

  get signal(): AbortSignal {
    if (this.#signal) return this.#signal;
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    // The socket is watched, since a response that waits behind a pipelined one is never told that it closed.
    const { socket } = this.#request;
    if (socket.destroyed) abort();
    else {
      socket.once("close", abort);
      this.#response.once("finish", () => socket.off("close", abort));
    }
    this.#signal = controller.signal;
    return this.#signal;
  }

  text(maxBytes: number): Promise<string> {
    const request = this.#request;
    const declared = request.headers["content-length"];
    if (this.#body !== undefined || request.readableEnded)
      return textOfParsed(this.#body === undefined ? request.body : this.#body, declared, maxBytes);
    return new Promise((resolve, reject) => {
      if (request.destroyed) throw cutOff();
      const body = new ArrivingBody(declared, maxBytes, this.#uploads);
      // The rest is read and dropped, since a caller that is cut off in mid-upload never sees the refusal.
      const refuse = (error: unknown): void => {
        request.off("data", keep).off("end", finish);
        body.release();
        reject(error);
      };
      const keep = (chunk: Buffer): void => {
        try {
          body.add(chunk);
        } catch (error) {
          refuse(error);
        }
      };
      const finish = (): void => {
        try {
          resolve(body.text());
          body.release();
        } catch (error) {
          refuse(error);
        }
      };
      request.on("data", keep).on("end", finish);
      request.on("error", () => refuse(cutOff()));
    });
  }

  /** Writes what `route` gives. It never rejects. */
  async answer(route: () => HttpResponse | Promise<HttpResponse>, logger: Logger): Promise<void> {
    try {
      await this.#respond(await route());
    } catch (err) {
      logger.error({ err }, "A response could not be written");
      this.#response.destroy();
    }
  }

  #respond({ status, headers, body }: HttpResponse): void | Promise<void> {
    const response = this.#response;
    if (typeof body !== "string") return this.#stream(response.writeHead(status, headers), body);
    const fields = status === 304 || status === 204 ? [] : ["content-length", String(Buffer.byteLength(body))];
    for (const name in headers) fields.push(name, headers[name] ?? "");
    response.writeHead(status, fields);
    if (body.length > SLICE) return this.#writeSliced(body).then(() => void response.end());
    response.end(body);
  }

  async #writeSliced(text: string): Promise<void> {
    const bytes = Buffer.from(text);
    for (let at = 0; at < bytes.length && !this.signal.aborted; at += SLICE) {
      if (!this.#response.write(bytes.subarray(at, at + SLICE))) await this.#drained();
    }
  }

  #drained(): Promise<unknown> {
    return once(this.#response, "drain", { signal: this.signal }).catch(() => {});
  }

  async #stream(response: ServerResponse, frames: AsyncIterable<string>): Promise<void> {
    const { signal } = this;
    // Between two slices of an event there is always a wait for a drain, so no heartbeat lands there.
    const heartbeat = setInterval(() => response.writableNeedDrain || response.write(HEARTBEAT.frame), HEARTBEAT.every);
    let ready = "";
    const flush = (): void => {
      if (ready) response.write(ready);
      ready = "";
    };
    try {
      for await (const frame of frames) {
        if (!ready) process.nextTick(flush);
        if (frame.length > SLICE) {
          flush();
          await this.#writeSliced(frame);
        } else ready += frame;
        if (ready.length > WRITE_SIZE) flush();
        if (response.writableNeedDrain) await this.#drained();
        if (signal.aborted) break;
      }
    } finally {
      clearInterval(heartbeat);
      response.end(ready);
      ready = "";
    }
  }
}
