import type { AgentCard } from "../../protocol/schema-card.ts";
import type { CardSignature } from "../../security/signatures/verify-card.ts";
import type { Trust } from "./trust.ts";

/** What can be said of a card's signatures when no key is trusted. */
export function unverifiedSignature({ signatures }: AgentCard): CardSignature {
  return signatures ? { status: "unverifiable", reason: "No key is trusted" } : { status: "absent" };
}

/** Stands in where the user gave no policy, so that a page need not load the code for one. */
export const NO_POLICY: Trust = {
  checkHost() {},
  permits: () => true,
  judge: async ({ card }) => unverifiedSignature(card),
  admit: async ({ card }) => unverifiedSignature(card),
  admitExtended: async (card) => card,
};
