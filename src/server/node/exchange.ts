/** Adapts `node:http` to the neutral request and response. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { TLSSocket } from "node:tls";
import type { ClientCertificate } from "../../bindings/endpoint.ts";
import type { HttpRequest, HttpResponse } from "../../bindings/http/server.ts";
import { describeCertificate } from "../../bindings/network/certificates.ts";
import type { Uploads } from "../../bindings/uploads.ts";
import type { Logger } from "../../system/logger.ts";
import type { RequestContext } from "../embedded.ts";
import { ArrivingBody, cutOff, textOfParsed, textOfWhole } from "../http/body.ts";
import { EventWriter, SLICE, writeSliced } from "./response-writer.ts";

const certificates = new WeakMap<TLSSocket, ClientCertificate | undefined>();

/** With what Express and its like add: the URL before a router cut it, and what a body parser made. */
type ExpressRequest = IncomingMessage & { originalUrl?: string; body?: unknown };

export class NodeExchange implements HttpRequest {
  readonly method: string;
  readonly path: string;
  readonly query: URLSearchParams | undefined;
  readonly routedPath: string | undefined;
  readonly vouchedFor: object | undefined;
  readonly #body: unknown;
  readonly #request: ExpressRequest;
  readonly #response: ServerResponse;
  readonly #uploads: Uploads;
  #signal: AbortSignal | undefined;

  constructor(request: ExpressRequest, response: ServerResponse, uploads: Uploads, context?: RequestContext) {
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
      socket.on("close", abort);
      this.#response.on("finish", () => socket.off("close", abort));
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
      // Without a size, a flowing stream gives only its first chunk, and so does any stream in newer versions of Node.
      if (request.complete)
        return resolve(textOfWhole(request.read(request.readableLength) ?? new Uint8Array(), maxBytes));
      const body = new ArrivingBody(declared, maxBytes, this.#uploads);
      // The rest is read and dropped, since a caller that is cut off in mid-upload never sees the refusal.
      const refuse = (error: unknown): void => {
        release();
        reject(error);
      };
      const lose = (): void => refuse(cutOff());
      // The request lasts as long as its answer, and its listeners would keep the body that long.
      const release = (): void => {
        request.off("data", keep).off("end", finish).off("error", lose);
        body.release();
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
          release();
        } catch (error) {
          refuse(error);
        }
      };
      request.on("data", keep).on("end", finish).on("error", lose);
    });
  }

  /**
   * Writes what `route` gives, and then calls `done`. It never rejects. It does not wait for the end of a stream, since
   * each open one would keep those promises.
   */
  async answer(route: () => HttpResponse | Promise<HttpResponse>, logger: Logger, done?: () => void): Promise<void> {
    try {
      const { status, headers, body } = await route();
      if (typeof body !== "string") return this.#stream(this.#response.writeHead(status, headers), body, logger, done);
      const writing = this.#respond(status, headers, body);
      if (writing) await writing;
    } catch (err) {
      this.#giveUp(err, logger);
    }
    done?.();
  }

  #giveUp(err: unknown, logger: Logger): void {
    logger.error({ err }, "A response could not be written");
    this.#response.destroy();
  }

  #stream(response: ServerResponse, frames: AsyncIterable<string>, logger: Logger, done?: () => void): void {
    new EventWriter(response, frames, this.signal).start((failure) => {
      if (failure) this.#giveUp(failure.error, logger);
      done?.();
    });
  }

  #respond(status: number, headers: HttpResponse["headers"], body: string): void | Promise<void> {
    const response = this.#response;
    const whole = body.length > SLICE ? Buffer.from(body) : body;
    const fields = status === 304 || status === 204 ? [] : ["content-length", String(Buffer.byteLength(whole))];
    for (const name in headers) fields.push(name, headers[name] ?? "");
    response.writeHead(status, fields);
    if (typeof whole === "string") response.end(whole);
    else return writeSliced(response, whole, this.signal).then(() => void response.end());
  }
}
