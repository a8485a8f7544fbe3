import { hasAsyncScopes } from "#platform";
import { runtime } from "#runtime";
import type { Agent } from "../agent/define.ts";
import { idOf } from "../agent/profile.ts";
import type { OutboundOptions } from "../security/outbound.ts";
import { signingKeys } from "../security/signatures/sign-card.ts";
import { holdStore } from "../store/given.ts";
import type { Store } from "../store/ports/index.ts";
import { loggingProgress } from "../store/progress.ts";
import { systemClock } from "../system/clock.ts";
import type { Logger } from "../system/logger.ts";
import { loadTelemetry } from "../telemetry/switch.ts";
import type { HostEnvironment } from "./host.ts";
import type { Config, HostOptions } from "./options.ts";

/** The store, the logger and the outbound connections that a host holds open, however requests reach it. */
export interface Resources extends Pick<HostEnvironment, "store" | "clock" | "logger" | "outbound" | "connect"> {
  release(): Promise<void>;
}

/** @param chosenStore Called once everything else has been checked, since a default store makes its folder. */
export async function openResources(
  { agents, cardKeys }: Config,
  { allowHosts, resolve, logger: given }: OutboundOptions & Pick<HostOptions, "logger">,
  chosenStore: () => string | Store,
): Promise<Resources> {
  if (!hasAsyncScopes && agents.some(({ durable }) => durable))
    throw new TypeError("A durable agent needs AsyncLocalStorage, and so Node, Bun or Deno");
  if (cardKeys) await signingKeys(cardKeys);
  await loadTelemetry();
  const outbound = runtime.outbound({ allowHosts, resolve });
  const logger = given ?? (await runtime.logger());
  const { store, release } = await holdStore(chosenStore(), (url) => runtime.openStore(url, loggingProgress(logger)));
  await reportUnserved(store, agents, logger).catch(async (error: unknown) => {
    await release();
    throw error;
  });
  return {
    store,
    logger,
    outbound,
    clock: systemClock,
    connect: (peer) => runtime.connect(peer, { allowHosts, resolve }),
    async release() {
      await Promise.all([outbound.close?.(), release()]);
    },
  };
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
