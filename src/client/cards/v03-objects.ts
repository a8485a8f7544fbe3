import { jsonCard } from "../../bindings/v03/card.ts";
import { JSON_OBJECTS } from "../../bindings/v03/objects.ts";
import { decodeReply } from "../../protocol/decode.ts";
import { copyJson, toJson } from "../../protocol/json.ts";
import { StreamResponse } from "../../protocol/schema.ts";
import { AgentCard } from "../../protocol/schema-card.ts";

/** A 0.3 Task, Message or update, as JSON-RPC and webhooks spell it, in its 1.0 form. */
export function eventFromV03(old: unknown): StreamResponse {
  return decodeReply(StreamResponse, JSON_OBJECTS.event.up(toJson(old)));
}

/** The bare 0.3 object, with its `kind`, that stands for an event. */
export function eventToV03(event: StreamResponse): unknown {
  return JSON_OBJECTS.event.down(copyJson(event));
}

/** A 0.3 or 0.2 card in its 1.0 form. */
export function cardFromV03(old: unknown): AgentCard {
  return decodeReply(AgentCard, jsonCard.up(toJson(old)));
}
