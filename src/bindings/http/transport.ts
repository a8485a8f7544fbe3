/** What the JSON-RPC and the REST client have in common: everything but the encoding of a call and of its answer. */

import { parseRetryAfter } from "../../protocol/backoff.ts";
import { isObject } from "../../protocol/decode.ts";
import { A2AError, ERRORS } from "../../protocol/errors.ts";
import { parseJson } from "../../protocol/json-numbers.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { OperationName } from "../../protocol/operations.ts";
import { type ReportedError, readError } from "../../protocol/read-error.ts";
import { batchOf, ConnectionError, type OutboundCall, type Transport } from "../transport.ts";
import type { Dialect } from "../v03/dialects.ts";
import { type HttpClient, type HttpReply, isEventStream, isRedirect, readText } from "./client.ts";
import { nestsTooDeep } from "./json-body.ts";

export interface HttpTransportOptions {
  readonly http: HttpClient;
  readonly limits: WireLimits;
  /** The methods and paths of an earlier version. Requests and replies are then that version's too. */
  readonly dialect?: Dialect;
}

/** One call, as a binding encodes it. */
export interface EncodedCall {
  readonly method: string;
  readonly path: string;
  readonly body?: string;
  /** The result within an answer, or within one event, that reports no error. */
  result(answer: Record<string, unknown>): unknown;
  /** Reads the `error` object at the top of an answer, or a failed answer that is one. */
  error(error: Record<string, unknown>): ReportedError;
}

/** The names of events that servers send only to keep a stream open. */
const KEEP_ALIVE = /^(ping|heartbeat|keep-?alive)$/i;

/** Loaded for the first stream, to keep the parser out of a web page's first download. */
let eventStreams: typeof import("./event-stream.ts") | undefined;

/** A transport to `origin` that encodes each call with `encode`. */
export function httpTransport(
  origin: string,
  encode: (name: OperationName, request: object) => EncodedCall,
  { http, limits, dialect }: HttpTransportOptions,
): Transport {
  async function send({ method, path, body }: EncodedCall, accept: string, outbound: OutboundCall): Promise<HttpReply> {
    const headers: Record<string, string> = { accept, ...outbound.headers };
    if (body !== undefined) headers["content-type"] = "application/json";
    if (outbound.query) path += (path.includes("?") ? "&" : "?") + outbound.query;
    const reply = await http.send({ method, origin, path, headers, body, signal: outbound.signal });
    try {
      if (isRedirect(reply)) {
        const target = JSON.stringify(reply.header("location")?.split("?")[0] ?? "another address");
        throw new ConnectionError(`${origin} redirects to ${target}. Calls go only to the address on the card.`, {
          lasting: true,
        });
      }
      const uris = (reply.header("a2a-extensions") ?? reply.header("x-a2a-extensions"))?.match(/[^\s,]+/g);
      if (uris) outbound.onExtensions?.(uris);
      return reply;
    } catch (error) {
      reply.cancel();
      throw error;
    }
  }

  function resultIn(text: string, call: EncodedCall, reply: HttpReply, parse = parseJson): unknown {
    const answer = parseReply(text, limits, parse);
    if (isObject(answer) && isObject(answer.error)) throw errorOf(reply, call.error(answer.error));
    if (reply.status >= 400) {
      const isError = dialect?.binding === "HTTP+JSON" && isObject(answer) && typeof answer.message === "string";
      throw isError ? errorOf(reply, call.error(answer)) : httpError(reply, origin, text);
    }
    if (isObject(answer)) return call.result(answer);
    throw new A2AError("INVALID_AGENT_RESPONSE", `The reply of ${origin} is not a JSON object: ${excerpt(text)}`);
  }

  function errorInEvent(data: string, call: EncodedCall, reply: HttpReply): A2AError {
    const answer = parseReply(data, limits);
    const error = isObject(answer) ? (answer.error ?? answer) : undefined;
    return errorOf(reply, isObject(error) ? call.error(error) : { message: excerpt(data) });
  }

  return {
    async unary(name, request, outbound) {
      const call = encode(name, request);
      const reply = await send(call, "application/json", outbound);
      const parse = name === "getExtendedAgentCard" ? JSON.parse : parseJson;
      const text = await readText(reply, limits.messageBytes);
      return resultIn(text || "{}", call, reply, parse);
    },

    async *stream(name, request, outbound) {
      const call = encode(name, request);
      eventStreams ??= await import("./event-stream.ts");
      const reply = await send(call, "text/event-stream", outbound);
      try {
        if (!isEventStream(reply.header("content-type"))) {
          yield [resultIn(await readText(reply, limits.messageBytes), call, reply)];
          return;
        }
        const eventsOf = eventStreams.eventStreamReader(limits.messageBytes);
        for (let chunk = await reply.read(); chunk; chunk = await reply.read()) {
          const events = eventsOf(chunk);
          yield* batchOf((batch) => {
            for (const { event, data } of events) {
              if (event === "error") throw errorInEvent(data, call, reply);
              if (data !== "" && !KEEP_ALIVE.test(event ?? "")) batch.push(resultIn(data, call, reply));
            }
          });
          outbound.signal?.throwIfAborted();
        }
        if (reply.status >= 400) throw httpError(reply, origin, "");
      } finally {
        reply.cancel();
      }
    },
  };
}

/**
 * The JSON in a reply, or `undefined` if it holds none.
 * @param parse `JSON.parse` for a card, whose signature covers its numbers as doubles (RFC 8785).
 */
export function parseReply(text: string, limits: WireLimits, parse: (text: string) => unknown = parseJson): unknown {
  if (nestsTooDeep(text, limits)) {
    throw new A2AError("INVALID_AGENT_RESPONSE", `The agent's reply nests deeper than ${limits.nesting} levels`);
  }
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

/** The error for a failure in HTTP's terms alone, as proxies and routers report one. */
export function httpError(reply: HttpReply, source: string, text: string): A2AError {
  const detail = text && text !== "{}" ? `: ${excerpt(text)}` : "";
  const message = `${source} answered with HTTP ${reply.status}${detail}`;
  // A bare 404 says that nothing is served here, not that a task is unknown.
  const unserved = reply.status === 404 || reply.status === 405;
  return errorOf(reply, { message, jsonRpc: unserved ? ERRORS.METHOD_NOT_FOUND.jsonRpc : undefined });
}

function errorOf(reply: HttpReply, reported: ReportedError): A2AError {
  return readError({
    ...reported,
    http: reply.status >= 400 ? reply.status : reported.http,
    challenge: reply.header("www-authenticate"),
    retryAfter: parseRetryAfter(reply.header("retry-after")),
  });
}

function excerpt(text: string): string {
  return JSON.stringify(text.slice(0, 200));
}
