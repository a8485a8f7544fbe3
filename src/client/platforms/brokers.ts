/** A client's way to agents on NATS brokers. It is loaded only for one. */
import { createPrivateKey } from "node:crypto";
import { parseReply } from "../../bindings/http/transport.ts";
import { type Broker, tokenOf } from "../../bindings/nats/broker.ts";
import { type NatsClient, natsClient } from "../../bindings/nats/client.ts";
import { loadClient } from "../../bindings/nats/connect.ts";
import type { AddressPolicy } from "../../bindings/network/address-policy.ts";
import { unbracketed } from "../../bindings/network/urls.ts";
import { isObject } from "../../protocol/decode.ts";
import { WIRE_LIMITS } from "../../protocol/limits.ts";
import { CARD_TYPE } from "../discovery/catalog-entry.ts";

/** The certificates of the option `tls` that apply to one address, as PEM text. */
export interface Certificates {
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly passphrase?: string;
}

interface BrokerAccess {
  /** The one that the user has credentials for. */
  readonly own: Broker | undefined;
  readonly addressPolicy: AddressPolicy;
  readonly certificates: Certificates | undefined;
}

export async function brokerAt(url: URL, { own, addressPolicy, certificates }: BrokerAccess): Promise<NatsClient> {
  await loadClient();
  const broker = own?.url.origin === url.origin ? own : { url };
  const tls = broker.tls ?? (certificates && withKeyDecrypted(certificates));
  return natsClient({ ...broker, tls }, () => {
    addressPolicy.checkBroker(url);
    // The NATS client does not tell which address it connects to, so the way that the host is written decides.
    addressPolicy.connected(url, unbracketed(url.hostname));
  });
}

/** The NATS client takes no passphrase. */
function withKeyDecrypted({ ca, cert, key, passphrase }: Certificates): Broker["tls"] {
  if (!key || passphrase === undefined) return { ca, cert, key };
  return { ca, cert, key: createPrivateKey({ key, passphrase }).export({ type: "pkcs8", format: "pem" }) };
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
