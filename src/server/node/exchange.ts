/** Adapts `node:http` to the neutral request and response. */
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { TLSSocket } from "node:tls";
import { describeCertificate } from "../../bindings/certificate.ts";
import type { ClientCertificate } from "../../bindings/endpoint.ts";
import type { HttpRequest, HttpResponse } from "../../bindings/http.ts";
import { noRoom, type Uploads } from "../../bindings/uploads.ts";
import { A2AError } from "../../protocol/errors.ts";

/** Well within the half minute after which some proxies drop a silent stream. */
const HEARTBEAT = 15_000;
/** Events that are ready together leave in one write, up to this size. */
const WRITE_SIZE = 64 * 1024;
/** Under TLS, Node sees no progress within one write. Unsliced, a long answer to a slow reader would look stalled. */
const SLICE = 256 * 1024;
const utf8 = new TextDecoder("utf-8", { fatal: true });
const certificates = new WeakMap<TLSSocket, ClientCertificate | undefined>();

export class NodeExchange implements HttpRequest {
  readonly method: string;
  readonly path: string;
  readonly query: URLSearchParams | undefined;
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #uploads: Uploads;
  #signal: AbortSignal | undefined;

  constructor(request: IncomingMessage, response: ServerResponse, uploads: Uploads) {
    const { url = "/", method = "GET" } = request;
    const mark = url.indexOf("?");
    this.method = method;
    this.path = mark < 0 ? url : url.slice(0, mark);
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
    return new Promise((resolve, reject) => {
      const tooLarge = (): A2AError =>
        new A2AError("TOO_LARGE", `The request is larger than the limit of ${maxBytes} bytes`);
      if (Number(request.headers["content-length"]) > maxBytes) return reject(tooLarge());
      const upload = this.#uploads.begin();
      const chunks: Buffer[] = [];
      let size = 0;
      // The rest is read and dropped, since a caller that is cut off in mid-upload never sees the refusal.
      const refuse = (error: A2AError): void => {
        request.off("data", keep);
        chunks.length = 0;
        upload.release();
        reject(error);
      };
      const keep = (chunk: Buffer): void => {
        size += chunk.length;
        if (size > maxBytes) refuse(tooLarge());
        else if (upload.hold(chunk.length)) chunks.push(chunk);
        else refuse(noRoom());
      };
      request.on("data", keep);
      request.on("error", () => refuse(new A2AError("INVALID_REQUEST", "The request was cut off")));
      request.on("end", () => {
        upload.release();
        try {
          resolve(utf8.decode(chunks.length === 1 ? chunks.pop() : Buffer.concat(chunks.splice(0))));
        } catch {
          reject(new A2AError("JSON_PARSE", "The request's body is not UTF-8"));
        }
      });
    });
  }

  respond({ status, headers, body }: HttpResponse): void | Promise<void> {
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
    const heartbeat = setInterval(() => response.writableNeedDrain || response.write(": heartbeat\n\n"), HEARTBEAT);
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
