/** Keeps the records of unfinished tasks up to date, for lists and webhooks, whether or not anyone is connected. */

import { LRUCache } from "lru-cache";
import type { Head } from "../../store/ports/index.ts";
import { Loop } from "../../system/loop.ts";
import { inTraceOf } from "../../tasks/trace.ts";
import { postpone } from "../../tasks/transitions.ts";
import type { Directory } from "../directory.ts";
import { isAt, slugIn, type TaskRecords } from "./records.ts";
import { abandoned, type Relay, refreshTask } from "./relay.ts";

const BATCH_SIZE = 256;
const MAX_MISSING_AGENTS = 10_000;
/** So that an agent that hangs holds up only its own tasks. */
const MAX_POLLS_PER_AGENT = 32;

export function firstPollDelay(hasWebhook: boolean): number {
  return hasWebhook ? 250 : 1000;
}

/** The longer a task has been quiet, the less often it is polled. One that waits for an answer changes through us. */
function nextPollDelay({ state }: Head, quiet: number, hasWebhook: boolean): number {
  const wait = state === "TASK_STATE_INPUT_REQUIRED" ? quiet : Math.min(quiet / 4, hasWebhook ? 5000 : 60_000);
  return Math.ceil(Math.max(wait, firstPollDelay(hasWebhook)));
}

interface PollerOptions {
  relayTo(slug: string): Relay | undefined;
  readonly directory: Directory;
  readonly abandonAfter: number;
}

export function pollTasks(records: TaskRecords, { relayTo, directory, abandonAfter }: PollerOptions): Loop {
  const { store, log, clock, poll, agentId: agent } = records.context;
  const polling = new Map<string, Set<string>>();

  /** By slug and tenant, when this replica first found the agent gone. An evicted entry only delays the failure. */
  const missed = new LRUCache<string, Map<string, number>>({ max: MAX_MISSING_AGENTS });
  directory.watch?.((slug) => missed.delete(slug));

  /** How much longer the agent has to come back. It may be moving, or not yet known to this replica. */
  function timeLeft(head: Head): number {
    const slug = slugIn(head);
    const times = missed.get(slug) ?? new Map<string, number>();
    const since = times.get(head.tenant) ?? clock.now();
    missed.set(slug, times.set(head.tenant, since));
    return since + abandonAfter - clock.now();
  }

  async function abandon({ id }: Head): Promise<void> {
    const loaded = await log.load(id);
    if (loaded) await records.update(loaded.record, abandoned(loaded.record));
  }

  async function pollTask(head: Head): Promise<void> {
    const slug = slugIn(head);
    const found = relayTo(slug);
    const relay = found && isAt(found.upstream.agent, head) ? found : undefined;
    if (relay) missed.get(slug)?.delete(head.tenant);
    const quiet = clock.now() - head.statusAt;
    const usual = nextPollDelay(head, quiet, (await store.webhooks(head.id)).length > 0);
    const left = relay ? Number.POSITIVE_INFINITY : timeLeft(head);
    const pause = left > 0 ? Math.ceil(Math.min(usual, left)) : usual;
    // Of several replicas, the one that puts the next poll off takes this one.
    if (!(await log.commit(postpone(head, pause)))) return;
    if (!relay) return left > 0 ? undefined : abandon(head);
    const active = polling.get(slug) ?? new Set();
    if (active.has(head.id) || active.size >= MAX_POLLS_PER_AGENT) return;
    polling.set(slug, active.add(head.id));
    log
      .load(head.id)
      .then(
        (loaded) => loaded && inTraceOf(loaded.record, () => refreshTask(relay, loaded.record, { historyLength: 0 })),
      )
      // The upstream client and the store have logged it, and the next poll is due anyway.
      .catch(() => {})
      .finally(() => {
        active.delete(head.id);
        if (active.size === 0) polling.delete(slug);
      });
  }

  const loop = new Loop(records.context, "Following unfinished tasks", async () => {
    const due = await store.due({ agent, leased: false, horizon: 0, limit: BATCH_SIZE });
    if (due.length > 0) await Promise.all((await store.heads(due.map(({ id }) => id))).map(pollTask));
    return due.length === BATCH_SIZE ? 0 : poll;
  });
  loop.within(0);
  return loop;
}
