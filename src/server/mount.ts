import { cardOf, slugOf } from "../agent/card.ts";
import { idOf } from "../agent/profile.ts";
import { extensionsOf } from "../agent/skill-modes.ts";
import type { Endpoint } from "../bindings/endpoint.ts";
import { encodeWebhook03 } from "../bindings/v03/webhooks.ts";
import { createEngine, type Engine } from "../engine/engine.ts";
import type { Settings } from "../engine/settings.ts";
import { A2AError } from "../protocol/errors.ts";
import type { Version } from "../protocol/operations.ts";
import type { AgentCard } from "../protocol/schema-card.ts";
import { policyOf } from "../security/policy.ts";
import type { Key } from "../security/signatures/keys.ts";
import { type CardSettings, type Cards, cardsOf } from "./cards.ts";
import type { AdmissionControl } from "./guards/admission-control.ts";
import { type GuardedCall, type GuardedEndpoint, guard } from "./guards/guards.ts";

/** One agent, as the router sees it. */
export interface Mount extends Cards {
  readonly slug: string;
  readonly endpoint: Endpoint;
  readonly versions: readonly Version[];
  /** The public halves of the keys that sign its webhooks. */
  webhookKeys(): Promise<Key[]>;
  /** Left out where tasks run elsewhere, and so wait for no callback here. */
  readonly signals?: Engine["signals"];
}

/** An agent that runs in this process. */
export interface EngineMount extends Mount {
  readonly agentId: string;
  readonly endpoint: GuardedEndpoint;
  readonly engine: Engine;
}

export interface MountSettings extends Settings, CardSettings {
  readonly admission: AdmissionControl;
  readonly versions: readonly Version[];
  readonly singleUser?: boolean;
}

/** Starts an agent's engine, and puts it behind the guards. */
export function mount(settings: MountSettings): EngineMount {
  const { agent, limits, logger, admission, singleUser } = settings;
  const versions = settings.versions.filter((version) => agent.versions?.includes(version) ?? true);
  const { extendedCard } = agent;
  const extensions = extensionsOf(agent);
  const agentId = idOf(agent);
  const slug = slugOf(agentId);
  const engine = createEngine({ ...settings, webhookEncoders: { "0.3": encodeWebhook03 } });
  const described = { ...agent, epoch: settings.store.epoch };
  const cards = cardsOf(settings, (interfaces) => cardOf(described, interfaces));

  async function getExtendedAgentCard(_request: object, { caller, inbound }: GuardedCall): Promise<AgentCard> {
    if (!extendedCard) throw new A2AError("UNSUPPORTED_OPERATION", "This agent has no extended card");
    const extended = typeof extendedCard === "function" ? await extendedCard(caller) : extendedCard;
    return cards.servedCard(inbound, (interfaces) => cardOf(described, interfaces, extended));
  }

  const service = { ...engine.service, getExtendedAgentCard };
  return {
    slug,
    agentId,
    engine,
    versions,
    ...cards,
    signals: engine.signals,
    webhookKeys: () => engine.keyring.publicKeys(),
    endpoint: guard({
      service,
      agentId,
      slug,
      policy: policyOf(agent),
      admission,
      versions,
      extensions,
      singleUser,
      limits,
      logger,
    }),
  };
}
