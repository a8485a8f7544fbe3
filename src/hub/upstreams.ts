import { brokerOf, checkSignIn, splitPath } from "../bindings/nats/broker.ts";
import { isBroker, isThisMachine, portOf } from "../bindings/network/urls.ts";
import type { Client } from "../client/client.ts";
import type { ConnectOptions } from "../client/connect-options.ts";
import { addressOf, namedUrl } from "../client/discovery/addresses.ts";
import type { CatalogEntry } from "../client/discovery/catalog-entry.ts";
import { type CardReading, type PlatformFor, readCardOn } from "../client/discovery/discover.ts";
import type { AgentSource, FoundCard } from "../client/discovery/find-card.ts";
import { onNode } from "../client/platforms/node.ts";
import { connectTraced } from "../client/platforms/traced.ts";
import { type Bounded, registryClient } from "../client/registry/client.ts";
import { isObject } from "../protocol/decode.ts";
import { A2AError } from "../protocol/errors.ts";
import { checkOptions } from "../protocol/options.ts";
import { WEBHOOK_KEYS_PATH } from "../security/signatures/webhook-token.ts";
import type { RegisteredAgent } from "./agents.ts";
import { UPSTREAM_OPTIONS } from "./check-options.ts";
import type { HubOptions, Upstream } from "./options.ts";

export type Whereabouts = Pick<RegisteredAgent, "url" | "publisher" | "catalog" | "held">;

/** Every replica holds every card in memory. */
const CARD_BYTES = 512 * 1024;
const CARD_TIMEOUT = "10s";
const INTERFACES = 32;

/** The hub's one way to its agents: with their credentials, under its trust policy, and behind the outbound guard. */
export interface Upstreams {
  /** @throws if the hub's broker could never be used: its client is not installed, or may not be sent the credentials. */
  checkBroker(): Promise<void>;
  readCard(agent: Whereabouts, signal: AbortSignal): Promise<CardReading>;
  /** The ids of the keys that sign the agent's webhooks. Replicas share them, since they are kept in the store. */
  readKeyIds(agent: Whereabouts, signal: AbortSignal): Promise<string[]>;
  /** The caller closes the client. */
  connect(agent: RegisteredAgent, options?: ConnectOptions): Promise<Client>;
  readCatalog(url: string, signal: AbortSignal): Promise<CatalogEntry[]>;
  /** @param source What the options name, which decides the credentials. */
  readDocument(
    source: string,
    at: URL,
    path: string,
    how: Bounded & { signal: AbortSignal },
  ): Promise<Record<string, unknown>>;
}

/** A host and a port, spelled so that two can be compared. */
export function siteOf(url: URL): string {
  return `${isThisMachine(url) ? "localhost" : url.hostname.replace(/\.$/, "")}:${portOf(url)}`;
}

/** The site that an endpoint starts with. */
export const siteIn = (endpoint: string): string => endpoint.slice(0, endpoint.search(/[/ ]/));

/** Where a card sends calls, spelled so that two cards can be compared. */
export function endpointsOf({ card, url }: FoundCard): string[] {
  if (card.supportedInterfaces.length > INTERFACES)
    throw new A2AError("INVALID_AGENT_RESPONSE", `The card has more than ${INTERFACES} interfaces`);
  const endpoints = card.supportedInterfaces.flatMap((entry) => {
    try {
      const address = addressOf(entry, card, url);
      // An agent that was found on a broker is called nowhere else.
      if (isBroker(url) && !isBroker(address)) return [];
      const path = isBroker(address) ? `/${splitPath(address.pathname).name}` : address.pathname.replace(/\/+$/, "");
      return `${siteOf(address)}${path} ${entry.tenant ?? ""}`;
    } catch {
      return [];
    }
  });
  return [...new Set(endpoints)];
}

