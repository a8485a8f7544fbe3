/** Serves a host's agents through a broker, and reconnects after a break. */

import { setTimeout as sleep } from "node:timers/promises";
import type { ServerInfo } from "@nats-io/transport-node";
import { slugOf } from "../../agent/card.ts";
import { idOf } from "../../agent/profile.ts";
import { type BrokerOptions, brokerOf, checkSignIn, splitPath, tokenOf } from "../../bindings/nats/broker.ts";
import { connectNats } from "../../bindings/nats/connect.ts";
import { BrokerConnection } from "../../bindings/nats/connection.ts";
import { NameClaim } from "../../bindings/nats/name-claim.ts";
import {
  type AgentSubscriptions,
  type NatsAgent,
  type NatsServer,
  type NatsServerOptions,
  natsServer,
} from "../../bindings/nats/server.ts";
import { unbracketed } from "../../bindings/network/urls.ts";
import { Uploads, WHOLE_REQUEST_FACTOR } from "../../bindings/uploads.ts";
import { backoffDelay } from "../../protocol/backoff.ts";
import { systemResolve } from "../../security/outbound.ts";
import { policyOf } from "../../security/policy.ts";
import type { Store } from "../../store/ports/index.ts";
import type { Logger } from "../../system/logger.ts";
import { type ExposureOptions, isLoopback } from "../exposure.ts";
import type { Host } from "../host.ts";
import { ArrivingBody, cutOff } from "../http/body.ts";
import { summaryOf } from "../http/catalog.ts";
import { routeAgent } from "../http/routes.ts";
import type { Config } from "../options.ts";
import { markStore } from "./store-marks.ts";

const RECONNECT_BACKOFF = { initial: 50, max: 2000, jitter: true };
const REMEDY =
  "Give both the same store (--store postgresql://…, or one SQLite file on one machine), stop the other first, " +
  "or serve under another name (nats://broker/NAME).";

/** A broker that has been connected to. */
export interface BrokerServer extends NatsServer {
  readonly origin: string;
  /** The address of the agent with this slug. */
  addressOf(slug: string): string;
  /** Resolves once calls can arrive. */
  serve(host: Host, logger: Logger): Promise<void>;
}

/**
 * @param hasPort Whether the agents are also served on a port.
 * @throws if one of them is served there already, from another store.
 */
