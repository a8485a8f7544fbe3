/** The draft extensions by which a card gives a skill's schemas: Media Type Schemas, and Skill Invocation Hints. */
import { isObject } from "./decode.ts";
import type { AgentCard, AgentExtension, AgentSkill } from "./schema-card.ts";
import type { Json, JsonObject } from "./shape.ts";

export const SCHEMAS_URI = "https://a2a-protocol.org/extensions/media-type-schemas/v1";
export const HINTS_URI = "https://a2a-protocol.org/extensions/skill-invocation-hints/v1";

/** A JSON Schema document. `true` takes any value, and `false` none. */
export type JsonSchema = JsonObject | boolean;

/** A media type and what the card says of its shape. Nothing here has been fetched, compiled or vouched for. */
export interface TypedMode {
  readonly mediaType: string;
  readonly schema?: JsonSchema;
  /** Where the schema is, when it is not inline. Always `https`. */
  readonly url?: string;
  /** The Subresource Integrity value of the document at `url`. */
  readonly digest?: string;
  /** The URI of the schema's language, if the card names one. JSON Schema 2020-12 otherwise. */
  readonly dialect?: string;
}

/** A skill of a card, with the data that it takes and gives. */
export interface CardSkill extends AgentSkill {
  readonly input?: TypedMode;
  readonly output?: TypedMode;
}

export const isJsonSchema = (value: Json | undefined): value is JsonSchema =>
  typeof value === "boolean" || isObject(value);
export const stringOr = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

/** The objects in one list of an extension's params, by a field of theirs. The first of a key counts. */
function indexOf(
  card: AgentCard,
  uris: string[],
  list: string,
  keyOf: (entry: JsonObject) => string | undefined,
): Map<string, JsonObject> {
  const index = new Map<string, JsonObject>();
  const extensions = uris.flatMap((uri) => card.capabilities?.extensions?.filter((each) => each.uri === uri) ?? []);
  for (const entry of extensions.flatMap(({ params }) => params?.[list] ?? [])) {
    if (typeof entry !== "object" || entry === null || Array.isArray(entry)) continue;
    const key = keyOf(entry);
    if (key !== undefined && !index.has(key)) index.set(key, entry);
  }
  return index;
}

/**
 * Every skill of a card. One without a hint has as its `input` or `output` the only one of its modes that has a schema.
 * What is malformed is left out.
 */
export function skillsOf(card: AgentCard): CardSkill[] {
  const schemas = indexOf(card, [SCHEMAS_URI], "schemas", (entry) => stringOr(entry.mediaType)?.toLowerCase());
  const hints = indexOf(card, [HINTS_URI, SCHEMAS_URI], "skills", (entry) => stringOr(entry.skillId));
  function modeOf(canonical: unknown, modes: readonly string[] = []): TypedMode | undefined {
    const described = modes.filter((mode) => schemas.has(mode.toLowerCase()));
    const mediaType = stringOr(canonical) || (described.length === 1 ? described[0] : undefined);
    if (!mediaType) return undefined;
    const { schema, url, digest, dialect } = schemas.get(mediaType.toLowerCase()) ?? {};
    const mode = { mediaType, ...(typeof dialect === "string" && { dialect }) };
    if (isJsonSchema(schema)) return { ...mode, schema };
    if (typeof url !== "string" || !/^https:\/\//i.test(url)) return mode;
    if (digest === undefined) return { ...mode, url };
    return typeof digest === "string" ? { ...mode, url, digest } : mode;
  }
  return (card.skills ?? []).map((skill) => {
    const hint = hints.get(skill.id);
    return {
      ...skill,
      input: modeOf(hint?.canonicalInputMode, skill.inputModes),
      output: modeOf(hint?.canonicalOutputMode, skill.outputModes),
    };
  });
}

type InlineMode = { mediaType: string; schema: JsonSchema };

/** The extensions that `skillsOf` reads these skills from. A hint needs an input, so a skill without one has none. */
export function declareSkills(
  skills: readonly { id: string; input?: InlineMode; output?: InlineMode }[],
): AgentExtension[] {
  const schemas = skills.flatMap(({ input, output }) => [input ?? [], output ?? []].flat());
  const hints = skills.flatMap(({ id, input, output }): JsonObject[] =>
    input
      ? [{ skillId: id, canonicalInputMode: input.mediaType, ...(output && { canonicalOutputMode: output.mediaType }) }]
      : [],
  );
  return [
    ...(schemas.length > 0 ? [{ uri: SCHEMAS_URI, params: { schemas } }] : []),
    ...(hints.length > 0 ? [{ uri: HINTS_URI, params: { skills: hints } }] : []),
  ];
}
