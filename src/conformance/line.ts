/** A line to one interface. It sends whatever it is given, and gives all that came back, without judging it. */

import type { HttpCall } from "../bindings/http/client.ts";
import { type Tap, tapped } from "../bindings/http/tap.ts";
import { ConnectionError, eachOf, type OutboundCall, type Transport } from "../bindings/transport.ts";
import { authorize } from "../client/auth/authorize.ts";
import type { Secrets } from "../client/auth/secrets.ts";
import { type HeaderMap, holdsCredentials, withHeaders } from "../client/calls/headers.ts";
import type { ConnectOptions } from "../client/connect-options.ts";
import { addressOf } from "../client/discovery/addresses.ts";
import type { Discovery } from "../client/discovery/discover.ts";
import type { OpenTransport } from "../client/discovery/versions.ts";
import { decodeReply, isObject } from "../protocol/decode.ts";
import { A2AError } from "../protocol/errors.ts";
import type { WireLimits } from "../protocol/limits.ts";
import { isStreaming, OPERATIONS, type OperationName } from "../protocol/operations.ts";
import { StreamResponse, type TaskState } from "../protocol/schema.ts";
import type { AgentInterface } from "../protocol/schema-card.ts";
import type { MessageOf } from "../protocol/shape.ts";
import { isInterrupted, isTerminal } from "../protocol/states.ts";
import { type HttpTrace, tracing } from "./trace.ts";

export interface Manner {
  /** In place of the user's credentials. */
  readonly as?: Pick<OutboundCall, "headers" | "query">;
  /** Laid over the usual ones. One that is empty is left out. */
  readonly headers?: HeaderMap;
  readonly spoil?: (call: HttpCall) => HttpCall;
  /** Leave a stream after its first event. */
  readonly glance?: boolean;
}

export interface Exchange {
  readonly name: OperationName;
  readonly sent: string;
  readonly received: string;
  /** The reply, or the events, as they came. */
  readonly replies: readonly unknown[];
  /** `closed` by the agent; `left` by us, having seen enough; or `late`, when the time was up. */
  readonly end: "closed" | "left" | "late";
  readonly error?: A2AError | ConnectionError;
  /** The error object in the binding's own form. For gRPC, its status. */
  readonly failure?: Record<string, unknown>;
  readonly http?: HttpTrace;
}

export interface Line {
  /** Throws only if `signal` has aborted already. A call that it cuts short is `late`. */
  call(name: OperationName, request: object, manner: Manner, signal: AbortSignal): Promise<Exchange>;
  close(): void;
}

export interface Means extends Discovery {
  readonly options: ConnectOptions;
  readonly limits: WireLimits;
  /** Milliseconds for one answer. */
  readonly wait: number;
  readonly secrets: Secrets;
  readonly signIn: Pick<Parameters<typeof authorize>[1], "fetch" | "signal" | "session">;
}

const MOST_EVENTS = 20_000;

/** The tolerant reading, or `undefined` where even that fails. */
export function readable<T>(shape: MessageOf<T>, json: unknown): T | undefined {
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
export async function openLine(entry: AgentInterface, open: OpenTransport, means: Means): Promise<Line> {
  const { found, destinations, platform, options, limits, secrets } = means;
  const { card } = found;
  const address = addressOf(entry, card, found.url);
  const isGrpc = entry.protocolBinding.toUpperCase() === "GRPC";
  await means.trust.admit(found, entry, address);
  const credentials = await authorize(options, { ...means.signIn, card, destinations, address, isGrpc });
  const required = (card.capabilities.extensions ?? []).flatMap(({ uri, required }) => (required && uri) || []);
  const extensions = [...new Set([...required, ...(options.extensions ?? [])])];
  const own = withHeaders({ headers: credentials.headers, extensions });
  if (holdsCredentials(own)) destinations.checkCredentials(address);

  const taps = new WeakMap<AbortSignal, Tap>();
  const bare = await open(address, { http: tapped(platform.http, taps), limits });
  const noted = (outbound: OutboundCall): OutboundCall => {
    secrets.learn(outbound);
    return outbound;
  };
  const signed: Transport = credentials.wrap({
    unary: (name, request, outbound) => bare.unary(name, request, noted(outbound)),
    stream: (name, request, outbound) => bare.stream(name, request, noted(outbound)),
  });

  async function call(name: OperationName, given: object, manner: Manner, outer: AbortSignal): Promise<Exchange> {
    outer.throwIfAborted();
    const request = entry.tenant ? { ...given, tenant: entry.tenant } : given;
    let end: Exchange["end"] = "closed";
    const stopping = new AbortController();
    const stop = (why: Exchange["end"]): void => {
      if (!stopping.signal.aborted) end = why;
      stopping.abort();
    };
    const timer = setTimeout(stop, means.wait, "late");
    const signal = AbortSignal.any([outer, stopping.signal]);
    const tap = tracing(limits, () => stop("left"), manner.spoil);
    taps.set(signal, tap);
    const all = { ...(manner.as ? withHeaders({ headers: manner.as.headers, extensions }) : own), ...manner.headers };
    const headers = Object.fromEntries(Object.entries(all).filter(([, value]) => value));
    let status: Exchange["failure"];
    const probe: OutboundCall["probe"] = (told) => {
      status = told;
    };
    const outbound: OutboundCall = { headers, query: manner.as?.query, signal, probe };
    const transport = manner.as ? bare : signed;
    const replies: unknown[] = [];
    let error: Exchange["error"];
    try {
      if (isStreaming(name)) {
        let isOver = false;
        let size = 0;
        for await (const json of eachOf(transport.stream(name, request, outbound), signal)) {
          replies.push(json);
          size += JSON.stringify(json ?? null).length;
          const event = readable(StreamResponse, json);
          const hasEnough = manner.glance || replies.length >= MOST_EVENTS || size > limits.messageBytes;
          // The specification differs with itself on whether a stream closes at a question.
          if (hasEnough || (!isOver && isInterrupted(stateOf(event)))) stop("left");
          else if (!isOver && (isTerminal(stateOf(event)) || (event?.message && replies.length === 1))) {
            isOver = true;
            timer.refresh();
          }
          if (signal.aborted) break;
        }
      } else replies.push(await transport.unary(name, request, outbound));
    } catch (cause) {
      if (!signal.aborted)
        error =
          cause instanceof A2AError || cause instanceof ConnectionError ? cause : new ConnectionError(String(cause));
    } finally {
      clearTimeout(timer);
    }
    if (outer.aborted) end = "late";
    const { call: left, http } = tap.result();
    const last = http?.frames.at(-1);
    const failure = isObject(last) && isObject(last.error) ? last.error : status;
    const { method = OPERATIONS[name].method, path = "", body = isGrpc ? JSON.stringify(request) : "" } = left ?? {};
    const carried = [`A2A-Version: ${headers["a2a-version"]}`];
    if (manner.as)
      carried.push(holdsCredentials(headers) || manner.as.query ? "made-up credentials" : "no credentials");
    const heard = http
      ? `HTTP ${http.status} ${http.contentType} ${http.text}`
      : [...replies, status ?? []]
          .flat()
          .map((each) => JSON.stringify(each))
          .join(" ");
    const sent = [method, path, `(${carried.join(", ")})`, body].filter(Boolean).join(" ");
    return { name, sent, received: heard || error?.message || "Nothing", replies, end, error, failure, http };
  }

  return { call, close: () => bare.close?.() };
}
