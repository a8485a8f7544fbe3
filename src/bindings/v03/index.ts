/** `holdfast-a2a/v03`: the objects of A2A 0.3, to and from those of 1.0. It does no I/O, and runs anywhere. */
import { decodeCard, decodeEvent } from "../../protocol/decode-objects.ts";
import { copyJson, toJson } from "../../protocol/json.ts";
import type { StreamResponse } from "../../protocol/schema.ts";
import type { AgentCard } from "../../protocol/schema-card.ts";
import { jsonCard } from "./card.ts";
import { JSON_OBJECTS } from "./objects.ts";

/** A 0.3 Task, Message or update, as JSON-RPC and webhooks spell it, in its 1.0 form. */
export function eventFromV03(old: unknown): StreamResponse {
  return decodeEvent(JSON_OBJECTS.event.up(toJson(old)));
}

/** The bare 0.3 object, with its `kind`, that stands for an event. */
export function eventToV03(event: StreamResponse): unknown {
  return JSON_OBJECTS.event.down(copyJson(event));
}

/** A 0.3 or 0.2 card in its 1.0 form. */
export function cardFromV03(old: unknown): AgentCard {
  return decodeCard(jsonCard.up(toJson(old)));
}
