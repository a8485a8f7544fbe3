/** Between the SDK's objects and the wire's JSON. The SDK is the user's own copy, so `instanceof` holds. */
import * as sdk from "@a2a-js/sdk";
import * as server from "@a2a-js/sdk/server";
import type { Profile } from "../../agent/profile.ts";
import type { TaskHandle } from "../../agent/task.ts";
import { decodeReply } from "../../protocol/decode.ts";
import { toJson } from "../../protocol/json.ts";
import { StreamResponse, type Task } from "../../protocol/schema.ts";
import { AgentCard } from "../../protocol/schema-card.ts";
import type { Caller } from "../../security/scheme.ts";

/**
 * What a card says of its agent. Its input modes are left out: the SDK lets any part in by default, and cards written
 * for it name modes such as "text", which no part has.
 */
export function profileOf(given: sdk.AgentCard, guarded: boolean): Profile {
  const card = decodeReply(AgentCard, toJson(sdk.AgentCard.toJSON(given)));
  const secured = [card, ...card.skills].some((each) => each.securityRequirements?.length);
  if (!guarded && (secured || Object.keys(card.securitySchemes ?? {}).length > 0))
    throw new TypeError("The card asks for credentials, so fromExecutor needs auth. Without it anyone could call.");
  const { name, description, provider, documentationUrl, iconUrl } = card;
  return {
    name,
    description,
    provider,
    documentationUrl,
    iconUrl,
    version: card.version || undefined,
    skills: card.skills.map(({ securityRequirements: _, ...skill }) => skill),
    outputModes: card.defaultOutputModes.length > 0 ? card.defaultOutputModes : undefined,
    extensions: card.capabilities.extensions?.flatMap(({ uri, ...rest }) => (uri ? { uri, ...rest } : [])),
  };
}

export function userOf(caller: Caller): server.User {
  return { ...caller, userName: caller.id, isAuthenticated: true };
}

export function requestContext(
  task: TaskHandle,
  previous: Task | undefined,
  references: readonly Task[],
  user: server.User | undefined,
): server.RequestContext {
  const { message, metadata, acceptedOutputModes, history } = task;
  const tenant = task.caller?.tenant;
  return new server.RequestContext(
    sdk.SendMessageRequest.fromJSON({ tenant, message, metadata, configuration: { acceptedOutputModes } }),
    task.id,
    task.contextId,
    new server.ServerCallContext({
      user: user ?? new server.UnauthenticatedUser(),
      tenant,
      requestedExtensions: [...task.extensions],
      requestedVersion: "1.0",
      state: new Map([[server.STATE_HEADERS_KEY, {}]]),
    }),
    previous && sdk.Task.fromJSON({ ...previous, history }),
    message.referenceTaskIds && references.map((each) => sdk.Task.fromJSON(each)),
  );
}

export function newBus(): server.ExecutionEventBus {
  return new server.DefaultExecutionEventBus();
}

/** A published event as JSON. Whatever ids it names, it is about the task that the bus belongs to. */
export function eventOf(event: server.AgentExecutionEvent): StreamResponse {
  if (!event?.data || !StreamResponse.choices.some(({ name }) => name === event.kind))
    throw new TypeError("The executor published something that is not an AgentEvent");
  const payload = { $case: event.kind, value: event.data } as sdk.StreamResponse["payload"];
  return decodeReply(StreamResponse, toJson(sdk.StreamResponse.toJSON({ payload })));
}
