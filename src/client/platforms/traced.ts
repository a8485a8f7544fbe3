/**
 * Calls in spans. `holdfast-a2a/client` does without, since a page's `traceparent` has to be allowed by the agent's
 * CORS policy.
 */

import { loadTelemetry } from "../../telemetry/switch.ts";
import type { Interceptor, Invocation } from "../calls/interceptors.ts";
import type { Client } from "../client.ts";
import { connectOn } from "../connect.ts";
import type { ConnectOptions } from "../connect-options.ts";
import type { PlatformFor } from "../discovery/discover.ts";
import type { AgentSource } from "../discovery/find-card.ts";
import { versionOf } from "../discovery/versions.ts";
import type { SkillTypes, UnknownSkills } from "../skills/types.ts";
import { onFetch } from "./fetch.ts";

/** Connects to the agent at a host, a URL or a card, over JSON-RPC or HTTP+JSON. */
export function connect<S extends SkillTypes<S> = UnknownSkills>(
  source: AgentSource,
  options: ConnectOptions = {},
): Promise<Client<S>> {
  // `S` is the caller's word for the card, against which `skill` checks each call.
  return connectTraced(onFetch, source, options) as Promise<Client<S>>;
}

/** Connects so that calls have OpenTelemetry spans and metrics, if an SDK is registered. */
export async function connectTraced(
  platformFor: PlatformFor,
  source: AgentSource,
  options: ConnectOptions = {},
): Promise<Client> {
  const telemetry = await loadTelemetry();
  if (!telemetry) return connectOn(platformFor, source, options);
  const begin = <Call extends Invocation>(call: Call): [ReturnType<typeof telemetry.calling>, Call] => {
    const { card, interface: entry } = client;
    const peer = { card, url: entry.url, version: versionOf(entry) };
    const operation = telemetry.calling(call.operation, call.request, peer);
    const headers = { ...operation.carrier, ...call.options.headers };
    return [operation, { ...call, options: { ...call.options, headers } }];
  };
  const tracing: Interceptor = {
    unary(call, next) {
      const [operation, withContext] = begin(call);
      return operation.unary(() => next(withContext));
    },
    stream(call, next) {
      const [operation, withContext] = begin(call);
      return operation.stream(() => next(withContext));
    },
  };
  const client = await connectOn(platformFor, source, {
    ...options,
    interceptors: [...(options.interceptors ?? []), tracing],
  });
  return client;
}
