import type { Applied } from "../store/ports/index.ts";
import { Ids } from "../system/ids.ts";
import { telemetry } from "../telemetry/switch.ts";
import type { TaskContext, TaskSettings } from "./context.ts";
import { keepHouse } from "./housekeeping.ts";
import { type LogSettings, TaskLog } from "./log.ts";
import { countQueued } from "./queues.ts";
import type { Write } from "./transitions.ts";
import { TaskViews } from "./views.ts";
import { type WebhookOperations, webhookOperations } from "./webhooks/configs.ts";
import { Outbox } from "./webhooks/outbox.ts";

/** The tasks under one name, with the work that goes on for them in the background: webhooks and retention. */
export interface OpenTasks {
  readonly context: TaskContext;
  readonly webhooks: WebhookOperations;
  /** Resolves once every webhook that is due has had its try. */
  settle(): Promise<void>;
  /** One round of deleting what has expired. */
  tidy(): Promise<void>;
  /** Goes on with webhooks for a part of `grace`. The store stays open. */
  close(grace: number): Promise<void>;
}

const WEBHOOK_GRACE = 1000;

export function openTasks(
  settings: TaskSettings,
  hooks: Partial<Pick<LogSettings, "announce" | "recordInMemory">> = {},
): OpenTasks {
  const { agentId, store, clock, logger } = settings;
  const ids = new Ids(clock);

  function announce(write: Write, applied: Applied): void {
    const { entries } = write;
    if (entries.length === 0) return;
    telemetry?.committed(
      agentId,
      entries.findLast((entry) => "status" in entry)?.status.state,
      entries.some((entry) => "crash" in entry),
    );
    if (applied.hooked) outbox.poke();
    hooks.announce?.(write, applied);
  }

  const log = new TaskLog({ store, clock, ids, logger, announce, recordInMemory: hooks.recordInMemory });
  const context = { ...settings, ids, log, views: new TaskViews(store) };
  const outbox = new Outbox(context);
  const housekeeping = keepHouse(context);
  const stopObserving = telemetry?.observe(agentId, {
    census: () => store.census(agentId),
    queued: () => countQueued(store, agentId),
  });

  return {
    context,
    webhooks: webhookOperations(context, () => outbox.poke()),
    settle: () => outbox.settle(),
    tidy: () => housekeeping.now(),
    async close(grace) {
      stopObserving?.();
      await Promise.all([outbox.close(Math.min(grace, WEBHOOK_GRACE)), housekeeping.stop()]);
    },
  };
}
