import { cardOf, slugOf } from "../agent/card.ts";
import { idOf } from "../agent/profile.ts";
import type { Arrival } from "../bindings/endpoint.ts";
import { createEngine, type Engine } from "../engine/engine.ts";
import type { Settings } from "../engine/settings.ts";
import { A2AError } from "../protocol/errors.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import { policyOf } from "../security/policy.ts";
import type { Door } from "./door.ts";
import { type GuardedCall, type GuardedEndpoint, guard } from "./guards.ts";

/** One agent, as the router sees it. */
export interface Mount {
  readonly slug: string;
  readonly endpoint: GuardedEndpoint;
  readonly engine: Engine;
  /** When it was mounted, and so when its card last could have changed. */
  readonly since: Date;
  /** The public card, with the addresses that are right for this caller. */
  card(arrival?: Arrival): AgentCard;
}

export interface MountSettings extends Settings {
  readonly door: Door;
  readonly singleUser?: boolean;
  readonly interfaces: (arrival?: Arrival) => AgentInterface[];
}

/** Starts an agent's engine, and puts it behind the guards. */
export function mount(settings: MountSettings): Mount {
  const { agent, interfaces, limits, logger, door, singleUser } = settings;
  const { extensions, extendedCard } = agent;
  const agentId = idOf(agent);
  const slug = slugOf(agentId);
  const engine = createEngine(settings);

  async function getExtendedAgentCard(_request: object, { caller, arrival }: GuardedCall): Promise<AgentCard> {
    if (!extendedCard) throw new A2AError("UNSUPPORTED_OPERATION", "This agent has no extended card");
    return cardOf(
      agent,
      interfaces(arrival),
      typeof extendedCard === "function" ? await extendedCard(caller) : extendedCard,
    );
  }

  const service = { ...engine.service, getExtendedAgentCard };
  return {
    slug,
    engine,
    since: new Date(),
    endpoint: guard({ service, agentId, slug, policy: policyOf(agent), door, extensions, singleUser, limits, logger }),
    card: (arrival) => cardOf(agent, interfaces(arrival)),
  };
}
