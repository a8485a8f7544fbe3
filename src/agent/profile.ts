import type { AgentCard, AgentExtension, AgentSkill } from "../protocol/schema-card.ts";

/** A skill for the card. `name` and `tags` default to its `id`. */
export interface Skill extends Partial<Omit<AgentSkill, "securityRequirements">> {
  id: string;
  description: string;
}

/** What an agent says about itself on its card. */
export interface Profile extends Partial<Pick<AgentCard, "version" | "provider" | "documentationUrl" | "iconUrl">> {
  name: string;
  description: string;
  /** Without any, the card has one skill made from the name and the description. */
  skills?: readonly Skill[];
  /** The media types that it takes. Any other part is refused. All by default. */
  inputModes?: readonly string[];
  /** The media types that it gives. */
  outputModes?: readonly string[];
  extensions?: readonly (AgentExtension & { uri: string })[];
}

/** What an agent's tasks are stored under. */
export function idOf(agent: { readonly id?: string; readonly name: string }): string {
  return agent.id ?? agent.name;
}
