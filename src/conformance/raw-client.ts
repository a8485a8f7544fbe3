/** A client for one interface. It sends whatever it is given, and gives all that came back, without judging it. */

import { isEventStream } from "../bindings/http/client.ts";
import { ConnectionError, eachOf, type OutboundCall } from "../bindings/transport.ts";
import { authorize } from "../client/auth/authorize.ts";
import type { Secrets } from "../client/auth/secrets.ts";
import { type HeaderMap, holdsCredentials, withHeaders } from "../client/calls/headers.ts";
import type { ConnectOptions } from "../client/connect-options.ts";
import { addressOf } from "../client/discovery/addresses.ts";
import type { Discovery } from "../client/discovery/discover.ts";
import type { OpenTransport } from "../client/discovery/versions.ts";
import type { RecordedRequest, RequestListener } from "../client/wire/listener.ts";
import { Recorder, type RequestEdit } from "../client/wire/recorder.ts";
import { decodeReply, isObject } from "../protocol/decode.ts";
import { A2AError } from "../protocol/errors.ts";
import type { WireLimits } from "../protocol/limits.ts";
import { isStreaming, OPERATIONS, type OperationName } from "../protocol/operations.ts";
import { StreamResponse, type TaskState } from "../protocol/schema.ts";
import type { AgentInterface } from "../protocol/schema-card.ts";
import type { MessageOf } from "../protocol/shape.ts";
import { isInterrupted, isTerminal } from "../protocol/states.ts";

/** How one request differs from what a correct client would send. */
export interface RequestOverrides {
  /** In place of the user's credentials. */
  readonly credentials?: Pick<OutboundCall, "headers" | "query">;
  /** Laid over the usual ones. One that is empty is left out. */
  readonly headers?: HeaderMap;
  readonly edit?: RequestEdit;
  /** Leave a stream after its first event. */
  readonly firstEventOnly?: boolean;
}

interface HttpTrace {
  readonly status: number;
  readonly contentType: string;
  /** The body's JSON, or that of each of its events. `undefined` stands for what is not JSON. */
  readonly frames: unknown[];
}

export interface RawExchange {
  readonly name: OperationName;
  readonly sent: string;
  readonly received: string;
  /** The reply, or the events, as they came. */
  readonly replies: readonly unknown[];
  /** `closed` by the agent; `left` by us, having seen enough; or `timeout`, when the time was up. */
  readonly end: "closed" | "left" | "timeout";
  readonly error?: A2AError | ConnectionError;
  /** The error object in the binding's own form. For gRPC, its status. */
  readonly failure?: Record<string, unknown>;
  readonly http?: HttpTrace;
}

export interface RawClient {
  /** Throws only if `signal` has aborted already. A call that it cuts short is `timeout`. */
  call(name: OperationName, request: object, overrides: RequestOverrides, signal: AbortSignal): Promise<RawExchange>;
  close(): void;
}

/** What all the interfaces of one agent are checked with. */
export interface CheckSetup extends Discovery {
  readonly options: ConnectOptions;
  readonly limits: WireLimits;
  /** Milliseconds for one answer. */
  readonly wait: number;
  readonly secrets: Secrets;
  readonly signIn: Pick<Parameters<typeof authorize>[1], "fetch" | "signal" | "session">;
}

const MAX_EVENTS = 20_000;
/** More than a report shows of what was received. */
const MAX_RECEIVED = 4000;

/** The tolerant reading, or `undefined` where even that fails. */
export function tryDecode<T>(shape: MessageOf<T>, json: unknown): T | undefined {
  try {
    return decodeReply(shape, json);
  } catch {
    return undefined;
  }
}

export function stateOf(event: StreamResponse | undefined): TaskState {
  return (event?.task ?? event?.statusUpdate)?.status.state ?? "TASK_STATE_UNSPECIFIED";
}

