import type { Client } from "../client/client.ts";
import type { Content } from "../protocol/content.ts";
import { isObject } from "../protocol/decode.ts";
import { type Duration, toMilliseconds } from "../protocol/duration.ts";
import { checkVersions, type Version } from "../protocol/operations.ts";
import { checkOptions, hintFor, type KnownOptions } from "../protocol/options.ts";
import type { Task } from "../protocol/schema.ts";
import type { AgentExtension } from "../protocol/schema-card.ts";
import { checkScopes } from "../security/policy.ts";
import type { Auth, Caller, CallerOf, Requirement } from "../security/scheme.ts";
import { cardOf } from "./card.ts";
import type { DurableTaskHandle } from "./durable-task.ts";
import { idOf, type Profile } from "./profile.ts";
import type { RunnableSkill } from "./skills.ts";
import type { Incoming, TaskHandle } from "./task.ts";

/** A caller wants to do something with a task of another caller in the same tenant. */
export interface AccessRequest<C = Caller> {
  /** To `read` is to get or to subscribe. The other two show the task as well. */
  readonly action: "read" | "answer" | "cancel";
  readonly caller: C;
  /** Who started the task. */
  readonly owner: C;
  readonly task: Task;
}

interface Behaviour<C> extends Profile {
  /** What its tasks are stored under: its name by default. Set it to rename an agent and keep its tasks. */
  id?: string;
  /** Who may call: a scheme, or a list of alternatives. Every task then belongs to its caller, and does not exist for anyone else. */
  auth?: Auth<C>;
  /** The scopes that every caller needs. */
  scopes?: readonly string[];
  /** Gives `true` to let a caller at someone else's task. The owner's lists, other tasks and webhooks stay closed. */
  access?(request: AccessRequest<C>): boolean | Promise<boolean>;
  /** What an authenticated caller sees on the extended card. Its skills are added; other fields replace. */
  extendedCard?: Partial<Profile> | ((caller: C) => Partial<Profile> | Promise<Partial<Profile>>);
  /** May answer a new message with a bare Message. When it gives `undefined`, a task starts. */
  reply?(incoming: Incoming<C>): Content | undefined | Promise<Content | undefined>;
  /** Lets `run` answer with `task.reply`. A caller then hears of a new task only at the handler's first output. */
  mayReply?: boolean;
  /**
   * Keeps one unfinished task in a caller's context, and gives it every message there: as the answer if it is asking the
   * sender, and otherwise for `task.messages`.
   */
  conversational?: boolean;
  /** Makes the client for a URL given to `task.call`: the place for credentials, which any replica then has. */
  connect?(url: string): Promise<Client>;
  /** How long a task may take from its first message, waits included, before it fails. No limit by default. */
  deadline?: Duration;
  /** `["1.0"]` refuses clients of earlier versions of A2A. By default it answers those that its server does. */
  versions?: readonly Version[];
}

/** An agent whose `run` is called at most once for each turn. If its process dies, the task fails. */
export interface PlainAgent<C = Caller | undefined, S = unknown> extends Behaviour<C> {
  durable?: false;
  skills?: readonly (S & RunnableSkill<TaskHandle<NoInfer<C>>>)[];
  /** Does the work of one turn. What it returns becomes an artifact. Without it, the caller is asked for a skill. */
  run?(task: TaskHandle<C>): unknown;
}

/** An agent whose `run` is replayed after a crash or a wait, so its side effects belong in steps. */
export interface DurableAgent<C = Caller | undefined, S = unknown> extends Behaviour<C> {
  durable: true;
  skills?: readonly (S & RunnableSkill<DurableTaskHandle<NoInfer<C>>>)[];
  /** Does the work of one turn. What it returns becomes an artifact. Without it, the caller is asked for a skill. */
  run?(task: DurableTaskHandle<C>): unknown;
}

/** What `defineAgent` gives, and every host takes. */
// biome-ignore lint/suspicious/noExplicitAny: a server holds agents with any type of caller, which is both read and written
export type Agent<C = any, S = unknown> = PlainAgent<C, S> | DurableAgent<C, S>;

