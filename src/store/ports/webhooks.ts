/** Webhooks and their progress. Adding one is part of a commit. */
export interface WebhookStore {
  /** A task's webhooks, in any order. */
  webhooks(taskId: string): Promise<Webhook[]>;
  /** Removes a webhook, if it exists. */
  deleteWebhook(taskId: string, id: string): Promise<void>;
  /** An agent's webhooks that fall due within `horizon` and whose receiver is not excepted. Earliest first. */
  dueWebhooks(query: {
    agent: string;
    horizon: number;
    limit: number;
    except: readonly string[];
  }): Promise<DueWebhook[]>;
  /** Applies each update whose guards hold, and says which did. No two of a batch name the same webhook. */
  updateWebhooks(updates: readonly WebhookUpdate[]): Promise<boolean[]>;
}

/** A webhook is a cursor into its task's log. The entries past it are its outbox. */
export interface Webhook {
  readonly taskId: string;
  readonly id: string;
  /** Names the webhooks that hang together if one does. */
  readonly receiver: string;
  readonly config: string;
  /** The last entry that needs no more delivering. */
  readonly position: number;
  readonly fence: number;
  /** Attempts that have failed in a row. */
  readonly failures: number;
  /** When the first of them did, on the engine's clock; 0 without any. */
  readonly failingSince: number;
}

/** A webhook that has something to deliver. */
export interface DueWebhook extends Webhook {
  readonly dueIn: number;
}

/** Raises a webhook's fence by one and sets its progress. */
export interface WebhookUpdate extends Pick<Webhook, "taskId" | "id" | "position" | "failures" | "failingSince"> {
  readonly ifFence: number;
  /** `"idle"` is never if `position` has reached the end of the log, and now if the log has grown past it. */
  readonly dueIn: number | "idle";
}
