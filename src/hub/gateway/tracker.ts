/** Keeps the records of unfinished tasks up to date, for lists and webhooks, whether or not anyone is connected. */

import { Loop } from "../../engine/loop.ts";
import { inTraceOf } from "../../engine/traced.ts";
import type { Head } from "../../store/port.ts";
import { isAt, type Ledger, slugIn } from "./ledger.ts";
import { look, type Relay } from "./relay.ts";

const AT_ONCE = 256;
/** So that an agent that hangs holds up only its own tasks. */
const AT_ONCE_FOR_ONE_AGENT = 32;

export function firstLook(isHooked: boolean): number {
  return isHooked ? 250 : 1000;
}

/** The longer a task has been quiet, the less often it is looked at. One that waits for an answer changes through us. */
function nextLook({ state }: Head, quiet: number, isHooked: boolean): number {
  const wait = state === "TASK_STATE_INPUT_REQUIRED" ? quiet : Math.min(quiet / 4, isHooked ? 5000 : 60_000);
  return Math.ceil(Math.max(wait, firstLook(isHooked)));
}

export function track(ledger: Ledger, relayTo: (slug: string) => Relay | undefined): Loop {
  const { store, log, clock, poll, agentId: agent } = ledger.core;
  const looking = new Map<string, Set<string>>();

  async function visit(head: Head): Promise<void> {
    const slug = slugIn(head);
    const found = relayTo(slug);
    const relay = found && isAt(found.line.agent, head) ? found : undefined;
    const quiet = clock.now() - head.statusAt;
    const usual = nextLook(head, quiet, (await store.webhooks(head.id)).length > 0);
    const assign = { leased: false, dueIn: relay ? usual : Math.max(usual, quiet) };
    // Of several replicas, the one that puts the next look off takes this one.
    if (!(await log.write({ taskId: head.id, ifDue: true, assign, entries: [] })) || !relay) return;
    const active = looking.get(slug) ?? new Set();
    if (active.has(head.id) || active.size >= AT_ONCE_FOR_ONE_AGENT) return;
    looking.set(slug, active.add(head.id));
    log
      .load(head.id)
      .then((loaded) => loaded && inTraceOf(loaded.record, () => look(relay, loaded.record, { historyLength: 0 })))
      // The line and the store have logged it, and the next look is due anyway.
      .catch(() => {})
      .finally(() => active.delete(head.id) && active.size === 0 && looking.delete(slug));
  }

  const loop = new Loop(ledger.core, "Following unfinished tasks", async () => {
    const due = await store.due({ agent, leased: false, horizon: 0, limit: AT_ONCE });
    if (due.length > 0) await Promise.all((await store.heads(due.map(({ id }) => id))).map(visit));
    return due.length === AT_ONCE ? 0 : poll;
  });
  loop.within(0);
  return loop;
}
