/** What `allow` lets a caller use. */

import { isObject } from "../protocol/decode.ts";
import { A2AError } from "../protocol/errors.ts";
import type { SendMessageRequest } from "../protocol/schema-requests.ts";
import type { Caller } from "../security/scheme.ts";
import type { GatewayContext } from "./context.ts";
import type { GatewayAgent } from "./directory.ts";
import type { GatewayOptions, Use } from "./options.ts";

export function mayUse({ allow }: GatewayOptions, use: Use): boolean {
  return !allow || allow(use) === true;
}

/** Whether the caller may use the agent, and at least one of its skills if it lists any. */
export function isOpenTo(options: GatewayOptions, agent: GatewayAgent, caller: Caller | undefined): boolean {
  if (!mayUse(options, { caller, agent })) return false;
  const { skills } = agent.card;
  return skills.length === 0 || skills.some(({ id }) => mayUse(options, { caller, agent, skill: id }));
}

/**
 * A2A has no field for a skill, and plain text can reach any. So a caller who is denied one of an agent's skills may
 * only send to an agent that is known to keep to the skill named, and has to name one in each new task.
 * @throws PERMISSION_DENIED
 */
export function checkSkills(
  { options }: GatewayContext,
  agent: GatewayAgent,
  caller: Caller | undefined,
  { message, metadata }: SendMessageRequest,
): void {
  if (!options.allow) return;
  const refuse = (why: string): A2AError => new A2AError("PERMISSION_DENIED", why);
  const isAllowed = (skill: string): boolean => mayUse(options, { caller, agent, skill });
  const carriers = [message.metadata, metadata, ...message.parts.map(({ data }) => data)];
  const named = new Set(
    carriers.flatMap((each) => (isObject(each) && typeof each.skillId === "string" ? each.skillId : [])),
  );
  for (const skill of named) if (!isAllowed(skill)) throw refuse(`You may not use the skill ${JSON.stringify(skill)}`);

  const permitted = agent.card.skills.map(({ id }) => id).filter(isAllowed);
  if (permitted.length === agent.card.skills.length) return;
  if (options.keepsToSkill?.(agent) !== true)
    throw refuse("You may use only some of this agent's skills, and the hub cannot keep a message from the others");
  if (message.taskId === undefined && !permitted.some((skill) => skill === message.metadata?.skillId))
    throw refuse(`Name a skill in message.metadata.skillId. You may use: ${permitted.join(", ") || "none"}`);
}
