/** `holdfast-a2a`: everything, for Node. */

export * from "./agent/call.ts";
export { type AccessRequest, type Agent, type DurableAgent, defineAgent, type PlainAgent } from "./agent/define.ts";
export * from "./agent/durable-task.ts";
export type { Profile, Skill } from "./agent/profile.ts";
export type * from "./agent/task.ts";
export * from "./client/index.ts";
export { connect } from "./client/node.ts";
export * from "./client/v03-objects.ts";
export type { Limits, Logger } from "./engine/settings.ts";
export { type Auth, allOf, type Caller, type Scheme, type SchemeOptions } from "./security/scheme.ts";
export { type ApiKeyOptions, apiKey } from "./security/schemes/api-key.ts";
export { basic } from "./security/schemes/basic.ts";
export { bearer } from "./security/schemes/bearer.ts";
export { mutualTls } from "./security/schemes/mutual-tls.ts";
export {
  type OAuth2Options,
  type OpenIdConnectOptions,
  oauth2,
  openIdConnect,
  type TokenCaller,
} from "./security/schemes/oauth.ts";
export * from "./security/signatures/index.ts";
export { type ServeOptions, type Server, serve } from "./server/node/serve.ts";
export type { TlsOptions } from "./server/node/tls.ts";
