/** `holdfast-a2a/tools`: remote agents and their skills as tools for a model, in no framework's terms. */

import {
  type CardSkill,
  type Client,
  connect,
  contractOf,
  type JsonObject,
  type SkillContract,
  skillsOf,
} from "../../client/node.ts";
import { isObject, truncate } from "../../protocol/index.ts";
import { checkOptions, type KnownOptions } from "../../toolkit/index.ts";
import { type ExecuteOptions, executeSkill, executeText } from "./execute.ts";
import { modelSchema } from "./model-schema.ts";
import type { ToolContext, ToolResult } from "./result.ts";
import { NOTICE, untrusted } from "./untrusted.ts";

export type { ExecuteOptions } from "./execute.ts";
export type { ToolFile, ToolResult } from "./result.ts";

/** A JSON Schema of an object, without references or patterns. */
export type ToolSchema = {
  type: "object";
  properties: Record<string, JsonObject>;
  required: string[];
  additionalProperties: true;
};

/** An agent or one of its skills, as a tool for any framework. */
export interface AgentTool {
  /** Letters, digits and `_`, at most 64, and unique among the tools of one call. */
  readonly name: string;
  readonly description: string;
  readonly inputSchema: ToolSchema;
  /** What a completed result's `data` fits, for a skill that says. */
  readonly outputSchema?: JsonObject;
  readonly client: Client;
  /** Left out for the tool that takes text. */
  readonly skillId?: string;
  execute(input: unknown, options?: ExecuteOptions): Promise<ToolResult>;
}

/** How agents are made into tools. */
export interface AgentToolsOptions {
  /** How many characters of a result's text, and of its data, a model is shown. 50,000 by default. */
  resultLength?: number;
  /** Told of a typed skill that gets no tool, because its schema cannot be used or its agent has too many. */
  onSkipped?: (skill: CardSkill, why: unknown) => void;
}

type AgentSource = string | URL | Client;

const OPTIONS: KnownOptions<AgentToolsOptions> = { resultLength: true, onSkipped: "function" };
const SKILLS_PER_AGENT = 100;

const objectOf = (properties: ToolSchema["properties"], required: string[]): ToolSchema => ({
  type: "object",
  properties,
  required,
  additionalProperties: true,
});

function claimName(taken: Set<string>, ...words: string[]): string {
  const plain = (word: string): string =>
    word
      .slice(0, 200)
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .match(/[a-z\d]+/gi)
      ?.join("_") ?? "";
  const [agent = "", skill] = words.map(plain);
  const prefix = (/^[a-z]/i.test(agent) ? agent : `agent${agent}`).slice(0, 24);
  const base = skill === undefined ? prefix : `${prefix}_${skill || "skill"}`;
  let name = base.slice(0, 64);
  for (let count = 2; taken.has(name); count++) name = `${base.slice(0, 58)}_${count}`;
  taken.add(name);
  return name;
}

function textTool(context: ToolContext): AgentTool {
  const { client, answerTool: name } = context;
  const { card } = client;
  const skills = card.skills.slice(0, 20).map(({ id, description }) => truncate(`- ${id}: ${description}`, 150));
  const about = untrusted([truncate(`${card.name}: ${card.description}`, 400), ...skills].join("\n"), 750);
  const string = (description: string): JsonObject => ({ type: "string", description });
  const properties = {
    text: string("What to say, or the answer to the agent's question"),
    taskId: string("Only to answer a question, or with an empty text to look at a waiting task: its taskId"),
    contextId: string("Only to go on with an earlier conversation: its contextId"),
  };
  return {
    name,
    client,
    description: `Sends a message to a remote agent, or answers its question. ${NOTICE}\n${about}`,
    inputSchema: objectOf(properties, ["text"]),
    execute: (input, options = {}) => executeText(context, input, options),
  };
}

function skillTool(context: ToolContext, name: string, skill: CardSkill, contract: SkillContract): AgentTool {
  const schema = contract.inputSchema ? modelSchema(contract.inputSchema) : {};
  const { type, properties, required = [], anyOf, allOf } = schema;
  // Arguments are always an object with named fields, so any other input becomes the one field.
  const isDirect = type === "object" && isObject(properties) && !anyOf && !allOf;
  const wrapped = skill.input ? objectOf({ input: schema }, ["input"]) : objectOf({ input: { type: "string" } }, []);
  const about = untrusted(`${truncate(context.client.card.name, 100)}, ${skill.name}: ${skill.description}`, 750);
  return {
    name,
    client: context.client,
    skillId: skill.id,
    description: `Calls a skill of a remote agent. ${NOTICE}\n${about}`,
    // `modelSchema` makes each property an object, and each required name a string.
    inputSchema: isDirect ? objectOf(properties as ToolSchema["properties"], required as string[]) : wrapped,
    outputSchema: contract.outputSchema && modelSchema(contract.outputSchema),
    execute: (input, options = {}) => executeSkill(context, contract, isDirect ? input : Object(input).input, options),
  };
}

/**
 * One tool for each agent, which takes text, and one for each typed skill. Give a client where an agent needs credentials.
 * Tools are named for the card's `name`, or for your keys.
 * @example const tools = await agentTools(["https://shop.example.com"]);
 */
export async function agentTools(
  agents: readonly AgentSource[] | Readonly<Record<string, AgentSource>>,
  options: AgentToolsOptions = {},
): Promise<AgentTool[]> {
  checkOptions("agentTools", options, OPTIONS);
  const { resultLength = 50_000, onSkipped } = options;
  if (typeof agents === "string" || agents instanceof URL || typeof Reflect.get(agents, "send") === "function")
    throw new TypeError("agentTools takes an array of URLs or clients, or an object that names them");
  const found = await Promise.all(
    Object.entries(agents).map(async ([key, agent]) => {
      const client = typeof agent === "string" || agent instanceof URL ? await connect(agent) : agent;
      const typed = skillsOf(client.card).filter(({ input, output }) => input ?? output);
      for (const skill of typed.splice(SKILLS_PER_AGENT))
        onSkipped?.(skill, new RangeError(`An agent gets tools for at most ${SKILLS_PER_AGENT} skills`));
      const read = async (skill: CardSkill): Promise<{ skill: CardSkill; contract: SkillContract } | undefined> => {
        try {
          return { skill, contract: await contractOf(client, skill.id) };
        } catch (error) {
          onSkipped?.(skill, error);
          return undefined;
        }
      };
      const skills = (await Promise.all(typed.map(read))).flatMap((each) => each ?? []);
      return { client, skills, label: Array.isArray(agents) ? client.card.name : key };
    }),
  );
  const taken = new Set<string>();
  // Agents are named first, so that one's skill cannot take another's name.
  return found
    .map(({ client, skills, label }) => ({
      skills,
      context: { client, resultLength, answerTool: claimName(taken, label) },
    }))
    .flatMap(({ skills, context }) => [
      textTool(context),
      ...skills.map(({ skill, contract }) =>
        skillTool(context, claimName(taken, context.answerTool, skill.id), skill, contract),
      ),
    ]);
}
