/** Which addresses a URL from a peer may lead to. These are the rules alone, so they also run where only `fetch` does. */
import ipaddr from "ipaddr.js";
import { ConnectionError } from "../transport.ts";
import { brokerUrl, type Destination, isLoopback, isThisMachine, portOf, unbracketed } from "./urls.ts";

/** A URL from a peer leads somewhere that it may not. */
export class ForbiddenAddressError extends ConnectionError {
  override readonly name: string = "ForbiddenAddressError";
  override readonly unsent: boolean = true;
  override readonly lasting: boolean = true;
}

type AddressKind = "public" | "private" | "loopback" | "reserved";
type HostMatcher = (host: string, port: string, protocol: string) => boolean;

/** Metadata services of clouds that lie within a private range. The others are link-local. */
const METADATA = ["fd00:ec2::254", "100.100.100.200"];

/** Of a name, only `localhost` shows what it stands for. */
function kindOf(host: string): AddressKind {
  if (!ipaddr.isValid(host)) return isLoopback({ hostname: host }) ? "loopback" : "public";
  const address = ipaddr.process(host);
  const range = address.range();
  if (range === "loopback" || /^(0\.0\.0\.0|::)$/.test(host)) return "loopback";
  if (METADATA.includes(address.toString())) return "reserved";
  if (range === "private" || range === "uniqueLocal" || range === "carrierGradeNat") return "private";
  // Global IPv6 addresses are in 2000::/3. The rest includes forms that embed an IPv4 address.
  const isGlobal = address.kind() === "ipv4" || address.match(ipaddr.parse("2000::"), 3);
  return range === "unicast" && isGlobal ? "public" : "reserved";
}

function parseAllowedHost(entry: string): HostMatcher {
  // It opens the broker to this binding alone, and not to a caller's webhook.
  const broker = brokerUrl(entry.trim());
  if (broker)
    return (host, port, protocol) =>
      host === unbracketed(broker.hostname) && port === broker.port && protocol === broker.protocol;
  if (ipaddr.isValidCIDR(entry)) {
    const [network, bits] = ipaddr.parseCIDR(entry);
    return (host) => {
      const address = ipaddr.isValid(host) ? ipaddr.process(host) : undefined;
      return address?.kind() === network.kind() && address.match(network, bits);
    };
  }
  const isIPv6 = ipaddr.IPv6.isValid(entry);
  const url = URL.parse(`http://${isIPv6 ? `[${entry}]` : entry}`);
  if (url?.pathname !== "/") {
    throw new TypeError(
      `${JSON.stringify(entry)} is not a host to allow. Give a name, an address, host:port or a range.`,
    );
  }
  const onlyPort = isIPv6 ? undefined : /:(\d+)$/.exec(entry)?.[1];
  return (host, port) => host === unbracketed(url.hostname) && (onlyPort === undefined || onlyPort === port);
}

/**
 * Public addresses and allowed hosts may be reached. A client also has the address that its user typed, and may reach
 * addresses of the kind that its card came from.
 */
export class AddressPolicy {
  readonly #allowedHosts: HostMatcher[];
  /** The address that the user gave to a client. */
  readonly #userChosen: Destination | undefined;
  /** Fixed by the first connection, so that a name which was public cannot turn private. */
  #userChosenKind: AddressKind | undefined;
  /** The kind of address that the card came from. */
  #cardKind: AddressKind | undefined;
  #hasCard = false;
  readonly #lastAddresses = new Map<string, string>();

  constructor(allowHosts: readonly string[] = [], userChosen?: Destination) {
    this.#allowedHosts = allowHosts.map(parseAllowedHost);
    this.#userChosen = userChosen;
  }

  /** Whether `allowHosts` has this name or address, at the destination's port. */
  allows(host: string, destination: Destination): boolean {
    return this.#allowedHosts.some((allows) => allows(host, portOf(destination), destination.protocol));
  }

