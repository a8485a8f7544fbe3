/** Records what a client really sends and receives: below its retries, its credentials and the translation of versions. */
import {
  type HttpCall,
  type HttpClient,
  type HttpReply,
  isEventStream,
  readBytes,
} from "../../bindings/http/client.ts";
import type { HttpTransportOptions } from "../../bindings/http/transport.ts";
import { NATS_BINDING } from "../../bindings/nats/broker.ts";
import type { OutboundCall, Transport } from "../../bindings/transport.ts";
import { stringifyJson } from "../../protocol/json-numbers.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { OperationName } from "../../protocol/operations.ts";
import { Secrets } from "../auth/secrets.ts";
import { type ConnectOptions, clientLimits } from "../connect-options.ts";
import type { Platform } from "../discovery/discover.ts";
import type { OpenTransport } from "../discovery/versions.ts";
import type { RecordedCall, RecordedRequest, RequestListener } from "./listener.ts";
import { Recording } from "./recording.ts";

interface RecorderOptions {
  readonly limits: WireLimits;
  /** The known credentials, for one request. */
  readonly secrets: () => Secrets;
  /** Is told of the requests that no recorded transport made. */
  readonly onOtherRequest?: RequestListener;
}

/** Changes a call's HTTP request just before it leaves. */
export type RequestEdit = (request: HttpCall) => HttpCall;

/** An open interface of an agent. */
export interface RecordedInterface {
  /** Its transport, with each call told to `onRequest`. */
  transport(onRequest: RequestListener, edit?: RequestEdit): Transport;
  /** Sends this very request in the name of `operation`, and reads its reply to the end. Not for gRPC. */
  sendHttp(
    operation: OperationName,
    request: HttpCall,
    query: string | undefined,
    onRequest: RequestListener,
  ): Promise<void>;
  close(): void;
}

/** One call of a recorded transport. `recording` begins when its request leaves. */
interface PendingCall {
  readonly signal: AbortSignal;
  recording?: Recording;
  start(request: Omit<RecordedRequest, "call">): Recording;
  readonly edit?: RequestEdit;
}

export class Recorder {
  /** The HTTP client to use in the place of the one that was given. */
  readonly http: HttpClient;
  readonly #inner: HttpClient;
  readonly #options: RecorderOptions;
  /** A signal is all that a transport passes on to HTTP, so each call is given a signal of its own to be found by. */
  readonly #calls = new WeakMap<AbortSignal, PendingCall>();

