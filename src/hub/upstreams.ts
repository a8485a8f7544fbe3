import { isThisMachine, portOf } from "../bindings/place.ts";
import { addressOf, namedUrl } from "../client/addresses.ts";
import type { CatalogEntry } from "../client/catalog-entry.ts";
import type { Client } from "../client/client.ts";
import { type CardReading, type ConnectOptions, connectOn, type PlatformFor, readCardOn } from "../client/connect.ts";
import type { AgentSource } from "../client/discovery.ts";
import { onNode } from "../client/node.ts";
import { registryClient } from "../client/registry.ts";
import { traced } from "../client/traced.ts";
import { A2AError } from "../protocol/errors.ts";
import type { AgentCard } from "../protocol/schema-card.ts";
import type { RegisteredAgent } from "./agents.ts";
import type { HubOptions, Upstream } from "./options.ts";

export type Whereabouts = Pick<RegisteredAgent, "url" | "publisher" | "catalog" | "held">;

/** Every replica holds every card in memory. */
const CARD_BYTES = 512 * 1024;
const CARD_TIMEOUT = "10s";

/** The hub's one way to its agents: with their credentials, under its trust policy, and behind the outbound guard. */
export interface Upstreams {
  readCard(agent: Whereabouts, signal: AbortSignal): Promise<CardReading>;
  /** The caller closes the client. */
  connect(agent: RegisteredAgent, options?: ConnectOptions): Promise<Client>;
  readCatalog(url: string, signal: AbortSignal): Promise<CatalogEntry[]>;
}

/** Where a card sends calls, spelled so that two cards can be compared. */
export function endpointsOf(card: AgentCard, cardUrl: URL): string[] {
  const endpoints = card.supportedInterfaces.slice(0, 32).flatMap((entry) => {
    try {
      const address = addressOf(entry, card, cardUrl);
      const host = isThisMachine(address) ? "localhost" : address.hostname.replace(/\.$/, "");
      return `${host}:${portOf(address)}${address.pathname.replace(/\/+$/, "")} ${entry.tenant ?? ""}`;
    } catch {
      return [];
    }
  });
  return [...new Set(endpoints)];
}

export function upstreamsOf({ agents = [], upstream, allowHosts = [], resolve, trust }: HubOptions): Upstreams {
  const listed = new Map(agents.flatMap((each) => (typeof each === "string" ? [] : [[namedUrl(each.url).href, each]])));
  // The hub's `allowHosts` only lets an address be reached. To a client's, credentials may go as well.
  const platform: PlatformFor = (places, options, isCardHeld) =>
    onNode({ ...places, reachable: [...places.reachable, ...allowHosts] }, options, isCardHeld, false);
  const { readCatalog } = registryClient(platform);

  function optionsFor({ url, publisher, catalog }: Whereabouts): ConnectOptions {
    // Anyone who registered a listed address again would get its credentials, under a slug of their choice.
    const own: Upstream | undefined = (publisher ?? catalog) === undefined ? listed.get(url)?.upstream : undefined;
    return { ...(own ?? upstream?.({ url, publisher, catalog })), resolve, trust, cache: false };
  }
  return {
    async readCard(agent, signal) {
      const options = { ...optionsFor(agent), signal, timeout: CARD_TIMEOUT, limits: { messageBytes: CARD_BYTES } };
      const found = await readCardOn(platform, sourceOf(agent), options);
      if (JSON.stringify(found.json).length <= CARD_BYTES) return found;
      throw new A2AError("TOO_LARGE", `The card is larger than ${CARD_BYTES} bytes`);
    },
    async connect(agent, options) {
      const client = await traced((...to) => connectOn(platform, ...to), sourceOf(agent), {
        ...optionsFor(agent),
        ...options,
      });
      // The card is fetched anew, and a stranger's could by now lead to an agent that its callers may not use.
      const isListed = (agent.publisher ?? agent.catalog) === undefined;
      if (isListed || endpointsOf(client.card, new URL(agent.url)).every((it) => agent.endpoints.includes(it)))
        return client;
      client.close();
      throw new A2AError("UNAVAILABLE", "The agent's card has new addresses, which the hub has yet to accept");
    },
    readCatalog: (url, signal) =>
      readCatalog(url, { ...optionsFor({ url, publisher: undefined, catalog: url }), signal }),
  };
}

/** A held card that posed as a catalog's entry would be followed to an address that nobody checked. */
function sourceOf({ url, held }: Whereabouts): AgentSource {
  return held ? { ...held, ...("identifier" in held && { identifier: undefined }) } : url;
}
