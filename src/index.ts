/** `holdfast-a2a`: everything, for Node. */

export * from "./client/check-card.ts";
export { connect, readCard } from "./client/node.ts";
export type { Found, Registration, RegistryOptions, SearchOptions, SearchResults } from "./client/registry.ts";
export { readCatalog, registerAgent, searchAgents, unregisterAgent } from "./client/registry-node.ts";
export type * from "./engine/insides.ts";
export * from "./server/fetch/index.ts";
export { type NodeHandler, nodeHandler } from "./server/node/handler.ts";
export { type ServeOptions, type Server, serve } from "./server/node/serve.ts";
export type { TlsOptions } from "./server/node/tls.ts";
