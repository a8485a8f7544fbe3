import { setMaxListeners } from "node:events";
import { type buildConnector, type Dispatcher, Pool } from "undici";
import { clientClosed, failureOf, type HttpCall, type HttpClient, type HttpReply } from "./client.ts";
import { decompressed } from "./decompressed.ts";

type Controller = Dispatcher.DispatchController;
type ReplyHeaders = Record<string, string | string[] | undefined>;

/** How much of a body may wait for its reader before the socket is paused. */
const HIGH_WATER_BYTES = 256 * 1024;

/** HTTP through undici's dispatcher. An agent may be silent for any time; idle connections hold no process open. */
export function undiciClient(connectorTo: (origin: string) => buildConnector.connector): HttpClient {
  const pools = new Map<string, Dispatcher>();
  let closed = false;
  return {
    send(call: HttpCall): Promise<HttpReply> {
      return new Promise((resolve, reject) => {
        const { method, origin, path, headers, body, signal } = call;
        signal?.throwIfAborted();
        if (closed) throw clientClosed();
        let pool = pools.get(origin);
        if (pool === undefined) {
          pool = new Pool(origin, { headersTimeout: 0, bodyTimeout: 0, connect: connectorTo(origin) });
          pools.set(origin, pool);
        }
        pool.dispatch({ method, path, headers, body }, new BufferedReply(call, { resolve, reject }));
      });
    },
    close(): void {
      closed = true;
      for (const pool of pools.values()) void pool.destroy(clientClosed());
      pools.clear();
    },
  };
}

interface Resolvers<T> {
  resolve(value: T): void;
  reject(reason: unknown): void;
}

/** Takes what undici pushes, and holds it for a reader that pulls. */
class BufferedReply implements Dispatcher.DispatchHandler, HttpReply {
  status = 0;
  readonly #call: HttpCall;
  readonly #head: Resolvers<HttpReply>;
  #headers: ReplyHeaders = {};
  #controller: Controller | undefined;
  #chunks: Buffer[] = [];
  #heldBytes = 0;
  #reader: Resolvers<Uint8Array | undefined> | undefined;
  #ended = false;
  #failure: { reason: unknown } | undefined;

  constructor(call: HttpCall, head: Resolvers<HttpReply>) {
    this.#call = call;
    this.#head = head;
    if (call.signal === undefined) return;
    // One signal may govern any number of calls at once, and Node would report the eleventh as a leak.
    setMaxListeners(0, call.signal);
    call.signal.addEventListener("abort", this.cancel);
  }

  header(name: string): string | undefined {
    const value = this.#headers[name];
    return Array.isArray(value) ? value.join(", ") : value;
  }

  read(): Promise<Uint8Array | undefined> {
    return new Promise((resolve, reject) => {
      this.#reader = { resolve, reject };
      this.#deliver();
      this.#controller?.resume();
    });
  }

  readonly cancel = (): void => {
    if (this.#ended) return;
    const error = new Error("the call was given up");
    this.#chunks = [];
    this.onResponseError(this.#controller, error);
    this.#controller?.abort(error);
  };

  onRequestStart(controller: Controller): void {
    this.#controller = controller;
    if (this.#ended) controller.abort(new Error("the call was given up while connecting"));
  }

  onResponseStart(_: Controller, status: number, headers: ReplyHeaders): void {
    if (status < 200) return;
    this.status = status;
    this.#headers = headers;
    this.#head.resolve(decompressed(this.#call, this));
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#heldBytes += chunk.length;
    this.#deliver();
    if (this.#heldBytes > HIGH_WATER_BYTES) controller.pause();
  }

  onResponseEnd(): void {
    this.#ended = true;
    this.#call.signal?.removeEventListener("abort", this.cancel);
    this.#deliver();
  }

  onResponseError(_: Controller | undefined, error: Error): void {
    if (this.#ended) return;
    this.#failure = { reason: failureOf(this.#call, error, this.#controller === undefined) };
    this.#head.reject(this.#failure.reason);
    this.onResponseEnd();
  }

  /** What arrived before a failure is read before it. */
  #deliver(): void {
    const reader = this.#reader;
    const chunks = this.#chunks;
    if (reader === undefined || (chunks.length === 0 && !this.#ended)) return;
    this.#reader = undefined;
    this.#chunks = [];
    this.#heldBytes = 0;
    if (chunks.length === 0 && this.#failure) reader.reject(this.#failure.reason);
    else reader.resolve(chunks.length > 1 ? Buffer.concat(chunks) : chunks[0]);
  }
}
