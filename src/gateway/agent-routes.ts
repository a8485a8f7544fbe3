/** Finds the agent that a call is for, and lets in those who may use it. */

import type { AdmittedCall, Endpoint, InboundCall } from "../bindings/endpoint.ts";
import type { HttpRequest, HttpResponse } from "../bindings/http/server.ts";
import { restError } from "../bindings/rest/server.ts";
import { toMilliseconds } from "../protocol/duration.ts";
import { A2AError, invalidField } from "../protocol/errors.ts";
import { authenticate, type Identity } from "../security/authenticate.ts";
import { scopeRefusal } from "../security/policy.ts";
import { type Control, forgetAcross, shouldRevoke } from "../server/control.ts";
import { expose } from "../server/guards/guards.ts";
import { admitByTenant } from "../server/guards/tenants.ts";
import { isCardRoute, routeAgent } from "../server/http/routes.ts";
import type { Mount } from "../server/mount.ts";
import { forgetCaller } from "../tasks/housekeeping.ts";
import { isOpenTo } from "./access.ts";
import { signInCard } from "./card.ts";
import type { GatewayContext } from "./context.ts";
import { cardsAt, type Mounted, Mounts, timeoutsOf } from "./mounts.ts";
import { pollTasks } from "./relay/poller.ts";
import { TaskRecords } from "./relay/records.ts";

const noSuchAgent = (): A2AError => new A2AError("METHOD_NOT_FOUND", "This hub has no such agent for you");

/** The part of a gateway that carries calls. */
export interface AgentRoutes {
  readonly control: Pick<Control, "forget" | "rotateWebhookKeys">;
  /** For gRPC and for JSON-RPC at the root, where `tenant` is the slug. */
  readonly endpoint: Endpoint;
  /** A request to `/agents/SLUG`, or below. @param path What follows the slug: at least `/`. */
  route(request: HttpRequest, slug: string, path: string): HttpResponse | Promise<HttpResponse>;
  close(): Promise<void>;
}

export async function openAgentRoutes(gateway: GatewayContext): Promise<AgentRoutes> {
  const { config, options, policy, admission, directory, logger } = gateway;
  const { limits, bindings, versions } = config;
  const timeouts = timeoutsOf(options);
  const abandonAfter = toMilliseconds(options.abandonAfter ?? "1h", "abandonAfter");
  const records = await TaskRecords.open(gateway);
  const mounts = new Mounts(gateway, records, timeouts);
  const poller = pollTasks(records, { relayTo: (slug) => mounts.get(slug)?.relay, directory, abandonAfter });

  const identify = (inbound: InboundCall, agent?: string): Promise<Identity> | undefined =>
    policy && admission.authenticate(inbound, { agent, schemes: policy.schemes }, () => authenticate(policy, inbound));

  /** Callers sign in to the gateway, before anything shows which agents it has. */
  function endpointOf(
    slug: string | undefined,
    admit: (inbound: InboundCall, identity?: Identity) => AdmittedCall,
  ): Endpoint {
    return {
      limits,
      expose: (error) => expose(error, logger),
      admit: (inbound) => identify(inbound, slug)?.then((identity) => admit(inbound, identity)) ?? admit(inbound),
    };
  }

  /** An agent that the caller may not use is like one that never was, except in the audit trail. */
  function mountFor(slug: string, inbound: InboundCall, identity?: Identity): Mounted {
    const caller = identity?.caller;
    const agent = directory.get(slug);
    const lacking = policy && scopeRefusal(policy, caller);
    const isPermitted = agent && !lacking && isOpenTo(options, agent, caller);
    const mount = isPermitted && mounts.get(slug);
    if (mount) return mount;
    const audited = { agent: agent?.slug, identity, address: admission.addressOf(inbound) };
    if (agent) admission.audit.failed(audited, new A2AError("PERMISSION_DENIED", "The caller may not use this agent"));
    throw lacking ?? noSuchAgent();
  }

  const enter = (slug: string, inbound: InboundCall, identity?: Identity): AdmittedCall =>
    mountFor(slug, inbound, identity).endpoint.enter(inbound, identity);

  /** What is served at a slug to someone who is not known, whether or not there is an agent. */
  function signInMount(slug: string): Mount {
    return {
      slug,
      versions,
      ...cardsAt(gateway, slug, (interfaces) => signInCard(gateway, slug, interfaces)),
      endpoint: endpointOf(directory.get(slug)?.slug, (inbound, identity) => enter(slug, inbound, identity)),
      webhookKeys: () => records.keyring().publicKeys(),
    };
  }

  /** A card is shown to those who could find its agent in the catalog. */
  async function serveCard(request: HttpRequest, slug: string, path: string): Promise<HttpResponse> {
    try {
      // The gateway may sign the card that it gives a stranger, so it must not hold a stranger's sentences.
      if (!/^[\w.-]{1,200}$/.test(slug)) throw noSuchAgent();
      // Whatever keeps a caller from signing in, it can learn how to, and its first call tells the cause.
      const identity = await identify(request)?.catch(() => undefined);
      const cards = (identity || !policy) && mountFor(slug, request, identity).cardsFor(identity?.caller);
      const response = await routeAgent({ ...signInMount(slug), ...cards }, bindings, request, path);
      if (!policy && !options.allow) return response;
      return { ...response, headers: { ...response.headers, "cache-control": "private, no-cache" } };
    } catch (error) {
      return restError(expose(error, logger));
    }
  }

  return {
    control: {
      forget: forgetAcross([{ policy, forget: (caller) => forgetCaller(records.context, caller) }]),
      rotateWebhookKeys: async (given) => records.rotateKeys(shouldRevoke(given)),
    },
    endpoint: endpointOf(undefined, (inbound, identity) =>
      admitByTenant(identity, (tenant) => {
        if (tenant === undefined) throw invalidField("tenant", "must be the slug of one of this hub's agents");
        return enter(tenant, inbound, identity);
      }),
    ),
    route: (request, slug, path) =>
      isCardRoute(request, path)
        ? serveCard(request, slug, path)
        : routeAgent(signInMount(slug), bindings, request, path),
    async close() {
      await poller.stop();
      await mounts.close();
      await records.close();
    },
  };
}
