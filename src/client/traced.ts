/** `holdfast-a2a/telemetry`. It is apart from the client, so that a page without telemetry loads none. */
import { loadTelemetry } from "../telemetry/switch.ts";
import type { Client } from "./client.ts";
import type { ConnectOptions } from "./connect.ts";
import type { AgentSource } from "./discovery.ts";
import type { Interceptor, Invocation } from "./interceptors.ts";
import { versionOf } from "./versions.ts";

/**
 * Connects so that calls have OpenTelemetry spans and metrics, if an SDK is registered. The `connect` of `holdfast-a2a`
 * does so by itself: this is for that of `holdfast-a2a/client`.
 */
export async function traced<C extends Pick<Client, "card" | "interface">>(
  connect: (source: AgentSource, options: ConnectOptions) => Promise<C>,
  source: AgentSource,
  options: ConnectOptions = {},
): Promise<C> {
  const telemetry = await loadTelemetry();
  if (!telemetry) return connect(source, options);
  const begin = <Call extends Invocation>(call: Call): [ReturnType<typeof telemetry.calling>, Call] => {
    const { card, interface: entry } = client;
    const peer = { card, url: entry.url, version: versionOf(entry) };
    const operation = telemetry.calling(call.operation, call.request, peer);
    const headers = { ...operation.carrier, ...call.options.headers };
    return [operation, { ...call, options: { ...call.options, headers } }];
  };
  const tracing: Interceptor = {
    unary(call, next) {
      const [operation, carrying] = begin(call);
      return operation.unary(() => next(carrying));
    },
    stream(call, next) {
      const [operation, carrying] = begin(call);
      return operation.stream(() => next(carrying));
    },
  };
  const client = await connect(source, { ...options, interceptors: [...(options.interceptors ?? []), tracing] });
  return client;
}
