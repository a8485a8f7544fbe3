import { onNode } from "../platforms/node.ts";
import { type RegistryClient, registryClient, withOptionChecks } from "./client.ts";

const registry = withOptionChecks(registryClient(onNode));

/** The agents of a catalog: at a host, or at the URL of its JSON file, or on a NATS broker. */
export const readCatalog: RegistryClient["readCatalog"] = registry.readCatalog;
/** Finds agents at a hub, or at any registry that follows Agentic Resource Discovery. The best come first. */
export const searchAgents: RegistryClient["searchAgents"] = registry.searchAgents;
/** Adds an agent to a hub, or updates one that the same publisher added. */
export const registerAgent: RegistryClient["registerAgent"] = registry.registerAgent;
/** Takes an agent that the same publisher added off a hub. */
export const unregisterAgent: RegistryClient["unregisterAgent"] = registry.unregisterAgent;

/**
 * The JSON object at a URL of a registry, read as `readCatalog` reads: behind the outbound guard, and within
 * `maxBytes`.
 */
export const readJson: RegistryClient["readJson"] = registry.readJson;
