/** From the flags that `serve` and `hub` share to their options. */
import { readFileSync } from "node:fs";
import type { Binding, ServeOptions, TlsOptions } from "../index.ts";
import { Failure, given } from "./failure.ts";
import { readKey } from "./key-files.ts";
import type { MetricsFlags } from "./telemetry.ts";

export interface ListenFlags extends MetricsFlags {
  port?: number;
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
  legacy: boolean;
  lease?: string;
  drain?: string;
  retention?: string;
  limit?: string[];
  cardKey?: string[];
}

export async function optionsOf(flags: ListenFlags): Promise<ServeOptions & MetricsFlags> {
  const { allowHost, binding, legacy, hostname, limit = [], cardKey, ...options } = flags;
  // Node would take an empty host, as from an unset shell variable, for every interface.
  if (flags.host?.trim() === "") throw new Failure("USAGE", "--host is empty");
  return {
    ...options,
    limits: Object.fromEntries(limit.map(limitOf)),
    tls: readTls(flags),
    hostnames: hostname,
    bindings: binding,
    versions: legacy ? undefined : ["1.0"],
    allowHosts: allowHost,
    cardKeys: cardKey && (await Promise.all(cardKey.map(readKey))),
  };
}

function readTls({ tlsCert, tlsKey, tlsCa }: ListenFlags): TlsOptions | undefined {
  if ((tlsCert ?? tlsKey ?? tlsCa) === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined)
    throw new Failure("USAGE", "TLS needs both --tls-cert and --tls-key");
  const read = (flag: string, path: string): Buffer => given(`Cannot read ${flag} ${path}`, () => readFileSync(path));
  const ca = tlsCa === undefined ? undefined : read("--tls-ca", tlsCa);
  return { cert: read("--tls-cert", tlsCert), key: read("--tls-key", tlsKey), ca };
}

function limitOf(text: string): [string, number] {
  const [, name, value] = /^(\w+)=(\d+)$/.exec(text) ?? [];
  if (name === undefined) throw new Failure("USAGE", `--limit must be like running=100, but is ${text}`);
  return [name, Number(value)];
}
