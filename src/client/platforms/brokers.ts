/** A client's way to agents on NATS brokers. It is loaded only for one. */
import type { SecureContext } from "node:tls";
import { parseReply } from "../../bindings/http/transport.ts";
import { type Broker, tokenOf } from "../../bindings/nats/broker.ts";
import { type NatsClient, natsClient } from "../../bindings/nats/client.ts";
import { loadClient } from "../../bindings/nats/dial.ts";
import type { AddressPolicy } from "../../bindings/network/address-policy.ts";
import { isObject } from "../../protocol/decode.ts";
import { WIRE_LIMITS } from "../../protocol/limits.ts";
import type { OutboundGuard } from "../../security/outbound.ts";
import { CARD_TYPE } from "../discovery/catalog-entry.ts";

interface BrokerAccess {
  /** The one that the user has credentials for. */
  readonly own: Broker | undefined;
  readonly guard: OutboundGuard;
  readonly addressPolicy: AddressPolicy;
  readonly secureContext: SecureContext | undefined;
}

export async function brokerAt(
  url: URL,
  { own, guard, addressPolicy, secureContext }: BrokerAccess,
): Promise<NatsClient> {
  await loadClient();
  const broker = own?.url.origin === url.origin ? own : { url };
  const way = { addresses: () => guard.addresses(url), secureContext };
  return natsClient(broker, way, (address) => addressPolicy.connected(url, address));
}

/** A broker's agents as a catalog's entries. An answer chooses a name on that broker, and never an address. */
export async function catalogOf(broker: NatsClient, url: URL, signal?: AbortSignal): Promise<unknown[]> {
  const byName = new Map<string, unknown>();
  for (const text of await broker.discover(signal)) {
    const answer =
      text.length < 2 ** 20 ? parseReply(text, { ...WIRE_LIMITS, nesting: Infinity }, JSON.parse) : undefined;
    if (!isObject(answer)) continue;
    const { name, displayName = name, description, version, tags, capabilities, representativeQueries } = answer;
    if (typeof name !== "string" || !/^([\w-]|%[\dA-F]{2}){1,1000}$/.test(name)) continue;
    byName.set(name, {
      identifier: `urn:air:${tokenOf(url.hostname).replaceAll("%2E", ".")}:${name}`,
      type: CARD_TYPE,
      url: `${url.origin}/${name}`,
      ...{ displayName, description, version, tags, capabilities, representativeQueries },
    });
  }
  return [...byName.keys()].sort().map((name) => byName.get(name));
}
