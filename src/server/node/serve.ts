import type { Agent } from "../../agent/define.ts";
import type { OutboundOptions } from "../../security/outbound.ts";
import type { Hosted } from "../control.ts";
import { createHost } from "../host.ts";
import { configure, type HostOptions } from "../options.ts";
import { openSupplies } from "../supplies.ts";
import { defaultStore, programFolder } from "./default-store.ts";
import { planSite, type SiteOptions } from "./site.ts";

export interface ServeOptions extends HostOptions, SiteOptions, OutboundOptions {
  /** 4100 by default. 0 picks a free one. */
  port?: number;
  /** `memory:`, `sqlite:PATH` or `postgresql://…`. By default SQLite under `.holdfast/` at the root of the package. */
  store?: string;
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
  const site = planSite(config, options);
  const supplies = await openSupplies(config, options, () => options.store ?? defaultStore(programFolder()));
  const { store, logger } = supplies;
  const { url, origin, isOwnName, listener } = await site.open(4100).catch(async (error: unknown) => {
    await supplies.release();
    throw error;
  });
  const host = createHost(config, { ...supplies, origin, isOwnName });
  listener.serve(host, { logger, tls: site.tls });
  if (options.store === undefined) logger.info({ store: store.location }, "Tasks are kept in the default store");

  let closing: Promise<void> | undefined;
  async function close(): Promise<void> {
    await host.close(config.drain);
    await listener.close();
    await supplies.release();
  }
  return { ...host.hosted, url, close: () => (closing ??= close()) };
}
