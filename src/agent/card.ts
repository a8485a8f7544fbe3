import { CONVERSATIONAL } from "../protocol/conversational.ts";
import { decode } from "../protocol/decode.ts";
import { declareRepeats, REPEATS_URI, repeatsFor } from "../protocol/repeats.ts";
import { AgentCard, type AgentInterface } from "../protocol/schema-card.ts";
import { type AuthRequirements, declarationsOf, policyOf, requirementsOf } from "../security/policy.ts";
import type { Profile } from "./profile.ts";
import { extensionsOf, modesOf } from "./skill-modes.ts";
import type { RunnableSkill } from "./skills.ts";

/** An agent's id as one path segment, and as its `tenant` among several agents. */
export function slugOf(id: string): string {
  return (
    id
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join("-") ?? "agent"
  );
}

/**
 * The card of an agent that answers at `interfaces`, with the additions that one caller may see.
 * @throws when the result would not be a valid card.
 */
export function cardOf(
  agent: Profile & AuthRequirements & { extendedCard?: unknown; epoch?: string; conversational?: boolean },
  interfaces: readonly AgentInterface[],
  extended: Partial<Profile> = {},
): AgentCard {
  const policy = policyOf(agent);
  const profile = { ...agent, ...extended };
  const { name, description } = agent;
  if (agent.skills !== undefined && !Array.isArray(agent.skills)) throw new TypeError("skills must be an array");
  const own = agent.skills?.length ? agent.skills : [{ id: slugOf(String(name)), name, description }];
  if (extended.skills?.some((skill) => ["run", "scopes", "input", "output"].some((key) => key in skill)))
    throw new TypeError(
      "a skill with run or scopes, or with schemas, belongs in the agent's own skills, not in extendedCard",
    );
  const skills: RunnableSkill<never>[] = [...own, ...(extended.skills ?? [])];
  const scopes = [agent, ...skills].flatMap((each) => each.scopes ?? []);
  const repeated = skills.find((skill, index) => skills.findIndex(({ id }) => id === skill.id) < index);
  if (repeated) throw new TypeError(`two skills have the id ${JSON.stringify(repeated.id)}`);
  return decode(AgentCard, {
    name: profile.name,
    description: profile.description,
    supportedInterfaces: interfaces,
    provider: profile.provider,
    version: profile.version ?? "1.0.0",
    documentationUrl: profile.documentationUrl,
    capabilities: {
      streaming: true,
      pushNotifications: true,
      extensions: [
        ...extensionsOf({ extensions: profile.extensions, skills: own }).filter(
          ({ uri }) => uri !== REPEATS_URI && uri !== CONVERSATIONAL.uri,
        ),
        ...(agent.conversational ? [CONVERSATIONAL] : []),
        declareRepeats({ ...repeatsFor(policy !== undefined), ...(agent.epoch && { epoch: agent.epoch }) }),
      ],
      extendedAgentCard: agent.extendedCard !== undefined,
    },
    securitySchemes: policy && declarationsOf(policy, scopes),
    securityRequirements: policy && requirementsOf(policy),
    defaultInputModes: profile.inputModes ?? ["*/*"],
    defaultOutputModes: profile.outputModes ?? ["*/*"],
    skills: skills.map((skill) => ({
      ...skill,
      inputModes: modesOf(skill, "input"),
      outputModes: modesOf(skill, "output"),
      name: skill.name ?? skill.id,
      tags: skill.tags?.length ? skill.tags : [skill.id],
      securityRequirements: policy && skill.scopes?.length ? requirementsOf(policy, skill.scopes) : undefined,
    })),
    iconUrl: profile.iconUrl,
  });
}