export async function connectToBroker(
  given: string | BrokerOptions,
  config: Config,
  { allowAnonymous, allowHosts }: ExposureOptions & { allowHosts?: readonly string[] },
  hasPort: boolean,
  store: Store,
): Promise<BrokerServer> {
  const broker = brokerOf(given);
  checkSignIn(broker, allowHosts);
  const { origin, pathname } = broker.url;
  const chosen = splitPath(pathname);
  if (chosen.rest !== "/" || (chosen.name && config.agents.length > 1))
    throw new TypeError("The path of a broker's address is one name, for a server of one agent");
  const nameOf = (slug: string): string => chosen.name || splitPath(tokenOf(slug)).name;
  for (const agent of config.agents) {
    nameOf(slugOf(idOf(agent)));
    if (!hasPort && policyOf(agent)?.schemes.some((it) => it.declaration.mtlsSecurityScheme))
      throw new TypeError(`The agent "${agent.name}" asks for client certificates, which do not pass through a broker`);
  }

  async function connect(): Promise<BrokerConnection> {
    const nats = await connectNats(broker);
    const openAgent = allowAnonymous === true ? undefined : config.agents.find((agent) => !policyOf(agent));
    const mustBeLocal = openAgent !== undefined || config.singleUser;
    if (!mustBeLocal || (await isLocalBroker(broker.url, nats.info))) return new BrokerConnection(nats, broker);
    await nats.close();
    throw new TypeError(
      openAgent && !config.singleUser
        ? `The agent "${openAgent.name}" has no auth, and the broker ${origin} can be reached from other machines. Give it auth, start the broker with -a 127.0.0.1, or choose that with allowAnonymous (--allow-anonymous).`
        : `singleUser shows every task to every caller, so it cannot be served at ${origin}`,
    );
  }

  const closing = new AbortController();
  const { signal } = closing;
  const claims = new Map<string, NameClaim>();
  let connection = await connect();
  let server: AgentSubscriptions | undefined;

  async function announce(): Promise<void> {
    await Promise.all([...claims.values()].map((claim) => claim.announce(connection)));
  }
  const conflictAt = (name: string): string =>
    `Another process serves ${origin}/${name} and does not share this one's tasks, which are in ${store.location}`;
  try {
    for (const id of config.agents.map(idOf)) {
      const name = nameOf(slugOf(id));
      claims.set(name, new NameClaim(name, await markStore(store, id), signal));
    }
    await announce();
    for (const [name, claim] of claims) if (!claim.isHeld) throw new TypeError(`${conflictAt(name)}. ${REMEDY}`);
  } catch (error) {
    await connection.close(error);
    throw error;
  }

  async function serve(host: Host, logger: Logger): Promise<void> {
    const options = serverOptionsOf(config, host);
    const agents = host.mounts.map((mount): NatsAgent => {
      const { identifier, type, ...summary } = summaryOf(mount.card(), "");
      const name = nameOf(mount.slug);
      const holdsName = (): boolean => claims.get(name)?.isHeld === true;
      return { name, summary, holdsName, route: (...call) => routeAgent(mount, ["JSONRPC"], ...call) };
    });
    for (const [name, claim] of claims) {
      claim.onChange = () => {
        server?.refresh();
        if (claim.isHeld) logger.info({ address: `${origin}/${name}` }, "The other process left, so this one serves");
        else logger.error({ reason: `${conflictAt(name)}. ${REMEDY}` }, "No calls are taken from the broker");
      };
      if (!claim.isHeld) claim.onChange();
    }
    async function subscribe(): Promise<void> {
      server = natsServer(connection, agents, options);
      await connection.confirm();
    }
    async function reconnect(): Promise<void> {
      let last = "";
      for (let failures = 0; ; failures++) {
        await sleep(backoffDelay(RECONNECT_BACKOFF, failures), undefined, { signal });
        try {
          connection = await connect();
          await announce();
          signal.throwIfAborted();
          return await subscribe();
        } catch (error) {
          await connection.close(error);
          const reason = Object(error).message;
          if (reason !== last && !signal.aborted) logger.warn({ reason }, "The broker will be tried again");
          last = reason;
        }
      }
    }
    async function stayConnected(): Promise<void> {
      while (true) {
        await connection.nats.closed();
        if (signal.aborted) return;
        logger.warn({ broker: origin }, "The connection to the broker broke");
        await reconnect();
        logger.info({ broker: origin }, "Connected to the broker again");
      }
    }
    await subscribe();
    if (hasPort) logger.info({ addresses: agents.map(({ name }) => `${origin}/${name}`) }, "Also served on a broker");
    // Only the close makes it throw.
    stayConnected().catch(() => {});
  }

  return {
    origin,
    serve,
    addressOf: (slug) => `${origin}/${nameOf(slug)}`,
    async withdraw() {
      closing.abort();
      await server?.withdraw();
    },
    close: () => server?.close() ?? connection.close(undefined),
  };
}

/** A broker that is reached on loopback may still listen for everyone, as nats-server does by default. */
async function isLocalBroker(url: URL, info: ServerInfo | undefined): Promise<boolean> {
  if (!info || info.cluster || !isLoopback(info.host)) return false;
  const addresses = await systemResolve(unbracketed(url.hostname)).catch(() => []);
  return addresses.length > 0 && addresses.every((address) => isLoopback(address) || address === "0.0.0.0");
}

function serverOptionsOf({ limits, patience, addressHeader }: Config, { endpoint }: Host): NatsServerOptions {
  const uploads = new Uploads(limits.bufferedBytes);
  return {
    patience,
    calls: limits.connections,
    // No proxy stands between the broker and this server to vouch for it.
    ignoredHeader: addressHeader,
    expose: endpoint.expose,
    async text(source, declared, maxBytes) {
      const body = new ArrivingBody(declared, maxBytes, uploads);
      const until = Date.now() + patience * WHOLE_REQUEST_FACTOR;
      try {
        for (let piece = await source.read(); piece; piece = await source.read()) {
          if (Date.now() > until) throw cutOff();
          body.add(piece);
        }
        return body.text();
      } finally {
        body.release();
      }
    },
  };
}
