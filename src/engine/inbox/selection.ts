/** Which skill a message selects, and with what input. */
import { type Reading, readData, readText } from "../../agent/answers.ts";
import { inWords } from "../../agent/schemas.ts";
import { canonicalMode } from "../../agent/skill-modes.ts";
import type { AnySkill } from "../../agent/skills.ts";
import { textOf } from "../../protocol/content.ts";
import { isObject } from "../../protocol/decode.ts";
import { A2AError, invalidField } from "../../protocol/errors.ts";
import { accepts } from "../../protocol/media-types.ts";
import type { Message, Part } from "../../protocol/schema.ts";
import type { SendMessageRequest } from "../../protocol/schema-requests.ts";
import type { Call } from "../../tasks/context.ts";
import type { StoredInput } from "../../tasks/entries.ts";
import type { Core } from "../core.ts";
import { storeInput } from "../handler/stored-input.ts";

export interface SkillSelection {
  readonly skill: AnySkill;
  /** What follows the skill's id, if the text named it. */
  readonly text?: string;
}

const isInputOf = (skill: AnySkill, { mediaType }: Part): boolean =>
  !!skill.input && !!mediaType && accepts([canonicalMode(skill, "input")], mediaType);

/** Whether a part only names a skill. */
export const isSelector = ({ data }: Part): boolean =>
  isObject(data) && typeof data.skillId === "string" && Object.keys(data).length === 1;

/**
 * The skill that a message names: in its metadata, the request's or a data part, else by a part's media type. An agent
 * none of whose skills has a handler routes for itself, so nothing is selected or refused.
 * @param atMenu Whether it answers the list of skills, and so may also begin with an id.
 */
export async function select(
  { agent }: Core,
  { message, metadata }: SendMessageRequest,
  { caller }: Call,
  atMenu: boolean,
): Promise<SkillSelection | undefined> {
  const skills: readonly AnySkill[] = agent.skills ?? [];
  if (!skills.some(({ run }) => run)) return undefined;
  const owners = message.parts.map((part) => skills.find((skill) => isInputOf(skill, part)));
  const places: [string, unknown][] = [
    ["message.metadata", message.metadata],
    ["metadata", metadata],
    // A `skillId` in a skill's own data is one of its fields.
    ...message.parts.map(({ data }, index): [string, unknown] => [
      `message.parts[${index}].data`,
      !owners[index] && data,
    ]),
  ];
  for (const [field, place] of places) {
    if (!isObject(place) || typeof place.skillId !== "string") continue;
    const named = ({ id }: AnySkill): boolean => id === place.skillId;
    const skill = skills.find(named);
    if (skill) return { skill };
    const { extendedCard } = agent;
    const extended = typeof extendedCard === "function" ? await extendedCard(caller) : extendedCard;
    const known = [...skills, ...(extended?.skills ?? [])];
    if (known.some(named)) return undefined;
    throw invalidField(
      `${field}.skillId`,
      `is not a skill of this agent. Its skills are ${known.map(({ id }) => id).join(", ")}.`,
    );
  }
  const [skill, another] = new Set(owners.filter((owner) => owner !== undefined));
  if (another)
    throw invalidField("message.parts", `has the input of both ${skill?.id} and ${another.id}. Send one at a time.`);
  return skill ? { skill } : atMenu ? typedIn(skills, textOf(message).trim()) : undefined;
}

function typedIn(skills: readonly AnySkill[], text: string): SkillSelection | undefined {
  const begins = ({ id }: AnySkill): boolean =>
    text.slice(0, id.length).toLowerCase() === id.toLowerCase() && /^(?:[\s:,]|[.!]?$)/.test(text.slice(id.length));
  const exactness = ({ id }: AnySkill): number => 2 * id.length + Number(text.startsWith(id));
  const [skill] = skills.filter(begins).sort((a, b) => exactness(b) - exactness(a));
  return (
    skill && {
      skill,
      text: text
        .slice(skill.id.length)
        .replace(/^(?:[:,]|[.!]$)/, "")
        .trim(),
    }
  );
}

/**
 * A skill's input: the part with its media type, else the data part, else the text, else `{}`.
 * @throws INVALID_PARAMS, which names the first field at fault.
 */
export async function inputFor({ skill, text }: SkillSelection, message: Message): Promise<StoredInput | undefined> {
  const { id, input } = skill;
  if (!input) return undefined;
  const { parts } = message;
  const typed = parts.filter((part) => isInputOf(skill, part));
  const [part, another] =
    typed.length > 0 ? typed : parts.filter((each) => each.data !== undefined && !isSelector(each));
  if (another) throw invalidField("message.parts", `has several parts that could be the input of ${id}. Send one.`);
  let field = part ? `message.parts[${parts.indexOf(part)}]` : "message.parts";
  let reading: Reading;
  if (part?.data !== undefined) {
    field += ".data";
    reading = await readData(input, typed.length > 0 ? part.data : withoutId(part.data, id));
  } else if (part && part.text === undefined) throw invalidField(field, `must have the input of ${id} as data`);
  else {
    const said = part?.text ?? text ?? textOf(message);
    reading = await (said ? readText(input, said) : readData(input, {}));
  }
  if ("value" in reading) return storeInput(reading);
  if (part?.data !== undefined)
    for (const key of reading.issues[0]?.path ?? []) field += typeof key === "number" ? `[${key}]` : `.${key}`;
  throw new A2AError("INVALID_PARAMS", `The input of ${id} is not valid: ${inWords(reading.issues)}`, { field });
}

function withoutId(data: unknown, id: string): unknown {
  if (!isObject(data) || data.skillId !== id) return data;
  const { skillId: _, ...rest } = data;
  return rest;
}