  /** Those of a destination's addresses that may be connected to. Throws if there are none. */
  usable(destination: Destination, addresses: string[]): string[] {
    const host = unbracketed(destination.hostname);
    if (this.allows(host, destination)) return addresses;
    const usable = addresses.filter((address) => this.#isUsable(destination, address));
    if (usable.length > 0) return usable;
    if (isThisMachine(destination) && addresses.every((address) => kindOf(address) !== "loopback"))
      throw new ForbiddenAddressError(`${host} names this machine, but resolves to another`);
    throw new ForbiddenAddressError(
      `${host} is a private, loopback or link-local address. The operator can allow it with --allow-host (allowHosts).`,
    );
  }

  /**
   * The check before a `fetch`, which looks a name up by itself and hides where it connected. So a peer's name must have
   * no forbidden address now, and must use https: if its answer then changes, the private server that it leads to has
   * no certificate for it. Without `resolve`, a host is judged only by how it is written.
   */
  async permit(destination: Destination, resolve?: (hostname: string) => Promise<string[]>): Promise<void> {
    const host = unbracketed(destination.hostname);
    if (this.allows(host, destination)) return;
    this.usable(destination, [host]);
    if (!resolve || ipaddr.isValid(host) || isThisMachine(destination) || this.#isUserChosen(destination)) return;
    if (destination.protocol !== "https:")
      throw new ForbiddenAddressError(
        `Through fetch, a name is called only over https. The operator can allow ${host} with allowHosts.`,
      );
    for (const address of await resolve(host)) this.usable(destination, [address]);
  }

  /**
   * The check before a NATS connection. The NATS client looks a name up by itself, and does not bound what a broker
   * sends it. So a broker must be one that the user typed or allowed, or else a private address that a card from the same
   * kind of address gives with no name to look up.
   */
  checkBroker(broker: Destination): void {
    const host = unbracketed(broker.hostname);
    if (this.allows(host, broker)) return;
    if (this.#isUserChosen(broker) && broker.protocol === this.#userChosen?.protocol) return;
    const kind = kindOf(host);
    if (kind !== "public") this.usable(broker, [host]);
    const needsLookup = !ipaddr.isValid(host) && host !== "localhost";
    if (!needsLookup && kind !== "public" && kind === this.#cardKind) return;
    const origin = `${broker.protocol}//${broker.hostname}:${broker.port}`;
    throw new ForbiddenAddressError(
      `Only a broker that the operator names is used. The operator can allow "${origin}" with --allow-host (allowHosts).`,
    );
  }

  /** Is told of each connection. A card that passed through two kinds of address counts as public. */
  connected(destination: Destination, address: string): void {
    if (this.#hasCard || this.#userChosen === undefined) return;
    this.#lastAddresses.set(`${destination.hostname}:${portOf(destination)}`, address);
    const kind = kindOf(address);
    if (this.#isUserChosen(destination) && ipaddr.isValid(address)) this.#userChosenKind ??= kind;
    this.#cardKind ??= kind;
    if (kind !== this.#cardKind) this.#cardKind = "public";
  }

  /** Where the search for the card last found this destination. */
  lastAddress(destination: Destination): string | undefined {
    return this.#lastAddresses.get(`${destination.hostname}:${portOf(destination)}`);
  }

  /** From now on, connections say nothing about where the card came from. */
  cardFound(): void {
    this.#hasCard = true;
  }

  #isUsable(destination: Destination, address: string): boolean {
    const kind = kindOf(address);
    // Credentials go to a name such as `a.localhost` in clear text, and some resolvers ask the network about it.
    if (isThisMachine(destination) && kind !== "loopback") return false;
    if (kind === "public" || this.allows(address, destination)) return true;
    if (this.#isUserChosen(destination) && (this.#userChosenKind === undefined || kind === this.#userChosenKind))
      return true;
    return kind === this.#cardKind && kind !== "reserved";
  }

  #isUserChosen(destination: Destination): boolean {
    return (
      this.#userChosen !== undefined &&
      destination.hostname === this.#userChosen.hostname &&
      portOf(destination) === portOf(this.#userChosen)
    );
  }
}
