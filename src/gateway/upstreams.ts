import { brokerOf, checkSignIn, splitPath } from "../bindings/nats/broker.ts";
import { isBroker, isThisMachine, portOf } from "../bindings/network/urls.ts";
import type { Client } from "../client/client.ts";
import type { ConnectOptions } from "../client/connect-options.ts";
import { addressOf, namedUrl } from "../client/discovery/addresses.ts";
import { type PlatformFor, readCardOn } from "../client/discovery/discover.ts";
import type { AgentSource, FoundCard } from "../client/discovery/find-card.ts";
import { onNode } from "../client/platforms/node.ts";
import { connectTraced } from "../client/platforms/traced.ts";
import { registryClient } from "../client/registry/client.ts";
import { A2AError } from "../protocol/errors.ts";
import { checkOptions } from "../protocol/options.ts";
import type { AgentLocation, GatewayAgent, UpstreamReader } from "./directory.ts";
import { type GatewayOptions, UPSTREAM_OPTIONS } from "./options.ts";

/** Every replica holds every card in memory. */
const CARD_BYTES = 512 * 1024;
const CARD_TIMEOUT = "10s";
const MAX_INTERFACES = 32;

/** The gateway's one way to its agents: with their credentials, under its trust policy, and behind the outbound guard. */
export interface Upstreams extends UpstreamReader {
  /**
   * @throws if the gateway's broker could never be used: its client is not installed, or may not be sent the
   * credentials.
   */
  checkBroker(): Promise<void>;
  /** The caller closes the client. */
  connect(agent: GatewayAgent, options?: ConnectOptions): Promise<Client>;
}

/** A host and a port, spelled so that two can be compared. */
export function siteOf(url: URL): string {
  return `${isThisMachine(url) ? "localhost" : url.hostname.replace(/\.$/, "")}:${portOf(url)}`;
}

/** Where a card sends calls, spelled so that two cards can be compared. */
function endpointsOf({ card, url }: FoundCard): string[] {
  if (card.supportedInterfaces.length > MAX_INTERFACES)
    throw new A2AError("INVALID_AGENT_RESPONSE", `The card has more than ${MAX_INTERFACES} interfaces`);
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

/** @param signal Aborts when the gateway closes. */
export function upstreamsOf(
  { upstream, allowHosts = [], resolve, trust, nats }: GatewayOptions,
  signal: AbortSignal,
): Upstreams {
  // An agent on this machine announces itself by number.
  const hosts = allowHosts.flatMap((host) => [host, host.replace(/^\s*localhost(?=(:\d+)?\s*$)/i, "127.0.0.1")]);
  // The gateway's `allowHosts` only lets an address be reached. To a client's, credentials may go as well.
  const platformFor =
    (isUserChosen: boolean): PlatformFor =>
    (destinations, options, isInlineCard) =>
      onNode(
        { ...destinations, reachable: [...destinations.reachable, ...hosts] },
        options,
        isInlineCard,
        isUserChosen,
      );
  const { readCatalog, readJson } = registryClient(platformFor(false));

  function optionsFor({ url, publisher, catalog }: AgentLocation): ConnectOptions {
    const signIn = upstream?.({ url, publisher, catalog });
    checkOptions("upstream", signIn || undefined, UPSTREAM_OPTIONS);
    return { ...signIn, resolve, trust, nats, cache: false };
  }
  return {
    broker: nats ? brokerOf(nats).url.origin : undefined,
    async checkBroker() {
      if (!nats) return;
      const broker = brokerOf(nats);
      const url = namedUrl(broker.url.origin).href;
      checkSignIn(broker, [...hosts, ...(optionsFor({ url, catalog: url }).allowHosts ?? [])]);
      await (await import("../bindings/nats/connect.ts")).loadClient();
    },
    async readCard(agent) {
      const options = { ...optionsFor(agent), signal, timeout: CARD_TIMEOUT, limits: { messageBytes: CARD_BYTES } };
      const found = await readCardOn(platformFor(isOwnAddress(agent)), sourceOf(agent), options);
      if (JSON.stringify(found.json).length <= CARD_BYTES) return { ...found, endpoints: endpointsOf(found) };
      throw new A2AError("TOO_LARGE", `The card is larger than ${CARD_BYTES} bytes`);
    },
    connect(agent, options) {
      // The card is fetched anew, and a stranger's could by now lead to an agent that its callers may not use.
      function checkAddresses(found: FoundCard): void {
        if (isOwnAddress(agent) || endpointsOf(found).every((it) => agent.endpoints.includes(it))) return;
        throw new A2AError("UNAVAILABLE", "The agent's card has new addresses, which the hub has yet to accept");
      }
      const platform = platformFor(isOwnAddress(agent));
      const checkingPlatform: PlatformFor = async (...how) => ({ ...(await platform(...how)), checkAddresses });
      return connectTraced(checkingPlatform, sourceOf(agent), { ...optionsFor(agent), ...options });
    },
    readJson: (url, owner, { timeout = "30s", maxBytes } = {}) =>
      readJson(url, { ...optionsFor(owner), signal, timeout, maxBytes }),
    readCatalog: (url) => readCatalog(url, { ...optionsFor({ url, catalog: url }), signal }),
  };
}

/** Whether the operator typed the agent's address, which may therefore be private. */
function isOwnAddress({ publisher, catalog }: AgentLocation): boolean {
  return (publisher ?? catalog) === undefined;
}

/** A held card that posed as a catalog's entry would be followed to an address that nobody checked. */
function sourceOf({ url, held }: AgentLocation): AgentSource {
  return held ? { ...held, ...("identifier" in held && { identifier: undefined }) } : url;
}
