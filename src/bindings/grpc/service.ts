/** What the two halves of the gRPC binding agree on. */

import type { ChannelOptions, Metadata } from "@grpc/grpc-js";
import type { WireLimits } from "../../protocol/limits.ts";
import { OPERATIONS, type OperationName } from "../../protocol/operations.ts";
import type { Dialect } from "../v03/dialects.ts";

export const EXTENSIONS_KEY = "a2a-extensions";

export function pathOf(name: OperationName, dialect?: Dialect): string {
  const form = dialect?.operations[name];
  return form ? `/a2a.v1.A2AService/${form.method}` : `/lf.a2a.v1.A2AService/${OPERATIONS[name].method}`;
}

/** A metadata entry, with its repeats joined as those of an HTTP header are. */
export function headerOf(metadata: Metadata, name: string): string | undefined {
  const values = metadata.get(name);
  return values.length > 0 ? values.join(", ") : undefined;
}

export function channelOptions(limits: WireLimits): ChannelOptions {
  return {
    "grpc.enable_channelz": 0,
    "grpc.max_receive_message_length": limits.messageBytes,
    // A peer that is only busy must not lose its streams.
    "grpc.keepalive_timeout_ms": 60_000,
  };
}
