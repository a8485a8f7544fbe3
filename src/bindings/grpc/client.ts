import { isIP } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { checkServerIdentity, type SecureContext } from "node:tls";
import {
  Channel,
  type ChannelCredentials,
  connectivityState,
  credentials,
  Metadata,
  type StatusObject,
  status,
} from "@grpc/grpc-js";
import { decode } from "../../protocol/decode.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";

import { isStreaming, OPERATIONS, type Operation, type OperationName } from "../../protocol/operations.ts";
import { batchOf } from "../batches.ts";
import { unbracketed } from "../place.ts";

import { ConnectionError, type Departure, type Transport } from "../transport.ts";
import type { Dialect } from "../v03/dialects.ts";
import { fromProtobuf, ProtobufError } from "./from-protobuf.ts";
import { channelOptions, EXTENSIONS_KEY, headerOf, pathOf } from "./service.ts";
import { detailsIn, errorOf } from "./status.ts";
import { toProtobuf } from "./to-protobuf.ts";

export interface GrpcTransportOptions {
  /** `true` trusts the usual authorities, and shows no certificate. */
  readonly tls: boolean | SecureContext;
  /** Gives the addresses to connect to, each time that a connection is needed. Without it, grpc-js looks them up. */
  readonly resolve?: () => Promise<string[]>;
  readonly limits: WireLimits;
  /** The service of an earlier version. Requests and replies are then that version's too. */
  readonly dialect?: Dialect;
}

/** gRPC servers by default hang up on a client that pings more often than every five minutes. */
const PING_MS = 310_000;
/** How far a call is read ahead of its caller. */
const BATCH_BYTES = 32 * 1024;

