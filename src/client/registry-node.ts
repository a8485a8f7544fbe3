import { onNode } from "./node.ts";
import { registryClient } from "./registry.ts";

export const { readCatalog, registerAgent, searchAgents, unregisterAgent } = registryClient(onNode);
