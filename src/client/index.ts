/** `holdfast-a2a/client`: the client for any runtime that has `fetch`. Nothing that it imports needs Node. */
import type { Client } from "./client.ts";
import { connectOn } from "./connect.ts";
import type { ConnectOptions } from "./connect-options.ts";
import { type CardReading, readCardOn } from "./discovery/discover.ts";
import type { AgentSource } from "./discovery/find-card.ts";
import { onFetch } from "./platforms/fetch.ts";
import type { SkillTypes, UnknownSkills } from "./skills/types.ts";

export { NATS_BINDING } from "../bindings/nats/broker.ts";
export { ConnectionError } from "../bindings/transport.ts";
export { type Content, type PartInput, textOf } from "../protocol/content.ts";
export type { Duration } from "../protocol/duration.ts";
export { A2AError, type ErrorCode } from "../protocol/errors.ts";
export type { WireLimits } from "../protocol/limits.ts";
export type { Binding, Version } from "../protocol/operations.ts";
export type * from "../protocol/schema.ts";
export type * from "../protocol/schema-card.ts";
export type * from "../protocol/schema-requests.ts";
export type { Json, JsonObject } from "../protocol/shape.ts";
export type { CardSkill, JsonSchema, TypedMode } from "../protocol/skill-hints.ts";
export { isInterrupted, isTerminal } from "../protocol/states.ts";
export type { AnswerError, AnswerSource, Question } from "../protocol/structured-input.ts";
export * from "../schemas/index.ts";
export type { CardSignature } from "../security/signatures/verify-card.ts";
export type { TokenSource } from "./auth/credentials.ts";
export type * from "./auth/oauth/options.ts";
export { type BreakerPolicy, CircuitOpenError } from "./calls/breaker.ts";
export { DeadlineError } from "./calls/deadline.ts";
export type { Interceptor, Invocation } from "./calls/interceptors.ts";
export type { CallOptions, FollowOptions, RetryPolicy, SendOptions } from "./calls/options.ts";
export { isTransient } from "./calls/retries.ts";
export { type CardProblem, checkCard } from "./cards/check-card.ts";
export type { Client, Conversation, ConversationOptions, Reply } from "./client.ts";
export type { ConnectOptions } from "./connect-options.ts";
export type { CatalogEntry } from "./discovery/catalog-entry.ts";
export type { CardReading } from "./discovery/discover.ts";
export { type AgentSource, parseCard } from "./discovery/find-card.ts";
export type { TrustPolicy } from "./discovery/trust.ts";
export { versionOf } from "./discovery/versions.ts";
export { containedFileName, type ReceivedFile, safeFileName } from "./messages/files.ts";
export { sendRequest } from "./messages/send-request.ts";
export type { Registration, RegistryOptions, SearchOptions, SearchResult, SearchResults } from "./registry/client.ts";
export { readCatalog, registerAgent, searchAgents, unregisterAgent } from "./registry/fetch.ts";
export { type GivenAnswer, SkillError, type SkillOptions } from "./skills/types.ts";
export type * from "./wire/listener.ts";

/** Connects to the agent at a host, an origin, a path or a card's URL, or to that of a card, over JSON-RPC or HTTP+JSON. */
export function connect<S extends SkillTypes<S> = UnknownSkills>(
  source: AgentSource,
  options: ConnectOptions = {},
): Promise<Client<S>> {
  // `S` is the caller's word for the card, against which `skill` checks each call.
  return connectOn(onFetch, source, options) as Promise<Client<S>>;
}

/** Finds a card as `connect` does, without choosing an interface or signing in. */
export function readCard(source: AgentSource, options: ConnectOptions = {}): Promise<CardReading> {
  return readCardOn(onFetch, source, options);
}