/** The client half of the gRPC binding (spec §10). `address` is `host:port`. */
export function grpcTransport(address: string, { tls, resolve, limits, dialect }: GrpcTransportOptions): Transport {
  // How long an id may be is for the agent to say.
  const requestLimits = { ...limits, idLength: Number.POSITIVE_INFINITY };
  const [, host = "", port] = /^(.*):(\d+)$/.exec(address) ?? [];
  const name = unbracketed(host);
  const operationOf = (called: OperationName): Operation => dialect?.operations[called] ?? OPERATIONS[called];
  let channel: Channel | undefined;
  let opening: Promise<Channel> | undefined;

  function close(): void {
    channel?.close();
    channel = undefined;
  }

  function connected(): Channel | Promise<Channel> {
    // A channel that failed to connect refuses every call until its back-off has passed, even if the agent is back.
    if (channel?.getConnectivityState(false) === connectivityState.TRANSIENT_FAILURE) close();
    if (channel) return channel;
    opening ??= open().finally(() => {
      opening = undefined;
    });
    return opening;
  }

  /** Both families go into one list, in which an IPv4 address takes its IPv6 form. */
  async function target(): Promise<string> {
    // Without the scheme, a host named `unix` would be read as a socket file.
    if (resolve === undefined) return `dns:${address}`;
    const found = await resolve().catch((cause: Error) => {
      if (cause instanceof ConnectionError) throw cause;
      throw new ConnectionError(`The gRPC connection to ${address} failed: ${cause.message}`, { cause, unsent: true });
    });
    if (found.every((ip) => isIP(ip) === 4)) return `ipv4:${found.map((ip) => `${ip}:${port}`)}`;
    return `ipv6:${found.map((ip) => `[${isIP(ip) === 4 ? `::ffff:${ip}` : ip}]:${port}`)}`;
  }

  function security(): ChannelCredentials {
    if (!tls) return credentials.createInsecure();
    const verify = {
      checkServerIdentity: (_: string, peer: Parameters<typeof checkServerIdentity>[1]) =>
        checkServerIdentity(name, peer),
    };
    return tls === true
      ? credentials.createSsl(null, null, null, verify)
      : credentials.createFromSecureContext(tls, verify);
  }

  async function open(): Promise<Channel> {
    channel = new Channel(await target(), security(), {
      "grpc.default_authority": address,
      // The name that TLS asks the server for, which may not be an address. The certificate is checked against `name`.
      "grpc.ssl_target_name_override": isIP(name) ? "unnamed.invalid" : name,
      ...channelOptions(limits),
      "grpc.keepalive_time_ms": PING_MS,
      "grpc.use_local_subchannel_pool": 1,
      "grpc.service_config_disable_resolution": 1,
      "grpc.enable_http_proxy": 0,
    });
    return channel;
  }

  function read(name: OperationName, bytes: Buffer): unknown {
    try {
      return fromProtobuf(operationOf(name).response, bytes, limits.nesting);
    } catch (error) {
      if (!(error instanceof ProtobufError)) throw error;
      const { field, message } = error;
      throw new A2AError("INVALID_AGENT_RESPONSE", `The agent's reply is not valid A2A: ${field} ${message}`, {
        field,
      });
    }
  }

  /** The messages of one call. No more than a batch is read ahead. */
  async function* replies(name: OperationName, request: object, departure: Departure): AsyncGenerator<unknown[]> {
    const { signal, onExtensions } = departure;
    signal?.throwIfAborted();
    const shape = operationOf(name).request;
    // JSON can carry a value of the wrong type for the agent to refuse. Protobuf cannot, so it is refused here.
    const body = toProtobuf(shape, departure.probe ? request : decode<object>(shape, request, requestLimits));
    const metadata = new Metadata();
    for (const [key, value] of Object.entries(departure.headers)) {
      try {
        metadata.set(key, key.endsWith("-bin") ? Buffer.from(value, "base64") : value);
      } catch {
        // The error of grpc-js quotes the value, which may be a secret.
        throw new TypeError(`The header ${JSON.stringify(key)} holds a character that gRPC metadata cannot carry`);
      }
    }

    const ready = connected();
    const call = (ready instanceof Channel ? ready : await ready).createCall(
      pathOf(name, dialect),
      Number.POSITIVE_INFINITY,
      null,
      null,
      null,
    );
    const heard: (Buffer[] | Metadata | StatusObject)[] = [];
    let wake: (() => void) | undefined;
    const hear = (news: (typeof heard)[number]): void => {
      heard.push(news);
      wake?.();
    };
    let room = BATCH_BYTES;
    const gather = (message: Buffer): void => {
      const last = heard.at(-1);
      if (Array.isArray(last)) last.push(message);
      else hear([message]);
      // A message has five bytes before it, so even empty ones fill a batch.
      room -= message.length + 5;
      if (room > 0) call.startRead();
    };
    const cancel = (): void => call.cancelWithStatus(status.CANCELLED, "The caller left");
    let ended = false;
    signal?.addEventListener("abort", cancel);
    try {
      call.start(metadata, { onReceiveMetadata: hear, onReceiveMessage: gather, onReceiveStatus: hear });
      call.sendMessageWithContext({}, body);
      call.halfClose();
      call.startRead();
      while (!ended) {
        signal?.throwIfAborted();
        const news = heard.shift();
        if (news === undefined) {
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
          // grpc-js hands over the messages of one packet a tick apart.
          if (isStreaming(name)) await nextTurn();
        } else if (Array.isArray(news)) {
          yield* batchOf((batch) => {
            for (const message of news) batch.push(read(name, message));
          });
          if (room > 0) continue;
          room = BATCH_BYTES;
          call.startRead();
        } else if (news instanceof Metadata) {
          const uris =
            onExtensions &&
            (headerOf(news, EXTENSIONS_KEY) ?? headerOf(news, `x-${EXTENSIONS_KEY}`))?.match(/[^\s,]+/g);
          if (uris) onExtensions?.(uris);
        } else {
          ended = true;
          if (news.code === status.OK) return;
          departure.probe?.({ code: status[news.code], message: news.details, details: detailsIn(news.metadata) });
          throw errorOf(news, address);
        }
      }
    } finally {
      signal?.removeEventListener("abort", cancel);
      if (!ended) cancel();
    }
  }

  return {
    async unary(name, request, departure) {
      let reply: unknown;
      for await (const [message, second] of replies(name, request, departure)) {
        if (reply || second) throw new A2AError("INVALID_AGENT_RESPONSE", "The agent answered one call twice");
        reply = message;
      }
      if (reply) return reply;
      throw new A2AError("INVALID_AGENT_RESPONSE", "The agent ended the call without a reply");
    },
    stream: replies,
    close,
  };
}
