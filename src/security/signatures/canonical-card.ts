import { decodeReply, isObject } from "../../protocol/decode.ts";
import { AgentCard } from "../../protocol/schema-card.ts";
import { message, plain, type Shape, struct } from "../../protocol/shape.ts";

/** Holds what the schema does not know to the nesting limit of free JSON. */
const Unknown = message({ unknownFields: plain(1, struct) });

/**
 * The text that a card's signatures cover (spec §8.4.1). It is made from what `decodeReply` reads, so two cards with one
 * text are one card to a client. Fields that the schema does not know stay as they are: a later version may give them a
 * meaning, and its signers cover them.
 */
export async function canonicalCard(json: unknown): Promise<string> {
  const { signatures: _, ...card } = decodeReply(AgentCard, json);
  const { default: canonicalize } = await import("canonicalize");
  return canonicalize(withUnknown(AgentCard, card, json)) ?? "";
}

/**
 * A canonical card without the empty values in its schemes and requirements, as the official SDKs sign it. A requirement
 * without scopes is such a value, so a signature of this text would still match if one were added or taken away.
 */
export async function prunedCard(canonical: string): Promise<string> {
  const card = JSON.parse(canonical);
  for (const holder of [card, ...card.skills])
    for (const key of ["securitySchemes", "securityRequirements"]) holder[key] = pruned(holder[key]);
  const { default: canonicalize } = await import("canonicalize");
  return canonicalize(card) ?? "";
}

function pruned(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value === "" ? undefined : value;
  const kept = Object.entries(value)
    .map(([key, each]) => [key, pruned(each)] as const)
    .filter(([, each]) => each !== undefined);
  if (kept.length === 0) return undefined;
  return Array.isArray(value) ? kept.map(([, each]) => each) : Object.fromEntries(kept);
}

function withUnknown(shape: Shape, known: unknown, given: unknown): unknown {
  if (shape.kind === "list" && Array.isArray(known) && Array.isArray(given))
    return known.map((item, index) => withUnknown(shape.item, item, given[index]));
  if (!isObject(known) || !isObject(given)) return known;
  if (shape.kind === "map")
    return Object.fromEntries(Object.keys(known).map((key) => [key, withUnknown(shape.item, known[key], given[key])]));
  if (shape.kind !== "message") return known;
  const whole = { ...known };
  const unknown: [string, unknown][] = [];
  for (const [key, value] of Object.entries(given)) {
    const field = shape.byName.get(key);
    if (field === undefined) unknown.push([key, value]);
    else if (field.name in known && value != null)
      whole[field.name] = withUnknown(field.shape, known[field.name], value);
  }
  return { ...whole, ...decodeReply(Unknown, { unknownFields: Object.fromEntries(unknown) }).unknownFields };
}
