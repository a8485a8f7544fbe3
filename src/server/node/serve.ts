import { isIPv6 } from "node:net";
import type { Agent } from "../../agent/define.ts";
import { idOf } from "../../agent/profile.ts";
import type { Arrival } from "../../bindings/endpoint.ts";
import { connect } from "../../client/node.ts";
import { systemClock } from "../../engine/clock.ts";
import type { Logger } from "../../engine/settings.ts";
import { OutboundGuard, type OutboundOptions } from "../../security/outbound.ts";
import { signingKeys } from "../../security/signatures/sign-card.ts";
import { openStore } from "../../store/open.ts";
import type { Store } from "../../store/port.ts";
import { hostnameOf } from "../browsers.ts";
import type { Control } from "../control.ts";
import { createHost } from "../host.ts";
import { configure, type HostOptions } from "../options.ts";
import { defaultStore, programFolder } from "./default-store.ts";
import { checkExposure, type ExposureOptions } from "./exposure.ts";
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
export interface Server extends Control {
  /** Where it listens. */
  readonly url: string;
  /** Each agent's public address. */
  readonly agents: readonly { readonly name: string; readonly url: string }[];
  /** Where its tasks are kept. */
  readonly store: string;
  /** Refuses new work, lets running tasks end for the `drain` time, and frees everything. */
  close(): Promise<void>;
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
  const isOwnName = checkExposure(config, options, address, tls);
  if (config.cardKeys) {
    await signingKeys(config.cardKeys);
    if (!config.url && /^(0\.0\.0\.0|::)$/.test(address))
      throw new TypeError("A signed card names one address. To listen on every interface with cardKeys, give url too.");
  }
  const outbound = new OutboundGuard(options);
  const logger = options.logger ?? (await defaultLogger());
  const store = await openStore(options.store ?? defaultStore(programFolder()));
  const listener = new Listener(config);
  const { port } = await reportUnserved(store, config.agents, logger)
    .then(() => listener.open(options.port ?? 4100, address))
    .catch(async (error: unknown) => {
      await store.close();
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
  const host = createHost(config, {
    store,
    logger,
    outbound,
    origin,
    isOwnName,
    connect: (peer) => connect(peer, { allowHosts: options.allowHosts, resolve: options.resolve }),
    clock: systemClock,
  });
  listener.serve(host, { logger, tls });
  if (options.store === undefined) logger.info({ store: store.location }, "Tasks are kept in the default store");

  let closing: Promise<void> | undefined;
  async function close(): Promise<void> {
    await host.close(config.drain);
    await listener.close();
    await Promise.all([outbound.close(), store.close()]);
  }
  return {
    ...host.control,
    url,
    agents: host.agents.map(({ name, url }) => ({ name, url })),
    store: store.location,
    close: () => (closing ??= close()),
  };
}

async function defaultLogger(): Promise<Logger> {
  const { pino } = await import("pino");
  return pino<never>(
    { base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    process.stderr,
  );
}

/** Renaming an agent strands its tasks. They are left as they are, for whoever serves that agent. */
async function reportUnserved(store: Store, agents: readonly Agent[], logger: Logger): Promise<void> {
  for (const [agent, tasks] of await store.unfinished()) {
    if (agents.some((served) => idOf(served) === agent)) continue;
    logger.warn(
      { agent, tasks },
      "The store has unfinished tasks of an agent that this process does not serve. If it was renamed, give it its old name as its id.",
    );
  }
}
