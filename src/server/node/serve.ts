import { isIPv6 } from "node:net";
import type { Agent } from "../../agent/define.ts";
import type { Arrival } from "../../bindings/endpoint.ts";
import type { OutboundOptions } from "../../security/outbound.ts";
import { hostnameOf } from "../browsers.ts";
import type { Hosted } from "../control.ts";
import { checkExposure, type ExposureOptions } from "../exposure.ts";
import { createHost } from "../host.ts";
import { configure, type HostOptions } from "../options.ts";
import { openSupplies } from "../supplies.ts";
import { defaultStore, programFolder } from "./default-store.ts";
import { Listener } from "./listener.ts";
import { checkTls, type TlsOptions } from "./tls.ts";

export interface ServeOptions extends HostOptions, ExposureOptions, OutboundOptions {
  /** 4100 by default. 0 picks a free one. */
  port?: number;
  /** 127.0.0.1 by default. */
  host?: string;
  /** `memory:`, `sqlite:PATH` or `postgresql://…`. By default SQLite under `.holdfast/` at the root of the package. */
  store?: string;
  /** Serves all bindings over TLS. */
  tls?: TlsOptions;
}

/** Agents being served. */
export interface Server extends Hosted {
  /** Where it listens. */
  readonly url: string;
}

/**
 * Serves an agent, or several, over JSON-RPC, HTTP+JSON and gRPC on one port.
 * @example const { url, close } = await serve(agent, { port: 0, store: "memory:" });
 */
export async function serve(agents: Agent | readonly Agent[], options: ServeOptions = {}): Promise<Server> {
  const config = configure(agents, options);
  const tls = options.tls && checkTls(options.tls);
  const scheme = tls ? "https" : "http";
  // Node takes an empty host, as an unset variable gives, for every interface.
  const address = options.host || "127.0.0.1";
  const isOwnName = checkExposure(config, options, {
    address,
    checksCertificates: tls?.pem.ca !== undefined,
    isCertified: (name) => tls?.leaf.checkHost(name) !== undefined,
  });
  if (config.cardKeys && !config.url && /^(0\.0\.0\.0|::)$/.test(address))
    throw new TypeError("A signed card names one address. To listen on every interface with cardKeys, give url too.");
  const supplies = await openSupplies(config, options, () => options.store ?? defaultStore(programFolder()));
  const { store, logger } = supplies;
  const listener = new Listener(config);
  const { port } = await listener.open(options.port ?? 4100, address).catch(async (error: unknown) => {
    await supplies.release();
    throw error;
  });

  const reachable = /^(0\.0\.0\.0|::)$/.test(address) ? "127.0.0.1" : address;
  const url = `${scheme}://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
  // The Host header is right where our own address is not: in a container, or behind a forwarded port.
  function origin(arrival?: Arrival): string {
    const named = arrival?.header("host") ?? "";
    const name = hostnameOf(named);
    return (name && isOwnName(name) && URL.parse(`${scheme}://${named}`)?.origin) || url;
  }
  const host = createHost(config, { ...supplies, origin, isOwnName });
  listener.serve(host, { logger, tls });
  if (options.store === undefined) logger.info({ store: store.location }, "Tasks are kept in the default store");

  let closing: Promise<void> | undefined;
  async function close(): Promise<void> {
    await host.close(config.drain);
    await listener.close();
    await supplies.release();
  }
  return { ...host.hosted, url, close: () => (closing ??= close()) };
}
