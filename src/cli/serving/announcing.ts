import { setTimeout as sleep } from "node:timers/promises";
import { namedUrl } from "../../client/discovery/addresses.ts";
import { registerAgent } from "../../client/registry/node-unchecked.ts";
import type { Logger, Server } from "../../index.ts";
import { backoffDelay } from "../../protocol/backoff.ts";
import { isLoopback } from "../../server/exposure.ts";
import { Failure, given, messageOf } from "../failure.ts";
import { HUB_TOKEN } from "./hub-tokens.ts";
import { createLogger } from "./log.ts";
import { announce } from "./run.ts";

/** Saying it again brings an agent back to a hub that has lost its store. */
const AGAIN = 60_000;

/** Checks what it can at once, and gives what to do when the server has started. */
export function announcingTo(hub: string, allowHosts: readonly string[] = []): (server: Server) => void {
  const token = process.env[HUB_TOKEN]?.trim();
  if (!token) throw new Failure("USAGE", `--register needs the hub's token in ${HUB_TOKEN}`);
  const named = given("--register", () => namedUrl(hub));
  const isAllowed = allowHosts.some((host) => host === named.hostname || host === named.host);
  if (named.protocol === "http:" && !isAllowed && !isLoopback(named.hostname.replace(/[[\]]/g, ""))) {
    const hint = `Use https or, if you trust the network, add --allow-host ${named.host}.`;
    throw new Failure("USAGE", `${named.origin} is not encrypted, so it will not be sent the token`, { hint });
  }
  const options = { token, allowHosts: isAllowed ? [named.origin] : [] };

  /** A hub that is down or refuses is no reason to stop serving. */
  async function keepAnnouncing(url: string, logger: Logger): Promise<never> {
    let last = "";
    let failures = 0;
    for (;;) {
      try {
        const { slug } = await registerAgent(named, { url }, options);
        if (last !== slug) logger.info({ hub: named.origin, slug }, "Registered with the hub");
        [last, failures] = [slug, 0];
      } catch (error) {
        const reason = messageOf(error);
        if (last !== reason)
          logger.warn({ agent: url, reason }, "Not registered with the hub. It will be tried again.");
        [last, failures] = [reason, failures + 1];
      }
      const wait = failures ? backoffDelay({ initial: 500, max: AGAIN }, failures - 1) : AGAIN;
      await sleep(wait, undefined, { ref: false });
    }
  }
  return (server) => {
    announce(server);
    const logger = createLogger();
    for (const { url } of server.agents) void keepAnnouncing(url, logger);
  };
}
