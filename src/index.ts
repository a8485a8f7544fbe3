/** `holdfast-a2a`: all of `holdfast-a2a/fetch`, with Node's client in the place of the portable one, and Node's hosts. */

export type { BrokerOptions } from "./bindings/nats/broker.ts";
export { connect, readCard } from "./client/platforms/node.ts";
export { readCatalog, registerAgent, searchAgents, unregisterAgent } from "./client/registry/node.ts";
export type * from "./engine/inspection/types.ts";
export * from "./server/fetch/index.ts";
export { type NodeHandler, nodeHandler } from "./server/node/handler.ts";
export { jsonLogger } from "./server/node/logger.ts";
export { type ServeOptions, type Server, serve } from "./server/node/serve.ts";
export type { TlsOptions } from "./server/node/tls.ts";
