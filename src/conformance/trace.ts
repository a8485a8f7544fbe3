import { type HttpCall, isEventStream } from "../bindings/http/client.ts";
import { eventStreamReader } from "../bindings/http/event-stream.ts";
import type { Tap } from "../bindings/http/tap.ts";
import { parseReply } from "../bindings/http/transport.ts";
import type { WireLimits } from "../protocol/limits.ts";

export interface HttpTrace {
  readonly status: number;
  readonly contentType: string;
  readonly text: string;
  /** The body's JSON, or that of each of its events. */
  readonly frames: readonly unknown[];
}

interface Tracing extends Tap {
  /** The request as it left, and as much of the reply as was read. */
  result(): { call?: HttpCall; http?: HttpTrace };
}

/** Keeps the HTTP of one call, and may spoil its request. `onFlood` is called when the body passes the limit. */
export function tracing(limits: WireLimits, onFlood: () => void, spoil = (call: HttpCall) => call): Tracing {
  let call: HttpCall | undefined;
  let kept: { status: number; contentType: string; chunks: Uint8Array[] } | undefined;

  function traceOf({ status, contentType, chunks }: NonNullable<typeof kept>): HttpTrace {
    const bytes = Buffer.concat(chunks);
    const text = new TextDecoder().decode(bytes);
    const bodies = isEventStream(contentType)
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

  return {
    sending(given) {
      call = spoil(given);
      return call;
    },
    answered(reply) {
      const chunks: Uint8Array[] = [];
      let room = limits.messageBytes;
      kept = { status: reply.status, contentType: reply.header("content-type") ?? "", chunks };
      return (chunk) => {
        room -= chunk?.length ?? 0;
        if (room < 0) onFlood();
        else if (chunk) chunks.push(chunk);
      };
    },
    result: () => ({ call, http: kept && traceOf(kept) }),
  };
}