  constructor(inner: HttpClient, options: RecorderOptions) {
    this.#inner = inner;
    this.#options = options;
    this.http = { send: (request) => this.#send(request), close: () => inner.close?.() };
  }

  /** @param bindingName As a card spells it. */
  async open(
    bindingName: string,
    open: OpenTransport,
    address: URL,
    how: Omit<HttpTransportOptions, "http">,
  ): Promise<RecordedInterface> {
    const binding = bindingOf(bindingName);
    const version = how.dialect ? "0.3" : "1.0";
    const grpc = binding === "GRPC" ? await import("../../bindings/grpc/service.ts") : undefined;
    const inner = await open(address, { ...how, http: this.http });
    const { limits, secrets } = this.#options;
    const calls = this.#calls;

    function begin(
      operation: OperationName,
      outbound: Omit<OutboundCall, "headers">,
      onRequest: RequestListener,
      edit?: RequestEdit,
    ): PendingCall {
      const { query, signal } = outbound;
      const call: RecordedCall = { operation, binding, version };
      const pending: PendingCall = {
        signal: AbortSignal.any(signal ? [signal] : []),
        edit,
        start(request) {
          pending.recording = new Recording({ ...request, call }, { onRequest, secrets: secrets(), limits, query });
          return pending.recording;
        },
      };
      calls.set(pending.signal, pending);
      return pending;
    }

    /** gRPC does not pass through `http`, so its request is recorded here. */
    function startGrpc(
      pending: PendingCall,
      operation: OperationName,
      message: object,
      { headers }: OutboundCall,
    ): Recording | undefined {
      if (!grpc) return undefined;
      const url = address.origin + grpc.pathOf(operation, how.dialect);
      return pending.start({ method: "POST", url, headers, body: stringifyJson(message) });
    }

    return {
      transport: (onRequest, edit) => ({
        unary(operation, message, outbound) {
          const pending = begin(operation, outbound, onRequest, edit);
          return untilEnd(pending, async () => {
            const overGrpc = startGrpc(pending, operation, message, outbound);
            const reply = await inner.unary(operation, message, { ...outbound, signal: pending.signal });
            overGrpc?.addJson(reply);
            return reply;
          });
        },
        async *stream(operation, message, outbound) {
          const pending = begin(operation, outbound, onRequest, edit);
          try {
            const overGrpc = startGrpc(pending, operation, message, outbound);
            for await (const events of inner.stream(operation, message, { ...outbound, signal: pending.signal })) {
              for (const event of events) overGrpc?.addJson(event);
              yield events;
            }
          } catch (error) {
            if (!pending.signal.aborted) pending.recording?.end(error);
            throw error;
          } finally {
            pending.recording?.end();
          }
        },
        close: () => inner.close?.(),
      }),
      sendHttp: (operation, request, query, onRequest) => {
        const pending = begin(operation, { query, signal: request.signal }, onRequest);
        return untilEnd(pending, async () => {
          const reply = await this.#send({ ...request, signal: pending.signal });
          await discardBody(reply, limits.messageBytes);
        });
      },
      close: () => inner.close?.(),
    };
  }

  async #send(given: HttpCall): Promise<HttpReply> {
    const pending = given.signal && this.#calls.get(given.signal);
    if (!pending) return this.#sendOther(given);
    const request = pending.edit?.(given) ?? given;
    const recording = pending.start({ ...request, url: request.origin + request.path });
    return recording.watch(await this.#inner.send(request));
  }

  /** No transport sees such a request to its end, so it ends with its body. */
  async #sendOther(request: HttpCall): Promise<HttpReply> {
    const { onOtherRequest: onRequest, secrets, limits } = this.#options;
    if (!onRequest) return this.#inner.send(request);
    const url = request.origin + request.path;
    const recording = new Recording({ ...request, url }, { onRequest, secrets: secrets(), limits });
    function fail(error: unknown): never {
      recording.end(request.signal?.aborted ? undefined : error);
      throw error;
    }
    const reply = recording.watch(await this.#inner.send(request).catch(fail));
    return {
      status: reply.status,
      header: (name) => reply.header(name),
      async read() {
        const chunk = await reply.read().catch(fail);
        if (!chunk) recording.end();
        return chunk;
      },
      cancel() {
        reply.cancel();
        recording.end();
      },
    };
  }
}

async function untilEnd<T>(pending: PendingCall, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!pending.signal.aborted) pending.recording?.end(error);
    throw error;
  } finally {
    pending.recording?.end();
  }
}

/** A stream may be of any length, since the recording holds only one event of it at a time. */
async function discardBody(reply: HttpReply, maxBytes: number): Promise<void> {
  try {
    if (isEventStream(reply.header("content-type"))) while (await reply.read());
    else await readBytes(reply, maxBytes);
  } finally {
    reply.cancel();
  }
}

function bindingOf(name: string): RecordedCall["binding"] {
  if (name.toLowerCase() === NATS_BINDING) return "NATS";
  return (["GRPC", "HTTP+JSON"] as const).find((binding) => binding === name.toUpperCase()) ?? "JSONRPC";
}

/** The recorder for a client with these options. */
export function recorderFor(http: HttpClient, options: ConnectOptions, onOtherRequest?: RequestListener): Recorder {
  // Each request starts from the options, or a header that differs from call to call would pile up as secrets.
  return new Recorder(http, {
    limits: clientLimits(options.limits),
    secrets: () => new Secrets(options),
    onOtherRequest,
  });
}

/** `platform`, with each of its requests told to `onRequest`. It has no cache, so that a card's request is real too. */
export function recordedPlatform(platform: Platform, options: ConnectOptions, onRequest: RequestListener): Platform {
  const recorder = recorderFor(platform.http, options, onRequest);
  const bindings = new Map<string, OpenTransport>();
  for (const [name, open] of platform.bindings) {
    bindings.set(name, async (address, how) => (await recorder.open(name, open, address, how)).transport(onRequest));
  }
  return { ...platform, http: recorder.http, cached: undefined, bindings };
}
