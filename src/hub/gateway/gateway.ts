/** Finds the agent that a call is for, and lets in those who may use it. */
import type { AdmittedCall, Endpoint, InboundCall } from "../../bindings/endpoint.ts";
import type { HttpRequest, HttpResponse } from "../../bindings/http/server.ts";
import { restError } from "../../bindings/rest/server.ts";
import { toMilliseconds } from "../../protocol/duration.ts";
import { A2AError, invalidField } from "../../protocol/errors.ts";
import { authenticate, type Identity } from "../../security/authenticate.ts";
import { scopeRefusal } from "../../security/policy.ts";
import { forgetAcross, shouldRevoke } from "../../server/control.ts";
import { expose } from "../../server/guards/guards.ts";
import { admitByTenant } from "../../server/guards/tenants.ts";
import { isCardRoute, routeAgent } from "../../server/http/routes.ts";
import type { Mount } from "../../server/mount.ts";
import { forgetCaller } from "../../tasks/housekeeping.ts";
import type { Gateway, HubContext } from "../context.ts";
import { signInCard } from "./card.ts";
import { Ledger } from "./ledger.ts";
import { cardsAt, type Mounted, Mounts, timeoutsOf } from "./mounts.ts";
import { track } from "./tracker.ts";

const noSuchAgent = (): A2AError => new A2AError("METHOD_NOT_FOUND", "This hub has no such agent for you");

export async function openGateway(hub: HubContext): Promise<Gateway> {
  const { config, options, policy, admission, directory, logger } = hub;
  const { limits, bindings, versions } = config;
  const timeouts = timeoutsOf(options);
  const abandonAfter = toMilliseconds(options.abandonAfter ?? "1h", "abandonAfter");
  const ledger = await Ledger.open(hub);
  const mounts = new Mounts(hub, ledger, timeouts);
  const tracker = track(ledger, { relayTo: (slug) => mounts.get(slug)?.relay, directory, abandonAfter });

  const identify = (inbound: InboundCall, agent?: string): Promise<Identity> | undefined =>
    policy && admission.authenticate(inbound, { agent, schemes: policy.schemes }, () => authenticate(policy, inbound));

  /** Callers sign in to the hub, before anything shows which agents it has. */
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
    const mount = agent && !lacking && directory.isOpenTo(slug, caller) && mounts.get(slug);
    if (mount) return mount;
    const audited = { agent: agent?.slug, identity, address: admission.addressOf(inbound) };
    if (agent) admission.audit.failed(audited, new A2AError("PERMISSION_DENIED", "The caller may not use this agent"));
    throw lacking ?? noSuchAgent();
  }

  const enter = (slug: string, inbound: InboundCall, identity?: Identity): AdmittedCall =>
    mountFor(slug, inbound, identity).endpoint.enter(inbound, identity);

  /** What is served at a slug to someone who is not known, whether or not there is an agent. */
  function front(slug: string): Mount {
    return {
      slug,
      versions,
      ...cardsAt(hub, slug, (interfaces) => signInCard(hub, slug, interfaces)),
      endpoint: endpointOf(directory.get(slug)?.slug, (inbound, identity) => enter(slug, inbound, identity)),
      webhookKeys: () => ledger.keyring().publicKeys(),
    };
  }

  /** A card is shown to those who could find its agent in the catalog. */
  async function serveCard(request: HttpRequest, slug: string, path: string): Promise<HttpResponse> {
    try {
      // The hub may sign the card that it gives a stranger, so it must not hold a stranger's sentences.
      if (!/^[\w.-]{1,200}$/.test(slug)) throw noSuchAgent();
      // Whatever keeps a caller from signing in, it can learn how to, and its first call tells the cause.
      const identity = await identify(request)?.catch(() => undefined);
      const cards = (identity || !policy) && mountFor(slug, request, identity).cardsFor(identity?.caller);
      const response = await routeAgent({ ...front(slug), ...cards }, bindings, request, path);
      if (!policy && !options.allow) return response;
      return { ...response, headers: { ...response.headers, "cache-control": "private, no-cache" } };
    } catch (error) {
      return restError(expose(error, logger));
    }
  }

  return {
    control: {
      forget: forgetAcross([{ policy, forget: (caller) => forgetCaller(ledger.context, caller) }]),
      rotateWebhookKeys: async (given) => ledger.rotateKeys(shouldRevoke(given)),
    },
    endpoint: endpointOf(undefined, (inbound, identity) =>
      admitByTenant((tenant) => {
        if (tenant === undefined) throw invalidField("tenant", "must be the slug of one of this hub's agents");
        return enter(tenant, inbound, identity);
      }),
    ),
    route: (request, slug, path) =>
      isCardRoute(request, path) ? serveCard(request, slug, path) : routeAgent(front(slug), bindings, request, path),
    async close() {
      await tracker.stop();
      await mounts.close();
      await ledger.close();
    },
  };
}
