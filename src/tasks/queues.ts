/** The queues in which tasks wait. Their names are part of the store's format. */
import type { Owner, QueueStore } from "../store/ports/index.ts";

/** Stands for never, and still keeps those who wait in the order in which they began. */
export const CENTURY = 100 * 365 * 24 * 60 * 60 * 1000;
const MOST_COUNTED = 1_000_000;

/** Whose turn a task uses. Groups take turns with each other, and so do the members of a group. */
export type Share = readonly [group: string, member: string];

export function keyOfShare([group, member]: Share): string {
  return `${group}\0${member}`;
}

/** A task without one of these waits for its time, or has only just become ready. */
export type Queue =
  /** It waits for a place to run. */
  | { readonly kind: "new" | "underWay"; readonly share: Share }
  /** Its journal does not match the code of these replicas. Any other may try it at once, and these only when it is due. */
  | { readonly kind: "held"; readonly triedBy: readonly string[] }
  /** It may be what keeps killing its process, so it runs among no more than this many such tasks. */
  | { readonly kind: "suspect"; readonly among: number }
  /** It is woken when a slot under this step limit is about to be free, or else when it is due. */
  | { readonly kind: "limit"; readonly key: string; readonly max: number; readonly share: Share };

/** Whether its tasks have begun, and their code is known to be able to go on. */
export function isUnderWay(queue: Queue | undefined): boolean {
  return queue?.kind === "underWay" || queue?.kind === "limit";
}

export function nameOfQueue(queue: Queue): string {
  return JSON.stringify(queue);
}

export function queueNamed(name: string): Queue | undefined {
  return name === "" ? undefined : JSON.parse(name);
}

/** How many of an agent's tasks wait for a place, and how many are held. */
export async function countQueued(store: QueueStore, agent: string): Promise<{ waiting: number; held: number }> {
  const counts = { waiting: 0, held: 0 };
  for (const { name, length } of await store.queues({ agent, horizon: 0, limit: MOST_COUNTED })) {
    if (queueNamed(name)?.kind !== "held") counts.waiting += length;
    else
      counts.held += (
        await store.due({ agent, leased: false, queue: name, horizon: 2 * CENTURY, limit: MOST_COUNTED })
      ).length;
  }
  return counts;
}

/**
 * A tenant is a group of callers, if their credentials name it. A caller who may name any tenant in a request gets no
 * more turns by naming many: that caller is the group.
 */
export function shareOf({ tenant, caller }: Owner): Share {
  return tenant !== "" && tenantInCredentials(caller) === tenant ? [tenant, caller] : [caller, tenant];
}

/** A caller's key is the JSON of its scheme, id, issuer and tenant, and a tenant's key the JSON of its name. */
function tenantInCredentials(caller: string): string | undefined {
  return caller.startsWith("[") ? JSON.stringify(JSON.parse(caller)[3]) : undefined;
}