/** Throws if the user's policy or credentials do not allow this interface. */
export async function openRawClient(entry: AgentInterface, open: OpenTransport, setup: CheckSetup): Promise<RawClient> {
  const { found, destinations, platform, options, limits, secrets } = setup;
  const { card } = found;
  const address = addressOf(entry, card, found.url);
  const isGrpc = entry.protocolBinding.toUpperCase() === "GRPC";
  await setup.trust.admit(found, entry, address);
  const credentials = await authorize(options, { ...setup.signIn, card, destinations, address, isGrpc });
  const required = (card.capabilities.extensions ?? []).flatMap(({ uri, required }) => (required && uri) || []);
  const extensions = [...new Set([...required, ...(options.extensions ?? [])])];
  const own = withHeaders({ headers: credentials.headers, extensions });
  if (holdsCredentials(own)) destinations.checkCredentials(address);

  const recorder = new Recorder(platform.http, { limits, secrets: () => secrets });
  const opened = await recorder.open(entry.protocolBinding, open, address, { limits });

  function headersFor(overrides: RequestOverrides): HeaderMap {
    const usual = overrides.credentials ? withHeaders({ headers: overrides.credentials.headers, extensions }) : own;
    const all = Object.entries({ ...usual, ...overrides.headers });
    return Object.fromEntries(all.filter(([, value]) => value));
  }

  async function call(
    name: OperationName,
    given: object,
    overrides: RequestOverrides,
    outer: AbortSignal,
  ): Promise<RawExchange> {
    outer.throwIfAborted();
    const request = entry.tenant ? { ...given, tenant: entry.tenant } : given;
    const stopping = new AbortController();
    const timer = setTimeout(() => stopping.abort(), setup.wait);
    const signal = AbortSignal.any([outer, stopping.signal]);
    const trace = new Trace();
    const recorded = opened.transport(trace.onRequest, overrides.edit);
    const transport = overrides.credentials ? recorded : credentials.wrap(recorded);
    let grpcStatus: RawExchange["failure"];
    const outbound: OutboundCall = {
      headers: headersFor(overrides),
      query: overrides.credentials?.query,
      signal,
      probe(status) {
        grpcStatus = status;
      },
    };
    const replies: unknown[] = [];

    async function readStream(events: AsyncIterable<unknown>): Promise<RawExchange["end"]> {
      let isOver = false;
      let size = 0;
      for await (const json of events) {
        replies.push(json);
        size += JSON.stringify(json ?? null).length;
        if (overrides.firstEventOnly || replies.length >= MAX_EVENTS || size > limits.messageBytes) return "left";
        if (isOver) continue;
        const event = tryDecode(StreamResponse, json);
        // The specification differs with itself on whether a stream closes at a question.
        if (isInterrupted(stateOf(event))) return "left";
        isOver = isTerminal(stateOf(event)) || (event?.message !== undefined && replies.length === 1);
        // The agent has a whole wait in which to close the stream.
        if (isOver) timer.refresh();
      }
      return "closed";
    }

    let end: RawExchange["end"] = "closed";
    let error: RawExchange["error"];
    try {
      if (isStreaming(name)) end = await readStream(eachOf(transport.stream(name, request, outbound), signal));
      else replies.push(await transport.unary(name, request, outbound));
    } catch (cause) {
      if (signal.aborted) end = "timeout";
      else if (trace.isOverLimit(cause)) end = "left";
      else if (cause instanceof A2AError || cause instanceof ConnectionError) error = cause;
      else error = new ConnectionError(String(cause));
    } finally {
      clearTimeout(timer);
    }
    if (outer.aborted) end = "timeout";

    const received = trace.received(grpcStatus) || error?.message || "Nothing";
    const sent = describeRequest(name, trace.request, outbound, overrides);
    return { name, sent, received, replies, end, error, failure: trace.failure ?? grpcStatus, http: trace.http };
  }

  return { call, close: opened.close };
}

/** What was recorded of one call. If it was made again with a new token, the last request counts. */
class Trace {
  request: RecordedRequest | undefined;
  http: HttpTrace | undefined;
  #bodies = "";

  readonly onRequest: RequestListener = (request) => {
    this.request = request;
    this.http = undefined;
    this.#bodies = "";
    return {
      onResponse: ({ status, headers }) => {
        this.http = { status, contentType: headers["content-type"] ?? "", frames: [] };
      },
      onMessage: ({ body, json, event = "message" }) => {
        if (this.#bodies.length < MAX_RECEIVED) this.#bodies += ` ${body}`;
        if (event === "message" || event === "error") this.http?.frames.push(json);
      },
      onEnd: () => {
        // An empty body is not JSON either.
        if (this.http?.frames.length === 0 && !isEventStream(this.http.contentType)) this.http.frames.push(undefined);
      },
    };
  };

  /** The error object of the last HTTP body or event. */
  get failure(): RawExchange["failure"] {
    const last = this.http?.frames.at(-1);
    return isObject(last) && isObject(last.error) ? last.error : undefined;
  }

  /** Whether `error` is our own refusal to read on, and not the agent's refusal of a large request. */
  isOverLimit(error: unknown): boolean {
    const isTooLarge = error instanceof A2AError && error.code === "TOO_LARGE";
    return isTooLarge && this.http !== undefined && this.http.status !== 413 && !this.failure;
  }

  received(grpcStatus: object | undefined): string {
    const head = this.http ? `HTTP ${this.http.status} ${this.http.contentType}` : "";
    return `${head}${this.#bodies} ${grpcStatus ? JSON.stringify(grpcStatus) : ""}`.trim();
  }
}

/** Such as `POST /a2a (A2A-Version: 1.0, no credentials) {…}`. */
function describeRequest(
  name: OperationName,
  request: RecordedRequest | undefined,
  { headers, query }: OutboundCall,
  overrides: RequestOverrides,
): string {
  let start: string = OPERATIONS[name].method;
  if (request && request.call?.binding !== "GRPC") {
    const { pathname, search } = new URL(request.url);
    start = `${request.method} ${pathname}${search}`;
  }
  const notes = [`A2A-Version: ${headers["a2a-version"]}`];
  if (overrides.credentials) notes.push(holdsCredentials(headers) || query ? "made-up credentials" : "no credentials");
  return `${start} (${notes.join(", ")}) ${request?.body ?? ""}`.trim();
}
