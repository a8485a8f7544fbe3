import type { HubStore } from "../ports/index.ts";
import { reasonOf } from "../reason.ts";
import { flatten } from "./changes.ts";
import { contextQueries } from "./contexts.ts";
import type { Driver } from "./driver.ts";
import { listQueries } from "./lists.ts";
import { logQueries } from "./log.ts";
import { queueQueries } from "./queue.ts";
import { registryQueries } from "./registry.ts";
import { removalQueries } from "./removal.ts";
import { valueQueries } from "./values.ts";
import { webhookQueries } from "./webhooks.ts";

/** A store on a database whose format is up to date. */
export function sqlStore(db: Driver): HubStore {
  let closed: Promise<void> | undefined;
  return {
    location: db.location,
    commit: (changes) => db.commit(changes.map(flatten)),
    ...logQueries(db),
    ...queueQueries(db),
    ...listQueries(db),
    ...webhookQueries(db),
    ...removalQueries(db),
    ...valueQueries(db),
    ...contextQueries(db),
    registry: registryQueries(db),
    close: () => (closed ??= db.close()),
  };
}

/** The one form that a failure to open takes. */
export function cannotOpen(location: string, cause: unknown): Error {
  return new Error(`Cannot open the store ${location}: ${reasonOf(cause)}.`, { cause });
}
