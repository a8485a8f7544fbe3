/** What a host gives the ACP bridge. The bridge itself is loaded by the first request for it. */

import type { AcpHost } from "../../bindings/acp/calls.ts";
import type { Endpoint, InboundCall } from "../../bindings/endpoint.ts";
import { A2AError } from "../../protocol/errors.ts";
import { authenticate } from "../../security/authenticate.ts";
import { type AuthPolicy, scopeRefusal } from "../../security/policy.ts";
import type { Store } from "../../store/ports/index.ts";
import type { EngineMount } from "../mount.ts";
import { below } from "./addresses.ts";
import type { Route } from "./browsers.ts";

const ACP_PATH = "/acp";

export interface Acp {
  url(inbound?: InboundCall): string;
  owns(path: string): boolean;
  /** For a path that it owns. */
  readonly route: Route;
}

/** @param endpoint The one that the agents share. */
export function acpOf(
  agents: readonly EngineMount[],
  endpoint: Endpoint,
  store: Store,
  base: (inbound?: InboundCall) => string,
): Acp {
  const url = (inbound?: InboundCall): string => base(inbound) + ACP_PATH;
  const served: AcpHost = {
    agents,
    endpoint,
    url,
    slugsFor: (inbound) => slugsFor(agents, inbound),
    async slugOfTask(id) {
      const [head] = await store.heads([id]);
      return agents.find(({ agentId }) => agentId === head?.agent)?.slug;
    },
  };
  let routes: Promise<Route> | undefined;
  return {
    url,
    owns: (path) => below(ACP_PATH, path) !== undefined,
    async route(request, path) {
      routes ??= import("../../bindings/acp/server.ts").then(({ acpRoutes }) => acpRoutes(served));
      return (await routes)(request, below(ACP_PATH, path) ?? path);
    },
  };
}

/**
 * The agents that may have something for this caller. One that would refuse a credential that no agent knows stays in:
 * the credential may be a guess, which that agent then refuses and counts.
 */
async function slugsFor(agents: readonly EngineMount[], inbound: InboundCall): Promise<string[]> {
  const results = await Promise.all(
    agents.map(async ({ slug, endpoint }) => ({ slug, ...(await dryRunAuth(endpoint.policy, inbound)) })),
  );
  const accepted = new Set(results.flatMap(({ isKnown, read }) => (isKnown ? read : [])));
  const isLeftOut = ({ refuses, read }: DryRun): boolean => refuses && read.every((source) => accepted.has(source));
  return results.filter((result) => !isLeftOut(result)).map(({ slug }) => slug);
}

interface DryRun {
  readonly isKnown: boolean;
  readonly refuses: boolean;
  /** The headers in which it found something, and `?` for the query. */
  readonly read: string[];
}

/** What an agent would make of a caller. Nothing is logged or counted. */
async function dryRunAuth(policy: AuthPolicy | undefined, inbound: InboundCall): Promise<DryRun> {
  const read: string[] = [];
  if (!policy) return { isKnown: false, refuses: false, read };
  function noted<T>(source: string, value: T): T {
    if (value !== undefined) read.push(source);
    return value;
  }
  const recording: InboundCall = Object.create(inbound, {
    header: { value: (name: string) => noted(name, inbound.header(name)) },
    query: { get: () => noted("?", inbound.query) },
  });
  try {
    const identity = await authenticate(policy, recording);
    return { isKnown: !!identity, refuses: !identity || !!scopeRefusal(policy, identity.caller), read };
  } catch (error) {
    // To pass over an agent whose verifier is down would give a part of a session as the whole.
    const code = error instanceof A2AError && error.code;
    return { isKnown: false, refuses: code === "UNAUTHENTICATED" || code === "PERMISSION_DENIED", read };
  }
}
