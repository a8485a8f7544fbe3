import { onNode } from "../platforms/node.ts";
import { registryClient } from "./client.ts";

/** For our own callers, which hold the options of `connect`. Users get those of registry-public.ts. */
export const { readCatalog, registerAgent, searchAgents } = registryClient(onNode);
