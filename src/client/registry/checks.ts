import { checkOptions, type KnownOptions } from "../../protocol/options.ts";
import { CONNECT_OPTIONS } from "../connect-options.ts";
import type { RegistryClient, RegistryOptions, SearchOptions } from "./client.ts";

export const REGISTRY_OPTIONS: KnownOptions<RegistryOptions> = {
  token: true,
  headers: true,
  tls: CONNECT_OPTIONS.tls,
  allowHosts: "list",
  fetch: "function",
  resolve: "function",
  signal: true,
  timeout: true,
  nats: true,
};
const SEARCH_OPTIONS: KnownOptions<SearchOptions> = {
  ...REGISTRY_OPTIONS,
  filter: true,
  pageSize: true,
  pageToken: true,
};

/** A registry client as users get it. Our own callers give it all of `connect`'s options, and it takes what it needs. */
export function checked(registry: Omit<RegistryClient, "readDocument">): typeof registry {
  return {
    async readCatalog(catalog, options) {
      checkOptions("readCatalog", options, REGISTRY_OPTIONS);
      return registry.readCatalog(catalog, options);
    },
    async searchAgents(hub, text, options) {
      checkOptions("searchAgents", options, SEARCH_OPTIONS);
      return registry.searchAgents(hub, text, options);
    },
    async registerAgent(hub, agent, options) {
      checkOptions("the agent to register", agent, { url: true, slug: true } satisfies KnownOptions<typeof agent>);
      checkOptions("registerAgent", options, REGISTRY_OPTIONS);
      return registry.registerAgent(hub, agent, options);
    },
    async unregisterAgent(hub, slug, options) {
      checkOptions("unregisterAgent", options, REGISTRY_OPTIONS);
      return registry.unregisterAgent(hub, slug, options);
    },
  };
}
