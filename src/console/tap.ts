/** A client whose every request, below retries, credentials and the translation of versions, is written to the log. */

import { pathOf } from "../bindings/grpc/service.ts";
import { type HttpCall, isEventStream, replyTooLarge } from "../bindings/http/client.ts";
import { eventStreamReader } from "../bindings/http/event-stream.ts";
import { type Tap, tapped } from "../bindings/http/tap.ts";
import type { HttpTransportOptions } from "../bindings/http/transport.ts";
import type { OutboundCall, Transport } from "../bindings/transport.ts";
import { connectOn } from "../client/connect.ts";
import { withFileRead } from "../client/discovery/card-file.ts";
import type { PlatformFor } from "../client/discovery/discover.ts";
import type { OpenTransport } from "../client/discovery/versions.ts";
import { onNode } from "../client/platforms/node.ts";
import type { Client } from "../index.ts";
import { stringifyJson } from "../protocol/json-numbers.ts";
import type { OperationName } from "../protocol/operations.ts";
import type { Access } from "./agents.ts";
import type { Binding } from "./api.ts";
import { bindingNamed } from "./binding-names.ts";
import { Recording } from "./recording.ts";
import type { WireLog } from "./wire-log.ts";

/** An open interface, and the means to call it past the client. */
export interface Line {
  readonly address: URL;
  readonly transport: Transport;
  /** Makes a request as it is, and reads the reply to its end. `outbound` has the credentials that it carries. */
  send(name: OperationName, call: HttpCall, outbound: OutboundCall): Promise<void>;
}

interface Tapping {
  readonly log: WireLog;
  readonly background?: boolean;
  readonly onRecording?: (recording: Recording) => void;
  /** Is given each unary call, in place of the agent. */
  readonly divert?: (line: Line, outbound: OutboundCall) => Promise<unknown>;
}

/** Node, with the outbound guard closed to an address that only a catalog gave. */
export function platformOf({ isFromPeer }: Access): PlatformFor {
  return (places, options, isCardHeld) => onNode(places, options, isCardHeld, !isFromPeer);
}

export async function connectTapped(access: Access, tapping: Tapping): Promise<Client> {
  const platformFor: PlatformFor = async (...given) => {
    const platform = await platformOf(access)(...given);
    const bindings = new Map<string, OpenTransport>();
    for (const [name, open] of platform.bindings) {
      const binding = bindingNamed(name);
      if (binding) bindings.set(name, (address, options) => tap(binding, open, address, options, access, tapping));
    }
    return { ...platform, bindings };
  };
  // Someone who has just restarted their agent should not have to wait for a breaker.
  return connectOn(platformFor, await withFileRead(access.url), { ...access.options, breaker: false });
}

async function tap(
  binding: Binding,
  open: OpenTransport,
  address: URL,
  options: HttpTransportOptions,
  access: Access,
  { log, background, onRecording, divert }: Tapping,
): Promise<Transport> {
  const { dialect, limits } = options;
  const isGrpc = binding === "GRPC";
  const taps = new WeakMap<AbortSignal, Tap>();
  const http = tapped(options.http, taps);
  const inner = await open(address, { ...options, http });

  async function* recorded<T>(
    operation: OperationName,
    request: object,
    outbound: OutboundCall,
    run: (outbound: OutboundCall) => AsyncIterable<T[]>,
  ): AsyncGenerator<T[]> {
    const version = dialect ? "0.3" : "1.0";
    const recording = new Recording(log, access, outbound, { operation, binding, version, background });
    const signal = AbortSignal.any(outbound.signal ? [outbound.signal] : []);
    taps.set(signal, tapInto(recording, limits.messageBytes));
    if (isGrpc) {
      const url = address.origin + pathOf(operation, dialect);
      recording.sent({ method: "POST", url, headers: outbound.headers, body: stringifyJson(request) });
    }
    onRecording?.(recording);
    let failure: unknown;
    try {
      for await (const replies of run({ ...outbound, signal })) {
        if (isGrpc) for (const reply of replies) recording.heard(stringifyJson(reply));
        yield replies;
      }
    } catch (error) {
      if (!signal.aborted) failure = error;
      throw error;
    } finally {
      recording.end(failure);
    }
  }

  const transport: Transport = {
    unary: (name, request, outbound) =>
      lastOf(
        recorded(name, request, outbound, async function* (noted) {
          yield [await inner.unary(name, request, noted)];
        }),
      ),
    stream: (name, request, outbound) =>
      recorded(name, request, outbound, (noted) => inner.stream(name, request, noted)),
    close: () => inner.close?.(),
  };
  const send: Line["send"] = async (name, call, outbound) => {
    const chunks = recorded(name, {}, outbound, async function* ({ signal }) {
      const reply = await http.send({ ...call, signal });
      try {
        for (let chunk = await reply.read(); chunk; chunk = await reply.read()) yield [chunk];
      } finally {
        reply.cancel();
      }
    });
    await lastOf(chunks);
  };
  if (!divert) return transport;
  return { ...transport, unary: (_name, _request, outbound) => divert({ address, transport, send }, outbound) };
}

export async function lastOf(batches: AsyncIterable<unknown[]>): Promise<unknown> {
  let last: unknown[] = [];
  for await (last of batches);
  return last.at(-1);
}

/** Tells `recording` of the request, and of the reply's body or its events as they are read. */
function tapInto(recording: Recording, maxBytes: number): Tap {
  return {
    sending(call) {
      recording.sent({ ...call, url: call.origin + call.path });
      return call;
    },
    answered(reply) {
      recording.answered(reply);
      const eventsOf = isEventStream(reply.header("content-type")) && eventStreamReader(maxBytes);
      const chunks: Uint8Array[] = [];
      let size = 0;
      return (chunk) => {
        if (eventsOf) {
          for (const { event, data } of chunk ? eventsOf(chunk) : [])
            if (data !== "") recording.heard(data, { isResult: (event ?? "message") === "message" });
        } else if (chunk) {
          size += chunk.length;
          if (size > maxBytes) throw replyTooLarge(maxBytes);
          chunks.push(chunk);
        } else if (size > 0) recording.heard(new TextDecoder().decode(Buffer.concat(chunks)));
      };
    },
  };
}
