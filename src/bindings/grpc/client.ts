import { Metadata } from "@grpc/grpc-js";
import { decode, invalidReply } from "../../protocol/decode.ts";
import { OPERATIONS, type Operation, type OperationName } from "../../protocol/operations.ts";
import type { OutboundCall, Transport } from "../transport.ts";
import type { Dialect } from "../v03/dialects.ts";
import { Channel, type ChannelOptions } from "./channel.ts";
import { ClientCall } from "./client-call.ts";
import { fromProtobuf, ProtobufError } from "./from-protobuf.ts";
import { pathOf } from "./service.ts";
import { toProtobuf } from "./to-protobuf.ts";

export interface GrpcTransportOptions extends ChannelOptions {
  /** The service of an earlier version. Requests and replies are then that version's too. */
  readonly dialect?: Dialect;
}

/** The client half of the gRPC binding (spec §10). `address` is `host:port`. */
export function grpcTransport(address: string, options: GrpcTransportOptions): Transport {
  const { limits, dialect } = options;
  // How long an id may be is for the agent to say.
  const requestLimits = { ...limits, idLength: Number.POSITIVE_INFINITY };
  const channel = new Channel(address, options);
  const operationOf = (name: OperationName): Operation => dialect?.operations[name] ?? OPERATIONS[name];

  /** JSON can carry a value of the wrong type for the agent to refuse. Protobuf cannot, so it is refused here. */
  function encode(name: OperationName, request: object, { probe }: OutboundCall): Buffer {
    const shape = operationOf(name).request;
    return toProtobuf(shape, probe ? request : decode<object>(shape, request, requestLimits));
  }

  function parse(name: OperationName, bytes: Buffer): unknown {
    try {
      return fromProtobuf(operationOf(name).response, bytes, limits.nesting);
    } catch (error) {
      throw error instanceof ProtobufError ? invalidReply(error.field, error.message) : error;
    }
  }

  async function begin(name: OperationName, request: object, outbound: OutboundCall): Promise<ClientCall> {
    outbound.signal?.throwIfAborted();
    const body = encode(name, request, outbound);
    const metadata = metadataOf(outbound.headers);
    const connection = await channel.acquire(outbound.signal);
    const isStream = operationOf(name).streams === true;
    return new ClientCall(connection, { address, path: pathOf(name, dialect), body, metadata, isStream }, outbound);
  }

  return {
    async unary(name, request, outbound) {
      const call = await begin(name, request, outbound);
      try {
        const [reply = Buffer.alloc(0)] = await call.read();
        return parse(name, reply);
      } finally {
        call.end();
      }
    },
    async *stream(name, request, outbound) {
      const call = await begin(name, request, outbound);
      const batch: unknown[] = [];
      try {
        for (let messages = await call.read(); messages.length > 0; messages = await call.read()) {
          for (const message of messages.splice(0)) batch.push(parse(name, message));
          yield batch.splice(0);
        }
      } catch (error) {
        // The events before one that cannot be read.
        if (batch.length > 0) yield batch;
        throw error;
      } finally {
        call.end();
      }
    },
    close: () => channel.close(),
  };
}

function metadataOf(headers: OutboundCall["headers"]): Metadata {
  const metadata = new Metadata();
  for (const [key, value] of Object.entries(headers)) {
    try {
      metadata.set(key, key.endsWith("-bin") ? Buffer.from(value, "base64") : value);
    } catch {
      // The error of grpc-js quotes the value, which may be a secret.
      throw new TypeError(`The header ${JSON.stringify(key)} holds a character that gRPC cannot carry`);
    }
  }
  return metadata;
}
