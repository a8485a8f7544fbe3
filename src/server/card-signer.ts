import { digest } from "../engine/stamps.ts";
import type { AgentCard } from "../protocol/schema-card.ts";
import type { Key } from "../security/signatures/keys.ts";
import { signCard } from "../security/signatures/sign-card.ts";

/** Apart from the webhooks' keys, which lie in the store: reading a backup must not be enough to sign a card. */
export const CARD_KEYS_PATH = "/.well-known/agent-card-keys.json";

/** Extended cards can differ by caller. */
const CARDS_KEPT = 256;

/** Signs each distinct card once. */
export function cardSigner(keys: readonly Key[], url: () => string): (card: AgentCard) => Promise<AgentCard> {
  const kept = new Map<string, Promise<AgentCard>>();
  return (card) => {
    const id = digest(JSON.stringify(card));
    const signed = kept.get(id) ?? signCard(card, keys, { keyUrl: url() + CARD_KEYS_PATH });
    kept.delete(id);
    kept.set(id, signed);
    const [leastRecent = id] = kept.keys();
    if (kept.size > CARDS_KEPT) kept.delete(leastRecent);
    return signed;
  };
}
