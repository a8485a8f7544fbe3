/** What the two halves of the gRPC binding agree on. */
import type { ChannelOptions, Metadata } from "@grpc/grpc-js";
import type { WireLimits } from "../../protocol/limits.ts";
import { OPERATIONS, type OperationName } from "../../protocol/operations.ts";
import type { Dialect } from "../v03/dialects.ts";

export const SERVICE = "lf.a2a.v1.A2AService";
export const SERVICE_03 = "a2a.v1.A2AService";
export const EXTENSIONS_KEY = "a2a-extensions";

export function pathOf(name: OperationName, dialect?: Dialect): string {
  const operation = dialect?.operations[name];
  return operation ? `/${SERVICE_03}/${operation.method}` : `/${SERVICE}/${OPERATIONS[name].method}`;
}

/** A metadata entry, with its repeats joined as those of an HTTP header are. A binary one is given in base64. */
export function headerOf(metadata: Metadata, name: string): string | undefined {
  const values = metadata.get(name);
  if (values.length === 0) return undefined;
  return values.map((value) => (typeof value === "string" ? value : value.toString("base64"))).join(", ");
}

/** grpc-js is given bytes both ways. It would report a codec's error as INTERNAL, without the field at fault. */
export const asBytes = (bytes: Buffer): Buffer => bytes;

export function channelOptions({ messageBytes }: WireLimits): ChannelOptions {
  return {
    "grpc.enable_channelz": 0,
    "grpc.max_receive_message_length": messageBytes,
    // A peer that is only busy must not lose its streams.
    "grpc.keepalive_timeout_ms": 60_000,
  };
}
