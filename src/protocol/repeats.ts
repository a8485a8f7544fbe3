/** The extension by which a card says that a repeated message does no harm. */
import type { AgentCard, AgentExtension } from "./schema-card.ts";

export const REPEATS_URI = "urn:holdfast:repeats";

export type Repeats = {
  /** For how long after a message its repeat is recognized. */
  readonly seconds: number;
  readonly messageIds: "any" | "uuid";
  /** Set by an agent that forgets its messages when it restarts. It is then a new value. */
  readonly epoch?: string;
};

export function repeatsFor(isAuthenticated: boolean): Repeats {
  return isAuthenticated ? { seconds: 24 * 60 * 60, messageIds: "any" } : { seconds: 10 * 60, messageIds: "uuid" };
}

export function declareRepeats(params: Repeats): AgentExtension {
  return { uri: REPEATS_URI, description: "A repeated message gives the task or reply of the first", params };
}

export function declaredRepeats({ capabilities }: AgentCard): Repeats | undefined {
  const { seconds, messageIds, epoch } = capabilities.extensions?.find(({ uri }) => uri === REPEATS_URI)?.params ?? {};
  if (typeof seconds !== "number" || (messageIds !== "any" && messageIds !== "uuid")) return undefined;
  return { seconds, messageIds, epoch: epoch === undefined ? epoch : JSON.stringify(epoch) };
}

export function isUuid(id: string): boolean {
  return /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i.test(id);
}
