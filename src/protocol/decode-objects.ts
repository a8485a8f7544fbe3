/** Checked readers of the objects that a program may get by other ways than the client. */
import { decodeReply } from "./decode.ts";
import { StreamResponse } from "./schema.ts";
import { AgentCard } from "./schema-card.ts";
import { message, plain, value } from "./shape.ts";

/** A 1.0 event from its JSON, without the fields that A2A does not have. @throws A2AError for a field of the wrong type. */
export function decodeEvent(json: unknown): StreamResponse {
  return decodeReply(StreamResponse, json);
}

/** The same for a 1.0 card. */
export function decodeCard(json: unknown): AgentCard {
  return decodeReply(AgentCard, json);
}

const AnyJson = message({ json: plain(1, value) });

/** @throws A2AError if the JSON nests deeper than `WIRE_LIMITS` allows, or has a number that is not finite. */
export function checkNesting(json: unknown): void {
  decodeReply(AnyJson, { json });
}
