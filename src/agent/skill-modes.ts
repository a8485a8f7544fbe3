import type { AgentExtension } from "../protocol/schema-card.ts";
import { declareSkills } from "../protocol/skill-hints.ts";
import { STRUCTURED_INPUT_URI } from "../protocol/structured-input.ts";
import { isSchema, jsonSchemaOf, type Side } from "./schemas.ts";
import type { AnySkill } from "./skills.ts";

/** The media type of a typed skill's data. A character that a media type cannot hold is spelt by its number. */
export function canonicalMode({ id }: AnySkill, side: Side): string {
  const name = id.toLowerCase().replace(/[^a-z\d._-]/gu, (character) => `!${character.codePointAt(0)?.toString(16)}!`);
  return `application/vnd.holdfast.${name}.${side}+json`;
}

/** The modes that a skill has of its own, if any. */
export function modesOf(skill: AnySkill, side: Side): string[] | undefined {
  const declared = skill[`${side}Modes`];
  if (!skill[side]) return declared?.length ? declared : undefined;
  return [...new Set([canonicalMode(skill, side), "application/json", ...(declared ?? [])])];
}

/** An agent's own extensions, and those for its skills and its questions. @throws when a schema cannot be published. */
export function extensionsOf({
  skills = [],
  extensions = [],
}: {
  skills?: readonly AnySkill[];
  extensions?: readonly AgentExtension[];
}): AgentExtension[] {
  const taken = new Set<string>();
  function publish(skill: AnySkill, side: Side): Parameters<typeof declareSkills>[0][number]["input"] {
    const schema = skill[side];
    if (schema === undefined) return undefined;
    try {
      if (!isSchema(schema)) throw new TypeError("must be a Standard Schema, such as one of Zod's");
      const mediaType = canonicalMode(skill, side);
      if (taken.has(mediaType))
        throw new TypeError("would share its media type with a skill whose id differs only in case");
      taken.add(mediaType);
      return { mediaType, schema: jsonSchemaOf(schema, side) };
    } catch (cause) {
      throw new TypeError(`${side} of the skill ${skill.id} ${(cause as Error).message}`, { cause });
    }
  }
  const typed = skills.map((skill) => ({
    id: skill.id,
    input: publish(skill, "input"),
    output: publish(skill, "output"),
  }));
  const isDeclared = ({ uri }: AgentExtension): boolean => extensions.some((each) => each.uri === uri);
  const forSkills = declareSkills(typed);
  const clash = forSkills.find(isDeclared);
  if (clash) throw new TypeError(`the extension ${clash.uri} is made from the skills' schemas, so leave it out`);
  // Any agent may pass up the structured question of one that it calls.
  const forQuestions = { uri: STRUCTURED_INPUT_URI, params: { jsonschema_draft: "2020-12" } };
  return [...extensions, ...forSkills, ...(isDeclared(forQuestions) ? [] : [forQuestions])];
}
