/** `holdfast-a2a/fetch`: all of `holdfast-a2a/client`, with agents, schemes, signatures and the fetch handler. None needs Node. */

export * from "../../agent/call.ts";
export * from "../../agent/chat-turns.ts";
export { type ConversationFilesOptions, conversationFiles } from "../../agent/conversation-files.ts";
export { type AccessRequest, type Agent, type DurableAgent, defineAgent, type PlainAgent } from "../../agent/define.ts";
export * from "../../agent/durable-task.ts";
export {
  type ConversationBudget,
  type FitOptions,
  type FittedConversation,
  type FittedTurn,
  fitConversation,
} from "../../agent/fit-conversation.ts";
export type { Profile, Skill } from "../../agent/profile.ts";
export { type StructuredQuestion, structuredQuestion } from "../../agent/questions.ts";
export { withJsonSchema } from "../../agent/schemas.ts";
export {
  type DefineSkill,
  defineSkill,
  type RunnableSkill,
  type SkillDefinition,
  type SkillsOf,
  type TypedSkill,
} from "../../agent/skills.ts";
export type * from "../../agent/task.ts";
export type { ChatTurn } from "../../agent/turn-text.ts";
export type { ClientCertificate } from "../../bindings/endpoint.ts";
export * from "../../client/index.ts";
export { connect } from "../../client/platforms/traced.ts";
export { FileError } from "../../engine/public-error.ts";
export type { Limits } from "../../engine/settings.ts";
export { type ForwardedCaller, forwardedCaller } from "../../security/forwarded-caller.ts";
export { type Auth, allOf, type Caller, type Scheme, type SchemeOptions } from "../../security/scheme.ts";
export { type ApiKeyOptions, apiKey } from "../../security/schemes/api-key.ts";
export { basic } from "../../security/schemes/basic.ts";
export { bearer } from "../../security/schemes/bearer.ts";
export type { Claims } from "../../security/schemes/issuer.ts";
export { mutualTls } from "../../security/schemes/mutual-tls.ts";
export {
  type OAuth2Options,
  type OpenIdConnectOptions,
  oauth2,
  openIdConnect,
  type TokenCaller,
} from "../../security/schemes/oauth.ts";
export * from "../../security/signatures/index.ts";
export type { Logger } from "../../system/logger.ts";
export type { CloseOptions } from "../control.ts";
export type { Handler, HandlerOptions, RequestContext } from "../embedded.ts";
export { fromMiddleware, type MiddlewareOptions } from "../from-middleware.ts";
export { type FetchHandler, fetchHandler } from "./handler.ts";
