/** From the flags that `serve` and `hub` share to their options. */
import type { Binding, ServeOptions, TlsOptions } from "../../index.ts";
import { CliError } from "../errors.ts";
import { readBytes } from "../input.ts";
import { readKey } from "../key-files.ts";
import type { MetricsFlags } from "../telemetry/settings.ts";

export interface ListenFlags extends MetricsFlags {
  port?: number;
  nats?: string;
  natsCreds?: string;
  host?: string;
  url?: string;
  hostname?: string[];
  allowAnonymous?: boolean;
  cors?: string[];
  tlsCert?: string;
  tlsKey?: string;
  tlsCa?: string;
  patience?: string;
  store?: string;
  allowHost?: string[];
  binding?: Binding[];
  acp?: boolean;
  legacy: boolean;
  lease?: string;
  drain?: string;
  retention?: string;
  audit?: ServeOptions["audit"];
  limit?: string[];
  cardKey?: string[];
  config?: string;
}

export async function optionsOf(flags: ListenFlags): Promise<ServeOptions & MetricsFlags> {
  const { allowHost, binding, legacy, hostname, limit = [], cardKey, natsCreds, ...rest } = flags;
  const { tlsCert, tlsKey, tlsCa, config, ...options } = rest;
  // Node would take an empty host, as from an unset shell variable, for every interface.
  if (flags.host?.trim() === "") throw new CliError("USAGE", "--host is empty");
  return {
    ...options,
    limits: Object.fromEntries(limit.map(limitOf)),
    nats: await readBroker(flags.nats, natsCreds),
    tls: await readTls({ tlsCert, tlsKey, tlsCa }),
    hostnames: hostname,
    bindings: binding,
    versions: legacy ? undefined : ["1.0"],
    allowHosts: allowHost,
    cardKeys: cardKey && (await Promise.all(cardKey.map(readKey))),
  };
}

async function readBroker(url: string | undefined, file: string | undefined): Promise<ServeOptions["nats"]> {
  if (file === undefined) return url;
  if (url === undefined) throw new CliError("USAGE", "--nats-creds needs --nats");
  return { url, creds: await readBytes(file) };
}

async function readTls({ tlsCert, tlsKey, tlsCa }: Partial<ListenFlags>): Promise<TlsOptions | undefined> {
  if ((tlsCert ?? tlsKey ?? tlsCa) === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined)
    throw new CliError("USAGE", "TLS needs both --tls-cert and --tls-key");
  const ca = tlsCa === undefined ? undefined : await readBytes(tlsCa);
  return { cert: await readBytes(tlsCert), key: await readBytes(tlsKey), ca };
}

function limitOf(text: string): [string, number] {
  const [, name, value] = /^(\w+)=(\d+)$/.exec(text) ?? [];
  if (name === undefined) throw new CliError("USAGE", `--limit must be like running=100, but is ${text}`);
  return [name, Number(value)];
}
