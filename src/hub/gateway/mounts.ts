import { toMilliseconds } from "../../protocol/duration.ts";
import { A2AError } from "../../protocol/errors.ts";
import { REPEATS_URI } from "../../protocol/repeats.ts";
import type { AgentCard, AgentInterface } from "../../protocol/schema-card.ts";
import type { Caller } from "../../security/scheme.ts";
import { type Cards, cardsOf } from "../../server/cards.ts";
import { type GuardedEndpoint, guard } from "../../server/guards/guards.ts";
import { interfacesAt } from "../../server/http/addresses.ts";
import { delay } from "../../system/clock.ts";
import { AGENTS_PATH, type RegisteredAgent } from "../agents.ts";
import type { HubContext } from "../context.ts";
import { addressHider, rewriteCard, urlAt } from "./card.ts";
import type { Ledger } from "./ledger.ts";
import { Line } from "./line.ts";
import type { GatewayOptions } from "./options.ts";
import type { Relay } from "./relay.ts";
import { relayedService } from "./service.ts";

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

export function cardsAt(hub: HubContext, slug: string, describe: (interfaces: AgentInterface[]) => AgentCard): Cards {
  const { config, base } = hub;
  return cardsOf(
    {
      cardKeys: config.cardKeys,
      url: () => urlAt(hub, slug),
      interfaces: (inbound) => interfacesAt(base(inbound), config.bindings, slug, AGENTS_PATH),
    },
    describe,
  );
}

/** The agents that are in use. Each is mounted at its first call, and again after its card has changed. */
export class Mounts {
  readonly #hub: HubContext;
  readonly #shared: Omit<Relay, "line">;
  readonly #current = new Map<string, Mounted>();
  /** Also those of earlier mounts, until their calls have ended. */
  readonly #lines = new Set<Line>();
  readonly #stopWatching: () => void;
  #closing = false;

  constructor(hub: HubContext, ledger: Ledger, timeouts: Timeouts) {
    this.#hub = hub;
    this.#shared = { ledger, ...timeouts };
    this.#stopWatching = hub.directory.watch((slug) => {
      const line = this.#current.get(slug)?.relay.line;
      this.#current.delete(slug);
      line?.retire(() => this.#lines.delete(line));
    });
  }

  get(slug: string): Mounted | undefined {
    if (this.#closing) throw new A2AError("UNAVAILABLE", "The hub is shutting down. Try again.", { retryAfter: 1 });
    const known = this.#current.get(slug);
    const agent = known ? undefined : this.#hub.directory.get(slug);
    return agent ? this.#mount(agent) : known;
  }

  /** Gives calls under way the `drain` time to be answered and recorded, then cuts them and all streams. */
  async close(): Promise<void> {
    const { clock, config } = this.#hub;
    this.#closing = true;
    this.#stopWatching();
    const idle = async (ms: number): Promise<void> => {
      for (const end = clock.now() + ms; clock.now() < end && [...this.#lines].some(({ isBusy }) => isBusy); )
        await delay(clock, 10);
    };
    await idle(config.drain);
    for (const line of this.#lines) line.close();
    // A send that was cut still has that to record.
    await idle(1000);
  }

  #mount(agent: RegisteredAgent): Mounted {
    const hub = this.#hub;
    const { config, policy, admission, directory, logger } = hub;
    const { slug, card } = agent;
    const hide = addressHider(hub, agent);
    const relay = { ...this.#shared, line: new Line(hub, agent, this.#shared.timeout, hide) };
    const skillsOf = ({ skills }: AgentCard, caller: Caller | undefined): AgentCard["skills"] =>
      skills.filter(({ id }) => directory.mayUse({ caller, agent, skill: id }));
    const describe = (own: AgentCard) => (interfaces: AgentInterface[]) => rewriteCard(hub, own, interfaces, hide);
    const cards = cardsAt(hub, slug, describe(card));
    function cardsFor(caller: Caller | undefined): Cards {
      const skills = skillsOf(card, caller);
      return skills.length === card.skills.length ? cards : cardsAt(hub, slug, describe({ ...card, skills }));
    }
    const service = relayedService(hub, relay, (own, { inbound, caller }) =>
      cards.servedCard(inbound, describe({ ...own, skills: skillsOf(own, caller) })),
    );
    const extensions = card.capabilities.extensions?.filter(({ uri }) => uri !== REPEATS_URI);
    const { versions, limits, singleUser } = config;
    const rules = { agentId: slug, slug, policy, admission, versions, extensions, singleUser, limits, logger };
    const mounted = { relay, cardsFor, endpoint: guard({ service, ...rules }) };
    this.#lines.add(relay.line);
    this.#current.set(slug, mounted);
    return mounted;
  }
}
