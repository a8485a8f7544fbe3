import { toMilliseconds } from "../protocol/duration.ts";
import { A2AError } from "../protocol/errors.ts";
import { REPEATS_URI } from "../protocol/repeats.ts";
import type { AgentCard, AgentInterface } from "../protocol/schema-card.ts";
import type { Caller } from "../security/scheme.ts";
import { type Cards, cardsOf } from "../server/cards.ts";
import { type GuardedEndpoint, guard } from "../server/guards/guards.ts";
import { interfacesAt } from "../server/http/addresses.ts";
import { delay } from "../system/clock.ts";
import { mayUse } from "./access.ts";
import { addressHider, rewriteCard, urlAt } from "./card.ts";
import type { GatewayContext } from "./context.ts";
import { AGENTS_PATH, type GatewayAgent } from "./directory.ts";
import type { GatewayOptions } from "./options.ts";
import type { TaskRecords } from "./relay/records.ts";
import type { Relay } from "./relay/relay.ts";
import { relayedService } from "./relay/service.ts";
import { UpstreamClient } from "./relay/upstream-client.ts";

type Timeouts = Pick<Relay, "timeout" | "sendTimeout">;

export interface Mounted {
  readonly relay: Relay;
  /** Without the skills that the caller may not use. */
  cardsFor(caller: Caller | undefined): Cards;
  readonly endpoint: GuardedEndpoint;
}

export function timeoutsOf({ timeout = "30s", sendTimeout = "10m" }: GatewayOptions): Timeouts {
  const checked = (name: string, ms: number): number => {
    if (ms < 1 || ms > 86_400_000) throw new RangeError(`${name} must be from 1ms to 24h`);
    return Math.ceil(ms);
  };
  return {
    timeout: checked("timeout", toMilliseconds(timeout, "timeout")),
    sendTimeout: checked("sendTimeout", toMilliseconds(sendTimeout, "sendTimeout")),
  };
}

export function cardsAt(
  gateway: GatewayContext,
  slug: string,
  describe: (interfaces: AgentInterface[]) => AgentCard,
): Cards {
  const { config, base } = gateway;
  return cardsOf(
    {
      cardKeys: config.cardKeys,
      url: () => urlAt(gateway, slug),
      interfaces: (inbound) => interfacesAt(base(inbound), config.bindings, slug, AGENTS_PATH),
    },
    describe,
  );
}

/** The agents that are in use. Each is mounted at its first call, and again after its card has changed. */
export class Mounts {
  readonly #gateway: GatewayContext;
  readonly #shared: Omit<Relay, "upstream">;
  readonly #current = new Map<string, Mounted>();
  /** Also those of earlier mounts, until their calls have ended. */
  readonly #upstreams = new Set<UpstreamClient>();
  readonly #stopWatching: (() => void) | undefined;
  #closing = false;

  constructor(gateway: GatewayContext, records: TaskRecords, timeouts: Timeouts) {
    this.#gateway = gateway;
    this.#shared = { records, ...timeouts };
    this.#stopWatching = gateway.directory.watch?.((slug) => this.#unmount(slug));
  }

  get(slug: string): Mounted | undefined {
    if (this.#closing) throw new A2AError("UNAVAILABLE", "The hub is shutting down. Try again.", { retryAfter: 1 });
    const known = this.#current.get(slug);
    const agent = this.#gateway.directory.get(slug);
    if (known?.relay.upstream.agent === agent) return known;
    this.#unmount(slug);
    return agent && this.#mount(agent);
  }

  /** Gives calls under way the `drain` time to be answered and recorded, then cuts them and all streams. */
  async close(): Promise<void> {
    const { clock, config } = this.#gateway;
    this.#closing = true;
    this.#stopWatching?.();
    const isAnyBusy = (): boolean => [...this.#upstreams].some(({ isBusy }) => isBusy);
    const idle = async (ms: number): Promise<void> => {
      const end = clock.now() + ms;
      while (clock.now() < end && isAnyBusy()) await delay(clock, 10);
    };
    await idle(config.drain);
    for (const upstream of this.#upstreams) upstream.close();
    // A send that was cut still has that to record.
    await idle(1000);
  }

  #unmount(slug: string): void {
    const upstream = this.#current.get(slug)?.relay.upstream;
    this.#current.delete(slug);
    upstream?.retire(() => this.#upstreams.delete(upstream));
  }

  #mount(agent: GatewayAgent): Mounted {
    const gateway = this.#gateway;
    const { config, policy, admission, options, logger } = gateway;
    const { slug, card } = agent;
    const hide = addressHider(gateway, agent);
    const relay = { ...this.#shared, upstream: new UpstreamClient(gateway, agent, this.#shared.timeout, hide) };
    const skillsOf = ({ skills }: AgentCard, caller: Caller | undefined): AgentCard["skills"] =>
      skills.filter(({ id }) => mayUse(options, { caller, agent, skill: id }));
    const describe = (own: AgentCard) => (interfaces: AgentInterface[]) => rewriteCard(gateway, own, interfaces, hide);
    const cards = cardsAt(gateway, slug, describe(card));
    function cardsFor(caller: Caller | undefined): Cards {
      const skills = skillsOf(card, caller);
      return skills.length === card.skills.length ? cards : cardsAt(gateway, slug, describe({ ...card, skills }));
    }
    const service = relayedService(gateway, relay, (own, { inbound, caller }) =>
      cards.servedCard(inbound, describe({ ...own, skills: skillsOf(own, caller) })),
    );
    const extensions = card.capabilities.extensions?.filter(({ uri }) => uri !== REPEATS_URI);
    const { versions, limits, singleUser } = config;
    const rules = { agentId: slug, slug, policy, admission, versions, extensions, singleUser, limits, logger };
    const mounted = { relay, cardsFor, endpoint: guard({ service, ...rules }) };
    this.#upstreams.add(relay.upstream);
    this.#current.set(slug, mounted);
    return mounted;
  }
}
