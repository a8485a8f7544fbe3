/** `holdfast-a2a/hub`: a registry to find agents in, with a gateway to call them through. */
import { type Gateway, serveGateway } from "../gateway/index.ts";
import { toMilliseconds } from "../protocol/index.ts";
import { namedUrl } from "../toolkit/index.ts";
import { checkHubOptions, type HubOptions } from "./options.ts";
import { Registry } from "./registry/registry.ts";
import { RegistrySync } from "./registry/sync.ts";
import { hubRoutes } from "./routes.ts";

export type { Upstream } from "../gateway/index.ts";
export { checkHubOptions, type HubOptions, type ListedAgent, type RegisteredAgent, type Use } from "./options.ts";

/** A hub that is running. */
export interface Hub extends Gateway {
  /** Removes an agent, whoever registered it, and says whether there was one. One that the options name comes back. */
  remove(slug: string): Promise<boolean>;
}

/**
 * Serves a registry of agents, and a gateway to them, on one port.
 * @example const hub = await serveHub({ agents: ["https://billing.example.com"] });
 */
export async function serveHub(options: HubOptions = {}): Promise<Hub> {
  checkHubOptions(options);
  const { name, agents, catalogs, oasf, refresh: period, ...gatewayOptions } = options;
  const refresh = Math.ceil(toMilliseconds(period ?? "1m", "refresh"));
  if (refresh < 10) throw new RangeError("refresh must be at least 10ms");

  let registry: Registry;
  const gateway = await serveGateway({ ...gatewayOptions, upstream: credentialsOf(options) }, async (given) => {
    const context = { ...given, options, refresh };
    registry = new Registry(context);
    const sync = new RegistrySync(registry, context);
    await sync.start();
    return {
      get: (slug) => registry.cache.bySlug.get(slug)?.agent,
      watch: (listener) => registry.cache.watch(listener),
      routes: hubRoutes(options, registry),
      close: () => sync.close(),
    };
  });
  return { ...gateway, remove: (slug) => registry.removeSlug(slug) };
}

/** The `upstream` of an entry of `agents`, and otherwise what the option `upstream` gives. */
function credentialsOf({ agents = [], upstream }: HubOptions): HubOptions["upstream"] {
  const listed = agents.filter((each) => typeof each !== "string");
  const byUrl = new Map(listed.map((each) => [namedUrl(each.url).href, each.upstream]));
  return (agent) => {
    // Anyone who registered a listed address again would get its credentials, under a slug of their choice.
    const isListed = agent.publisher === undefined && agent.catalog === undefined;
    return (isListed ? byUrl.get(agent.url) : undefined) ?? upstream?.(agent);
  };
}
