/** Serves a host's agents through a broker, and comes back to it after a break. */

import { setTimeout as sleep } from "node:timers/promises";
import { slugOf } from "../../agent/card.ts";
import { idOf } from "../../agent/profile.ts";
import { type BrokerOptions, brokerOf, checkSignIn, splitPath, tokenOf } from "../../bindings/nats/broker.ts";
import { dial } from "../../bindings/nats/dial.ts";
import { Link } from "../../bindings/nats/link.ts";
import { NameClaim } from "../../bindings/nats/name-claim.ts";
import {
  type NatsAgent,
  type NatsRules,
  type NatsServer,
  natsServer,
  type SeatedServer,
} from "../../bindings/nats/server.ts";
import { Uploads, WHOLE_REQUEST_FACTOR } from "../../bindings/uploads.ts";
import { backoffDelay } from "../../protocol/backoff.ts";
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

  /** A broker that is reached on loopback may still listen for everyone, as nats-server does by default. */
  async function connect(): Promise<Link> {
    const dialed = await dial(broker);
    const { host = "", cluster } = dialed.nats.info ?? {};
    const isLocal = isLoopback(dialed.socket.remoteAddress ?? "") && isLoopback(host) && !cluster;
    const open = allowAnonymous === true ? undefined : config.agents.find((agent) => !policyOf(agent));
    if (isLocal || !(open || config.singleUser)) return new Link(dialed, broker);
    await dialed.nats.close();
    throw new TypeError(
      open && !config.singleUser
        ? `The agent "${open.name}" has no auth, and the broker ${origin} can be reached from other machines. Give it auth, start the broker with -a 127.0.0.1, or choose that with allowAnonymous (--allow-anonymous).`
        : `singleUser shows every task to every caller, so it cannot be served at ${origin}`,
    );
  }

  const closing = new AbortController();
  const { signal } = closing;
  const seats = new Map<string, NameClaim>();
  let link = await connect();
  let server: SeatedServer | undefined;

  async function attend(): Promise<void> {
    link.hold();
    await Promise.all([...seats.values()].map((seat) => seat.attend(link)));
  }
  const clashAt = (name: string): string =>
    `Another process serves ${origin}/${name} and does not share this one's tasks, which are in ${store.location}`;
  try {
    for (const id of config.agents.map(idOf)) {
      const name = nameOf(slugOf(id));
      seats.set(name, new NameClaim(name, await markStore(store, id), signal));
    }
    await attend();
    for (const [name, seat] of seats) if (!seat.isFree) throw new TypeError(`${clashAt(name)}. ${REMEDY}`);
  } catch (error) {
    await link.close(error);
    throw error;
  }

  async function serve(host: Host, logger: Logger): Promise<void> {
    const rules = rulesOf(config, host);
    const agents = host.mounts.map((mount): NatsAgent => {
      const { identifier, type, ...summary } = summaryOf(mount.card(), "");
      const name = nameOf(mount.slug);
      const isSeated = (): boolean => seats.get(name)?.isFree === true;
      return { name, summary, isSeated, route: (...call) => routeAgent(mount, ["JSONRPC"], ...call) };
    });
    for (const [name, seat] of seats) {
      seat.onChange = () => {
        server?.review();
        if (seat.isFree) logger.info({ address: `${origin}/${name}` }, "The other process left, so this one serves");
        else logger.error({ reason: `${clashAt(name)}. ${REMEDY}` }, "No calls are taken from the broker");
      };
      if (!seat.isFree) seat.onChange();
    }
    async function subscribe(): Promise<void> {
      server = natsServer(link, agents, rules);
      await link.confirm();
    }
    async function comeBack(): Promise<void> {
      let last = "";
      for (let failures = 0; ; failures++) {
        await sleep(backoffDelay(RECONNECT_BACKOFF, failures), undefined, { signal });
        try {
          link = await connect();
          await attend();
          signal.throwIfAborted();
          return await subscribe();
        } catch (error) {
          await link.close(error);
          const reason = Object(error).message;
          if (reason !== last && !signal.aborted) logger.warn({ reason }, "The broker will be tried again");
          last = reason;
        }
      }
    }
    async function stay(): Promise<void> {
      for (await link.nats.closed(); !signal.aborted; await link.nats.closed()) {
        logger.warn({ broker: origin }, "The connection to the broker broke");
        await comeBack();
        logger.info({ broker: origin }, "Connected to the broker again");
      }
    }
    await subscribe();
    if (hasPort) logger.info({ addresses: agents.map(({ name }) => `${origin}/${name}`) }, "Also served on a broker");
    // Only the close makes it throw.
    stay().catch(() => {});
  }

  return {
    origin,
    serve,
    addressOf: (slug) => `${origin}/${nameOf(slug)}`,
    async withdraw() {
      closing.abort();
      await server?.withdraw();
    },
    close: () => server?.close() ?? link.close(undefined),
  };
}

function rulesOf({ limits, patience, addressHeader }: Config, { endpoint }: Host): NatsRules {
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
