import type { ContextStore } from "./contexts.ts";
import type { KeyValueStore } from "./key-value.ts";
import type { ListStore } from "./lists.ts";
import type { LogStore } from "./log.ts";
import type { QueueStore } from "./queue.ts";
import type { RegistryStore } from "./registry.ts";
import type { RemovalStore } from "./removal.ts";
import type { WebhookStore } from "./webhooks.ts";

export type * from "./contexts.ts";
export type * from "./key-value.ts";
export type * from "./lists.ts";
export type * from "./log.ts";
export type * from "./queue.ts";
export type * from "./registry.ts";
export type * from "./removal.ts";
export type * from "./webhooks.ts";

/**
 * What Holdfast needs of storage: seven small ports over the same data. A store knows nothing of A2A's rules. It applies
 * guarded changes and answers queries. One contract suite checks all of its obligations.
 *
 * - Every string comes back as it went in. A `contextId` or a webhook's `id` may hold any UTF-16, NUL included; every
 *   other string is well-formed and has no NUL.
 * - Durations are milliseconds on the store's own clock. Instants (`statusAt`) are the engine's, and only compared.
 * - A size is the `length` of a string.
 * - A method that rejects may or may not have taken effect. It can be called again.
 */
export interface Store
  extends LogStore,
    ListStore,
    QueueStore,
    WebhookStore,
    KeyValueStore,
    ContextStore,
    RemovalStore {
  /** Where the data lives, for people to read. It holds no password. */
  readonly location: string;
  /** Set by a store that loses everything with its process: a value that no other store has. */
  readonly epoch?: string;
  /** Waits for writes under way, then frees everything. */
  close(): Promise<void>;
}

/** A store that a hub can use. */
export interface HubStore extends Store {
  readonly registry: RegistryStore;
}
