/** The extension by which a card says that a task takes messages while it works. */
import type { AgentCard, AgentExtension } from "./schema-card.ts";

export const CONVERSATIONAL: AgentExtension = {
  uri: "urn:holdfast:conversational",
  description: "A context has one unfinished task, which takes every message in that context, also while it works",
};

/** Whether the agent takes a message for a task that is working, and gives a message without a `taskId` to its context's task. */
export function isConversational({ capabilities }: AgentCard): boolean {
  return capabilities.extensions?.some(({ uri }) => uri === CONVERSATIONAL.uri) === true;
}
