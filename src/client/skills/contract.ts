/** What a card promises of one skill, and the checks against it. */

import { truncate } from "../../protocol/characters.ts";
import { partsOf, textOf, toParts } from "../../protocol/content.ts";
import { A2AError } from "../../protocol/errors.ts";
import { toJson } from "../../protocol/json.ts";
import { accepts } from "../../protocol/media-types.ts";
import type { Message, Part, Task } from "../../protocol/schema.ts";
import type { Json, JsonObject } from "../../protocol/shape.ts";
import { type CardSkill, skillsOf, type TypedMode } from "../../protocol/skill-hints.ts";
import type { Check } from "../../schemas/compile.ts";
import { boundedSchema, lazyCheck } from "../../schemas/json-schema.ts";
import { publishedSchema } from "../../schemas/published.ts";
import type { CallOptions } from "../calls/options.ts";
import type { Client } from "../client.ts";

/** A skill's schemas as its card publishes them, and the checks against them. */
export interface SkillContract {
  readonly id: string;
  readonly inputSchema?: JsonObject;
  readonly outputSchema?: JsonObject;
  /** @throws INVALID_PARAMS, whose `field` points into the input. */
  partsFor(input: unknown): Promise<Part[]>;
  /** @throws INVALID_AGENT_RESPONSE when the promised output is missing or does not fit. */
  outputOf(reply: Task | Message): Promise<Json>;
}

function checked(id: string, side: "input" | "output", value: Json, check: Check | undefined): Json {
  const issues = check?.(value) ?? [];
  if (issues.length === 0) return value;
  const fields = issues.map(({ path = [] }) => [side, ...path].join("."));
  const why = issues.map(({ message }, index) => `${fields[index]} ${message}`).join("; ");
  const code = side === "input" ? "INVALID_PARAMS" : "INVALID_AGENT_RESPONSE";
  throw new A2AError(code, `The ${side} of ${id} does not fit the card: ${why}`, { field: fields[0] });
}

/** The skill as the card has it, or else as the extended card does. */
async function find(client: Client, id: string, options: CallOptions): Promise<CardSkill> {
  const named = (skill: CardSkill): boolean => skill.id === id;
  let skills = skillsOf(client.card);
  if (!skills.some(named) && client.card.capabilities.extendedAgentCard)
    skills = skillsOf(await client.getExtendedAgentCard({}, options));
  const skill = skills.find(named);
  if (skill) return skill;
  const known = truncate(JSON.stringify(skills.map((each) => each.id)), 2000);
  throw new A2AError("INVALID_PARAMS", `The agent has no skill ${JSON.stringify(id)}. It has ${known}.`);
}

async function read(client: Client, id: string, options: CallOptions): Promise<SkillContract> {
  const { input, output } = await find(client, id, options);
  const schemaOf = async (mode: TypedMode | undefined): Promise<JsonObject | undefined> =>
    mode && (mode.schema ?? mode.url) !== undefined
      ? publishedSchema(mode, (url, limit) => client.download(url, { ...limit, signal: options.signal }))
      : undefined;
  const [inputSchema, outputSchema] = await Promise.all([schemaOf(input), schemaOf(output)]);
  const [inputCheck, outputCheck] = [inputSchema, outputSchema].map((each) => each && lazyCheck(boundedSchema(each)));
  return {
    id,
    inputSchema,
    outputSchema,
    async partsFor(given) {
      // A schema that does not compile must show before the agent has done the work.
      await outputCheck?.();
      if (!input) return given === undefined ? [{ data: { skillId: id } }] : toParts(given);
      const data = checked(id, "input", toJson(given === undefined ? {} : given), await inputCheck?.());
      return [{ data, mediaType: input.mediaType }];
    },
    async outputOf(reply) {
      const parts = partsOf(reply);
      // Neither text nor data could stand for a file.
      if (!output && parts.some(({ raw, url }) => (raw ?? url) !== undefined)) return toJson(parts);
      const data = parts.filter((part) => part.data !== undefined);
      const labelled = output && data.findLast(({ mediaType }) => mediaType && accepts([output.mediaType], mediaType));
      // 0.3 cannot label a data part.
      const value = (labelled ?? data.at(-1))?.data;
      if (value !== undefined) return checked(id, "output", value, await outputCheck?.());
      if (!output) return textOf(reply);
      throw new A2AError("INVALID_AGENT_RESPONSE", `The skill ${id} gave no data, although the card says that it does`);
    },
  };
}

const contracts = new WeakMap<Client, Map<string, SkillContract>>();

/** What the card, or else the extended card, promises of a skill. A client fetches and compiles the schemas once. */
export async function contractOf(client: Client, id: string, options: CallOptions = {}): Promise<SkillContract> {
  const known = contracts.get(client) ?? new Map<string, SkillContract>();
  contracts.set(client, known);
  const contract = known.get(id) ?? (await read(client, id, options));
  known.set(id, contract);
  return contract;
}
