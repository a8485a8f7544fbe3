import { cardOf, slugOf } from "../agent/card.ts";
import { idOf, type Profile } from "../agent/profile.ts";
import { extensionsOf } from "../agent/skill-modes.ts";
import type { Arrival } from "../bindings/endpoint.ts";
import { jsonCard } from "../bindings/v03/card.ts";
import { fieldsOf } from "../bindings/v03/mapping.ts";
import { encodeWebhook03 } from "../bindings/v03/webhooks.ts";
import { createEngine, type Engine } from "../engine/engine.ts";
import type { Settings } from "../engine/settings.ts";
import { A2AError } from "../protocol/errors.ts";
import type { Version } from "../protocol/operations.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import { policyOf } from "../security/policy.ts";
import { type Key, publicKey } from "../security/signatures/keys.ts";
import { signingKeys } from "../security/signatures/sign-card.ts";
import { cardSigner } from "./card-signer.ts";
import type { Door } from "./door.ts";
import { type GuardedCall, type GuardedEndpoint, guard } from "./guards.ts";

/** One agent, as the router sees it. */
export interface Mount {
  readonly slug: string;
  readonly endpoint: GuardedEndpoint;
  readonly engine: Engine;
  readonly versions: readonly Version[];
  /** When it was mounted, and so when its card last could have changed. */
  readonly since: Date;
  /** The public card, with the addresses that are right for this caller. */
  card(arrival?: Arrival): AgentCard;
  /** The same as it is served: signed, if there are keys. */
  servedCard(arrival: Arrival): Promise<AgentCard>;
  /** The same, with the fields that clients of 0.3 read. */
  servedCard03(arrival: Arrival): Promise<AgentCard>;
  /** The public halves of the keys that sign its cards. */
  cardKeys(): Promise<Key[]>;
}

export interface MountSettings extends Settings {
  readonly door: Door;
  readonly versions: readonly Version[];
  readonly singleUser?: boolean;
  readonly cardKeys?: readonly Key[];
  readonly interfaces: (arrival?: Arrival) => AgentInterface[];
}

/** Starts an agent's engine, and puts it behind the guards. */
export function mount(settings: MountSettings): Mount {
  const { agent, interfaces, limits, logger, door, singleUser } = settings;
  const versions = settings.versions.filter((version) => agent.versions?.includes(version) ?? true);
  const { extendedCard } = agent;
  const extensions = extensionsOf(agent);
  const agentId = idOf(agent);
  const slug = slugOf(agentId);
  const engine = createEngine({ ...settings, webhookEncoders: { "0.3": encodeWebhook03 } });
  const described = { ...agent, epoch: settings.store.epoch };
  const { cardKeys } = settings;
  const sign = cardKeys && cardSigner(cardKeys, settings.url);

  /** A caller's Host header must not choose an address that gets signed. */
  async function servedCard(arrival: Arrival | undefined, extended?: Partial<Profile>): Promise<AgentCard> {
    return sign ? sign(cardOf(described, interfaces(), extended)) : cardOf(described, interfaces(arrival), extended);
  }

  /** Some verifiers cover the added fields and some drop them, so it is signed both ways. */
  async function servedCard03(arrival: Arrival): Promise<AgentCard> {
    const { signatures = [], ...card } = await servedCard(arrival);
    const both = { ...card, ...fieldsOf(jsonCard.down(card)) };
    return sign ? { ...both, signatures: [...((await sign(both)).signatures ?? []), ...signatures] } : both;
  }

  async function getExtendedAgentCard(_request: object, { caller, arrival }: GuardedCall): Promise<AgentCard> {
    if (!extendedCard) throw new A2AError("UNSUPPORTED_OPERATION", "This agent has no extended card");
    return servedCard(arrival, typeof extendedCard === "function" ? await extendedCard(caller) : extendedCard);
  }

  const service = { ...engine.service, getExtendedAgentCard };
  return {
    slug,
    engine,
    versions,
    since: new Date(),
    endpoint: guard({
      service,
      agentId,
      slug,
      policy: policyOf(agent),
      door,
      versions,
      extensions,
      singleUser,
      limits,
      logger,
    }),
    servedCard,
    servedCard03,
    cardKeys: async () => (cardKeys ? (await signingKeys(cardKeys)).map(publicKey) : []),
    card: (arrival) => cardOf(described, interfaces(arrival)),
  };
}
