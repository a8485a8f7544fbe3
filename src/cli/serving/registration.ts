import { setTimeout as sleep } from "node:timers/promises";
import { registerAgent } from "../../client/node.ts";
import type { Logger, Server } from "../../index.ts";
import { backoffDelay, isThisMachine, namedUrl } from "../../toolkit/index.ts";
import { CliError, messageOf, orUsageError } from "../errors.ts";
import { HUB_TOKEN } from "./hub-tokens.ts";
import { createLogger } from "./log.ts";
import { printAddresses } from "./run.ts";

/** Saying it again brings an agent back to a hub that has lost its store. */
const REFRESH_INTERVAL = 60_000;

/** Checks what it can at once, and gives what to do when the server has started. */
export function prepareRegistration(hub: string, allowHosts: readonly string[] = []): (server: Server) => void {
  const token = process.env[HUB_TOKEN]?.trim();
  if (!token) throw new CliError("USAGE", `--register needs the hub's token in ${HUB_TOKEN}`);
  const named = orUsageError("--register", () => namedUrl(hub));
  const isAllowed = allowHosts.some((host) => host === named.hostname || host === named.host);
  if (named.protocol === "http:" && !isAllowed && !isThisMachine(named)) {
    const hint = `Use https or, if you trust the network, add --allow-host ${named.host}.`;
    throw new CliError("USAGE", `${named.origin} is not encrypted, so it will not be sent the token`, { hint });
  }
  const options = { token, allowHosts: isAllowed ? [named.origin] : [] };

  /** A hub that is down or refuses is no reason to stop serving. */
  async function keepRegistered(url: string, logger: Logger): Promise<never> {
    let last = "";
    let failures = 0;
    for (;;) {
      try {
        const { slug } = await registerAgent(named, { url }, options);
        if (last !== slug) logger.info({ hub: named.origin, slug }, "Registered with the hub");
        last = slug;
        failures = 0;
      } catch (error) {
        const reason = messageOf(error);
        if (last !== reason)
          logger.warn({ agent: url, reason }, "Not registered with the hub. It will be tried again.");
        last = reason;
        failures++;
      }
      const wait = failures ? backoffDelay({ initial: 500, max: REFRESH_INTERVAL }, failures - 1) : REFRESH_INTERVAL;
      await sleep(wait, undefined, { ref: false });
    }
  }
  return (server) => {
    printAddresses(server);
    void createLogger().then((logger) => Promise.all(server.agents.map(({ url }) => keepRegistered(url, logger))));
  };
}
