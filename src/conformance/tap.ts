/** Sees the HTTP beneath a transport, and spoils a request on its way out. */
import { eventStreamReader } from "../bindings/event-stream.ts";
import { type HttpCall, type HttpClient, joinBytes } from "../bindings/http-client.ts";
import { parseReply } from "../bindings/http-transport.ts";
import type { WireLimits } from "../protocol/limits.ts";

/** Of one call, whose signal it is filed under. */
export interface Tapped {
  readonly spoil?: (call: HttpCall) => HttpCall;
  /** Called when the body passes the limit. */
  readonly onFlood: () => void;
  call?: HttpCall;
  reply?: { status: number; contentType: string; chunks: Uint8Array[]; size: number };
}

export interface HttpTrace {
  readonly status: number;
  readonly contentType: string;
  readonly text: string;
  /** The body's JSON, or that of each of its events. */
  readonly frames: readonly unknown[];
}

export function tapping(http: HttpClient, calls: WeakMap<AbortSignal, Tapped>, limits: WireLimits): HttpClient {
  return {
    async send(given) {
      const tapped = given.signal && calls.get(given.signal);
      if (!tapped) return http.send(given);
      tapped.call = tapped.spoil?.(given) ?? given;
      const reply = await http.send(tapped.call);
      const chunks: Uint8Array[] = [];
      const kept = { status: reply.status, contentType: reply.header("content-type") ?? "", chunks, size: 0 };
      tapped.reply = kept;
      return {
        status: reply.status,
        header: (name) => reply.header(name),
        cancel: () => reply.cancel(),
        async read() {
          const chunk = await reply.read();
          if (chunk && kept.size + chunk.length > limits.messageBytes) tapped.onFlood();
          else if (chunk) {
            chunks.push(chunk);
            kept.size += chunk.length;
          }
          return chunk;
        },
      };
    },
  };
}

export function traceOf({ reply }: Tapped, limits: WireLimits): HttpTrace | undefined {
  if (!reply) return undefined;
  const { status, contentType } = reply;
  const bytes = joinBytes(reply.chunks, reply.size);
  const text = new TextDecoder().decode(bytes);
  const bodies = /^text\/event-stream/i.test(contentType)
    ? [...eventStreamReader(limits.messageBytes)(bytes)].flatMap(({ event, data }) =>
        data && /^(message|error)$/.test(event ?? "message") ? data : [],
      )
    : [text];
  try {
    return { status, contentType, text, frames: bodies.map((body) => parseReply(body, limits)) };
  } catch {
    return { status, contentType, text, frames: [] };
  }
}