const PROFILE: KnownOptions<Profile> = {
  name: true,
  description: true,
  version: true,
  provider: true,
  documentationUrl: true,
  iconUrl: true,
  skills: true,
  inputModes: true,
  outputModes: true,
  extensions: true,
};
export const AGENT_OPTIONS: KnownOptions<DurableAgent> = {
  ...PROFILE,
  id: true,
  auth: true,
  scopes: true,
  access: "function",
  extendedCard: true,
  reply: "function",
  mayReply: "boolean",
  conversational: "boolean",
  connect: "function",
  deadline: true,
  versions: true,
  durable: "boolean",
  run: "function",
};
const EXTENSION: KnownOptions<AgentExtension> = { uri: true, description: true, required: "boolean", params: true };
const SKILL: KnownOptions<RunnableSkill<never>> = {
  id: true,
  name: true,
  description: true,
  tags: true,
  examples: true,
  inputModes: true,
  outputModes: true,
  scopes: true,
  input: true,
  output: true,
  durable: "boolean",
  run: "function",
};
const SKILL_HINTS = {
  ...hintFor(["scope", "auth", "security", "securityRequirements"], "It would not be enforced. Use scopes."),
  ...hintFor(["inputSchema", "outputSchema", "schema", "parameters"], "It would not be checked. Use input and output."),
};

/**
 * Checks an agent and gives it its types.
 * @example export default defineAgent({ name: "echo", description: "Repeats", run: (task) => task.text });
 */
export function defineAgent<C extends Caller | undefined = Caller | undefined, const S = unknown>(
  agent: Agent<C, S>,
): Agent<C, S>;
/** With alternatives whose callers differ, `task.caller` is any of them. */
export function defineAgent<L extends readonly Requirement[], const S = unknown>(
  agent: Agent<CallerOf<L[number]>, S> & { auth: L },
): Agent<CallerOf<L[number]>, S>;
export function defineAgent(agent: Agent): Agent {
  if (!isObject(agent)) throw new TypeError("An agent is an object with a name, a description and a run function");
  try {
    check(agent);
  } catch (error) {
    throw new TypeError(`The agent ${JSON.stringify(agent.name ?? "")} is not valid: ${(error as Error).message}`);
  }
  return agent;
}

function check(agent: Agent): void {
  checkOptions("an agent", agent, AGENT_OPTIONS);
  if (typeof agent.extendedCard !== "function") checkOptions("extendedCard", agent.extendedCard, PROFILE);
  const bySkills = agent.run === undefined && Array.isArray(agent.skills) && agent.skills.length > 0;
  if (typeof agent.run !== "function" && !bySkills)
    throw new Error("run must be a function, unless every skill has its own");
  if (agent.access && !agent.auth) throw new Error("access needs auth, which says who is asking");
  if (agent.extendedCard && !agent.auth)
    throw new Error("extendedCard needs auth, since only known callers may see it");
  if (agent.versions !== undefined) checkVersions(agent.versions);
  if (agent.deadline !== undefined) toMilliseconds(agent.deadline, "deadline");
  const interfaces = [{ url: "http://localhost", protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
  cardOf(agent, interfaces);
  if (typeof agent.extendedCard === "object") cardOf(agent, interfaces, agent.extendedCard);
  for (const extension of agent.extensions ?? []) checkOptions("an extension", extension, EXTENSION);
  for (const skill of agent.skills ?? []) checkSkill(skill, agent);
  if (!/^\P{C}{1,200}$/u.test(idOf(agent))) throw new Error("its id or name must be 1 to 200 printable characters");
}

function checkSkill(skill: RunnableSkill<never>, { auth, durable, run: fallback }: Agent): void {
  const { id, run, scopes = [] } = skill;
  checkOptions(`the skill ${id}`, skill, SKILL, SKILL_HINTS);
  if (!run && !fallback) throw new Error(`the skill ${id} needs a run, since the agent has none`);
  if (!run && (skill.input || skill.output)) throw new Error(`the skill ${id} has a schema, so it needs its own run`);
  if (skill.durable && !durable) throw new Error(`the skill ${id} is durable, so the agent needs durable: true`);
  checkScopes(scopes);
  if (scopes.length > 0 && !auth) throw new Error(`the skill ${id} has scopes, which need auth`);
  if (scopes.length > 0 && !run)
    throw new Error(`the skill ${id} has scopes, so it needs its own run: any caller can reach the agent's`);
}