export function upstreamsOf({ agents = [], upstream, allowHosts = [], resolve, trust, nats }: HubOptions): Upstreams {
  const listed = new Map(agents.flatMap((each) => (typeof each === "string" ? [] : [[namedUrl(each.url).href, each]])));
  // An agent on this machine announces itself by number.
  const hosts = allowHosts.flatMap((host) => [host, host.replace(/^\s*localhost(?=(:\d+)?\s*$)/i, "127.0.0.1")]);
  // The hub's `allowHosts` only lets an address be reached. To a client's, credentials may go as well.
  const platformFor =
    (isTyped: boolean): PlatformFor =>
    (places, options, isCardHeld) =>
      onNode({ ...places, reachable: [...places.reachable, ...hosts] }, options, isCardHeld, isTyped);
  const { readCatalog, readDocument } = registryClient(platformFor(false));

  function optionsFor({ url, publisher, catalog }: Whereabouts): ConnectOptions {
    // Anyone who registered a listed address again would get its credentials, under a slug of their choice.
    const own: Upstream | undefined = isListed({ publisher, catalog }) ? listed.get(url)?.upstream : undefined;
    const signIn = own ?? upstream?.({ url, publisher, catalog });
    checkOptions("upstream", signIn || undefined, UPSTREAM_OPTIONS);
    return { ...signIn, resolve, trust, nats, cache: false };
  }
  return {
    async checkBroker() {
      if (!nats) return;
      const broker = brokerOf(nats);
      const url = namedUrl(broker.url.origin).href;
      checkSignIn(broker, [...hosts, ...(optionsFor({ url, publisher: undefined, catalog: url }).allowHosts ?? [])]);
      await (await import("../bindings/nats/connect.ts")).loadClient();
    },
    async readCard(agent, signal) {
      const options = { ...optionsFor(agent), signal, timeout: CARD_TIMEOUT, limits: { messageBytes: CARD_BYTES } };
      const found = await readCardOn(platformFor(isListed(agent)), sourceOf(agent), options);
      if (JSON.stringify(found.json).length <= CARD_BYTES) return found;
      throw new A2AError("TOO_LARGE", `The card is larger than ${CARD_BYTES} bytes`);
    },
    async readKeyIds(agent, signal) {
      const at = new URL(agent.url);
      at.pathname = at.pathname.replace(/\/\.well-known\/[^/]+$/, "");
      const options = { ...optionsFor(agent), signal, timeout: CARD_TIMEOUT, maxBytes: CARD_BYTES };
      const { keys } = await readDocument(at, WEBHOOK_KEYS_PATH, options);
      if (!Array.isArray(keys)) return [];
      return keys.flatMap((key: unknown) => (isObject(key) && typeof key.kid === "string" ? key.kid : []));
    },
    connect(agent, options) {
      // The card is fetched anew, and a stranger's could by now lead to an agent that its callers may not use.
      function vet(found: FoundCard): void {
        if (isListed(agent) || endpointsOf(found).every((it) => agent.endpoints.includes(it))) return;
        throw new A2AError("UNAVAILABLE", "The agent's card has new addresses, which the hub has yet to accept");
      }
      const platform = platformFor(isListed(agent));
      const vetting: PlatformFor = async (...how) => ({ ...(await platform(...how)), checkAddresses: vet });
      return connectTraced(vetting, sourceOf(agent), { ...optionsFor(agent), ...options });
    },
    readDocument: (url, at, path, how) =>
      readDocument(at, path, { ...optionsFor({ url, publisher: undefined, catalog: url }), timeout: "30s", ...how }),
    readCatalog: (url, signal) =>
      readCatalog(url, { ...optionsFor({ url, publisher: undefined, catalog: url }), signal }),
  };
}

/** Whether the operator typed the agent's address, which may therefore be private. */
function isListed({ publisher, catalog }: Pick<Whereabouts, "publisher" | "catalog">): boolean {
  return (publisher ?? catalog) === undefined;
}

/** A held card that posed as a catalog's entry would be followed to an address that nobody checked. */
function sourceOf({ url, held }: Whereabouts): AgentSource {
  return held ? { ...held, ...("identifier" in held && { identifier: undefined }) } : url;
}
