import { namedUrl } from "../client/addresses.ts";
import type { Client } from "../client/client.ts";
import { type CardReading, type ConnectOptions, connectOn, type PlatformFor, readCardOn } from "../client/connect.ts";
import { onNode } from "../client/node.ts";
import { traced } from "../client/traced.ts";
import type { RegisteredAgent } from "./agents.ts";
import type { HubOptions, Upstream } from "./options.ts";

export type Whereabouts = Pick<RegisteredAgent, "url" | "publisher" | "catalog">;

/** The hub's one way to its agents: with their credentials, under its trust policy, and behind the outbound guard. */
export interface Upstreams {
  readCard(agent: Whereabouts, signal: AbortSignal): Promise<CardReading>;
  /** The caller closes the client. */
  connect(agent: Whereabouts, options?: ConnectOptions): Promise<Client>;
}

export function upstreamsOf({ agents = [], upstream, allowHosts = [], resolve, trust }: HubOptions): Upstreams {
  const listed = new Map(agents.flatMap((each) => (typeof each === "string" ? [] : [[namedUrl(each.url).href, each]])));
  // The hub's `allowHosts` only lets an address be reached. To a client's, credentials may go as well.
  const platform: PlatformFor = (places, options, isCardHeld) =>
    onNode({ ...places, reachable: [...places.reachable, ...allowHosts] }, options, isCardHeld, false);

  function optionsFor({ url, publisher, catalog }: Whereabouts): ConnectOptions {
    // Anyone who registered a listed address again would get its credentials, under a slug of their choice.
    const own: Upstream | undefined = (publisher ?? catalog) === undefined ? listed.get(url)?.upstream : undefined;
    return { ...(own ?? upstream?.({ url, publisher, catalog })), resolve, trust, cache: false };
  }
  return {
    readCard: (agent, signal) => readCardOn(platform, agent.url, { ...optionsFor(agent), signal }),
    connect: (agent, options) =>
      traced((...to) => connectOn(platform, ...to), agent.url, { ...optionsFor(agent), ...options }),
  };
}
