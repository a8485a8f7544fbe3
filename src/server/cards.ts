import { LRUCache } from "lru-cache";
import type { InboundCall } from "../bindings/endpoint.ts";
import { jsonCard } from "../bindings/v03/card.ts";
import { fieldsOf } from "../bindings/v03/mapping.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import { type Key, publicKey } from "../security/signatures/keys.ts";
import { signCard, signingKeys } from "../security/signatures/sign-card.ts";
import { digest } from "../system/ids.ts";
import { withSchemeOnly } from "./http/forwarded.ts";

/** Card keys are not the webhooks' keys, which lie in the store: reading a backup must not be enough to sign a card. */
export const CARD_KEYS_PATH = "/.well-known/agent-card-keys.json";

/** Makes the card of an agent that answers at these addresses. */
type Describe = (interfaces: AgentInterface[]) => AgentCard;

/** One agent's card, in each form that is served. */
export interface Cards {
  /** When it was mounted, and so when its card last could have changed. */
  readonly since: Date;
  /** The public card, with the addresses that are right for this caller. */
  card(inbound?: InboundCall): AgentCard;
  /** The same, or another card of the agent, as it is served: signed, if there are keys. */
  servedCard(inbound: InboundCall, describe?: Describe): Promise<AgentCard>;
  /** The public card as it is served, with the fields that clients of 0.3 read. */
  servedCard03(inbound: InboundCall): Promise<AgentCard>;
  /** The public halves of the keys that sign its cards. */
  cardKeys(): Promise<Key[]>;
}

export interface CardSettings {
  readonly cardKeys?: readonly Key[];
  readonly interfaces: (inbound?: InboundCall) => AgentInterface[];
  readonly url: () => string;
}

export function cardsOf({ cardKeys, interfaces, url }: CardSettings, usual: Describe): Cards {
  const sign = cardKeys && cardSigner(cardKeys, url);

  /** A caller's Host header must not choose an address that gets signed. */
  async function servedCard(inbound: InboundCall, describe = usual): Promise<AgentCard> {
    return sign ? sign(describe(interfaces(withSchemeOnly(inbound)))) : describe(interfaces(inbound));
  }

  /** Some verifiers cover the added fields and some drop them, so it is signed both ways. */
  async function servedCard03(inbound: InboundCall): Promise<AgentCard> {
    const { signatures = [], ...card } = await servedCard(inbound);
    const both = { ...card, ...fieldsOf(jsonCard.down(card)) };
    return sign ? { ...both, signatures: [...((await sign(both)).signatures ?? []), ...signatures] } : both;
  }

  return {
    since: new Date(),
    servedCard,
    servedCard03,
    cardKeys: async () => (cardKeys ? (await signingKeys(cardKeys)).map(publicKey) : []),
    card: (inbound) => usual(interfaces(inbound)),
  };
}

/** Signs each distinct card once. Extended cards can differ by caller. */
function cardSigner(keys: readonly Key[], url: () => string): (card: AgentCard) => Promise<AgentCard> {
  /** Behind a proxy that ends TLS, the keys are reached as the agent is. */
  function keyUrl({ supportedInterfaces }: AgentCard): string {
    const isHttps = supportedInterfaces.some((each) => each.url.startsWith("https:"));
    return (isHttps ? url().replace(/^http:/, "https:") : url()) + CARD_KEYS_PATH;
  }
  const signed = new LRUCache<string, Promise<AgentCard>, AgentCard>({
    max: 256,
    memoMethod: (_id, _stale, { context: card }) => signCard(card, keys, { keyUrl: keyUrl(card) }),
  });
  return (card) => signed.memo(digest(JSON.stringify(card)), { context: card });
}
