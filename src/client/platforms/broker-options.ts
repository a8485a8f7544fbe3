import type { BrokerOptions } from "../../bindings/nats/broker.ts";
import { checkOptions, type KnownOptions } from "../../protocol/options.ts";

const OPTIONS: KnownOptions<BrokerOptions> = {
  url: true,
  user: true,
  password: true,
  token: true,
  creds: true,
  inbox: true,
  tls: { ca: true, cert: true, key: true },
};

/** The option `nats`, which is an address or an object. */
export function checkBrokerOptions(nats: string | BrokerOptions | undefined): void {
  if (typeof nats !== "string") checkOptions("nats", nats, OPTIONS);
}
