/** `holdfast-a2a/catalog`: finding agents, for any runtime that has `fetch`. */
import { onFetch } from "./on-fetch.ts";
import { registryClient } from "./registry.ts";

export type { CatalogEntry } from "./catalog-entry.ts";
export type { Found, Registration, RegistryOptions, SearchOptions, SearchResults } from "./registry.ts";

export const { readCatalog, registerAgent, searchAgents, unregisterAgent } = registryClient(onFetch);
