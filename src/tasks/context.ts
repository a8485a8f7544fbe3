import type { BoundedFetch } from "../bindings/http/bounded-fetch.ts";
import type { StreamResponse, Task } from "../protocol/schema.ts";
import type { Caller } from "../security/scheme.ts";
import type { Owner, Store } from "../store/ports/index.ts";
import type { Clock } from "../system/clock.ts";
import type { Ids } from "../system/ids.ts";
import type { Logger } from "../system/logger.ts";
import type { Carrier } from "../telemetry/spans.ts";
import type { TaskLog } from "./log.ts";
import type { TaskViews } from "./views.ts";
import type { Keyring } from "./webhooks/keyring.ts";

/** How many renewals fall within one lease. */
export const RENEWALS = 3;

/** What it takes to keep tasks and call their webhooks. None of it needs an agent's code. Durations are in milliseconds. */
export interface TaskSettings {
  /** The name that the tasks are stored under. */
  readonly agentId: string;
  readonly store: Store;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly limits: { readonly webhooks: number };
  readonly lease: number;
  /** How often the store is asked for what no hint has announced. */
  readonly poll: number;
  /** How long finished tasks are kept. For ever, without it. */
  readonly retention?: number;
  readonly outbound: Outbound;
  /** By the version in which a webhook was registered. Any other is posted each event as it is. */
  readonly webhookEncoders?: Readonly<Record<string, WebhookEncoder>>;
  readonly keyring: Pick<Keyring, "sign">;
}

/** The tasks under one name, as an engine or a gateway has them. */
export interface TaskContext extends TaskSettings {
  readonly ids: Ids;
  readonly log: TaskLog;
  readonly views: TaskViews;
}

/** What the guards have established about a call. */
export interface Call {
  readonly owner: Owner;
  readonly caller: Caller | undefined;
  readonly extensions: readonly string[];
  /** The earlier version that the caller speaks, if it does. A webhook keeps it, to pick its encoder. */
  readonly version?: string;
  /** Its span, where it is traced. */
  readonly trace?: Carrier;
  /** Aborts when the caller goes away. Costly to read. */
  readonly signal: AbortSignal;
}

/** How a URL that a caller gave is reached. */
export interface Outbound {
  /** Rejects with the reason if the URL may not be called. */
  check(url: URL): Promise<void>;
  /** Gives the response's status. */
  post(url: URL, headers: Record<string, string>, body: string, signal: AbortSignal): Promise<number>;
  /** Reads a URL. Each redirect is checked, and `maxBytes` counts the bytes after decompression. */
  fetch: BoundedFetch;
}

export interface Payload {
  readonly contentType: string;
  readonly body: string;
}

/** Writes one call of a webhook, or gives `undefined` for an event that gets none. `load` reads the task as it is now. */
export type WebhookEncoder = (
  event: StreamResponse,
  load: () => Promise<Task | undefined>,
) => Promise<Payload | undefined>;
