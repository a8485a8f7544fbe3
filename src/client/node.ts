/** `holdfast-a2a/client/node`: Node's client without the server, for a program that only calls and must start quickly. */

export type { BrokerOptions } from "../bindings/nats/broker.ts";
export * from "./index.ts";
export { connect, readCard } from "./platforms/node.ts";
export { readCatalog, readJson, registerAgent, searchAgents, unregisterAgent } from "./registry/node.ts";

export { contractOf, type SkillContract } from "./skills/contract.ts";
export { sendAndAnswer } from "./skills/questions.ts";
