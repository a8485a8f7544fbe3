/** `holdfast-a2a`: everything, for Node. */

export * from "./agent/call.ts";
export { type Agent, type DurableAgent, defineAgent, type PlainAgent } from "./agent/define.ts";
export * from "./agent/durable-task.ts";
export type { Profile, Skill } from "./agent/profile.ts";
export type * from "./agent/task.ts";
export * from "./client/index.ts";
export { connect } from "./client/node.ts";
export type { Limits, Logger } from "./engine/settings.ts";
export { bearer } from "./security/bearer.ts";
export type { Caller, Scheme } from "./security/scheme.ts";
export { type ServeOptions, type Server, serve } from "./server/node/serve.ts";
export type { TlsOptions } from "./server/node/tls.ts";
