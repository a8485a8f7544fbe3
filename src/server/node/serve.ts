import type { Agent } from "../../agent/define.ts";
import type { BrokerOptions } from "../../bindings/nats/broker.ts";
import { checkBrokerOptions } from "../../client/connect-options.ts";
import { checkOptions, type KnownOptions } from "../../protocol/options.ts";
import type { OutboundOptions } from "../../security/outbound.ts";
import { checkStore } from "../../store/given.ts";
import type { Store } from "../../store/ports/index.ts";
import type { Hosted } from "../control.ts";
import { createHost, type Host } from "../host.ts";
import { AGENT_HINTS, configure, HOST_OPTIONS, type HostOptions } from "../options.ts";
import { openResources } from "../resources.ts";
import { defaultStore, programFolder } from "./default-store.ts";
import { LISTEN_OPTIONS, type ListenOptions, type OpenListener, planListener } from "./listen-plan.ts";
import type { BrokerServer } from "./nats.ts";

/** Where `serve` listens, where it keeps tasks, and whom it lets in. */
export interface ServeOptions extends HostOptions, ListenOptions, OutboundOptions {
  /** 4100 by default. 0 picks a free one. */
  port?: number;
  /** A NATS broker to answer through. Then no port is opened, unless `port`, `host`, `url`, `tls` or `acp` is given too. */
  nats?: string | BrokerOptions;
  /**
   * `memory:`, `sqlite:PATH`, `postgresql://…`, or a store that you close yourself. By default SQLite under
   * `.holdfast/` at the root of the package.
   */
  store?: string | Store;
}

const OPTIONS: KnownOptions<ServeOptions> = { ...LISTEN_OPTIONS, ...HOST_OPTIONS, store: true, nats: true };

/** Agents being served. */
export interface Server extends Hosted {
  /** Where it listens or, without a port, its broker. */
  readonly url: string;
  /** The NATS broker that it answers through, without credentials. */
  readonly broker?: string;
}

/**
 * Serves an agent, or several, over JSON-RPC, HTTP+JSON and gRPC on one port, or through a NATS broker.
 * @example const { url, close } = await serve(agent, { port: 0, store: "memory:" });
 */
export async function serve(agents: Agent | readonly Agent[], options: ServeOptions = {}): Promise<Server> {
  checkOptions("serve", options, OPTIONS, AGENT_HINTS);
  checkBrokerOptions(options.nats);
  checkStore(options.store);
  const config = configure(agents, options);
  const { nats } = options;
  const asksForPort = (options.port ?? options.host ?? options.url ?? options.tls) !== undefined;
  const hasPort = nats === undefined || config.acp || asksForPort;
  const plan = hasPort ? planListener(config, options) : undefined;
  const resources = await openResources(config, options, () => options.store ?? defaultStore(programFolder()));
  const { store, logger } = resources;
  let brokerServer: BrokerServer | undefined;
  let open: OpenListener | undefined;
  let host: Host | undefined;

  let closing: Promise<void> | undefined;
  async function close(hasCrashed?: boolean): Promise<void> {
    if (brokerServer) await brokerServer.withdraw();
    await host?.close(config.drain, hasCrashed);
    await Promise.all([open?.listener.close(), brokerServer?.close()]);
    await resources.release();
  }

  try {
    if (nats !== undefined)
      brokerServer = await (await import("./nats.ts")).connectToBroker(nats, config, options, hasPort, store);
    open = await plan?.open(4100);
    const url = open?.url ?? brokerServer?.origin ?? "";
    const { origin = () => url, isOwnName = () => false } = open ?? {};
    const bindings = open ? config.bindings : [];
    host = createHost({ ...config, bindings }, { ...resources, origin, isOwnName, onBroker: brokerServer?.addressOf });
    open?.listener.serve(host, { logger, tls: plan?.tls });
    await brokerServer?.serve(host, logger);
    if (options.store === undefined) logger.info({ store: store.location }, "Tasks are kept in the default store");
    return { ...host.hosted, url, broker: brokerServer?.origin, close: (how) => (closing ??= close(how?.crashed)) };
  } catch (error) {
    await close();
    throw error;
  }
}
