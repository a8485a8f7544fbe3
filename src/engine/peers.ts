import { LRUCache } from "lru-cache";
import type { Client } from "../client/client.ts";
import { namesFile } from "../client/discovery/addresses.ts";
import type { Clock } from "../system/clock.ts";

/** How long the agent of a remote task may stay out of reach before the call fails. */
export const PATIENCE = 60 * 60 * 1000;
const CARD_LIFETIME = 5 * 60 * 1000;
const KEPT = { max: 1000 };

/** Clients for the agents that tasks delegate to. */
export class Peers {
  readonly #clock: Clock;
  readonly #connect: (url: string) => Promise<Client>;
  readonly #byUrl = new LRUCache<string, { readonly client: Promise<Client>; readonly until: number }>(KEPT);
  readonly #byTask = new LRUCache<string, Client>(KEPT);

  constructor(clock: Clock, connect: (url: string) => Promise<Client>) {
    this.#clock = clock;
    this.#connect = connect;
  }

  at(url: string): Promise<Client> {
    // A handler may pass on an address that its caller gave.
    if (namesFile(url)) return Promise.reject(new TypeError("task.call takes an address or a client, not a file"));
    const known = this.#byUrl.get(url);
    if (known && known.until > this.#clock.now()) return known.client;
    const client = this.#connect(url);
    this.#byUrl.set(url, { client, until: this.#clock.now() + CARD_LIFETIME });
    client.catch(() => this.#byUrl.delete(url));
    return client;
  }

  /** A handler's own client has the credentials that canceling its remote task takes. Those are never stored. */
  remember(url: string, taskId: string, client: Client): void {
    this.#byTask.set(`${url} ${taskId}`, client);
  }

  async cancel(url: string, taskId: string): Promise<void> {
    const client = this.#byTask.get(`${url} ${taskId}`) ?? (await this.at(url));
    await client.cancelTask({ id: taskId }, { signal: AbortSignal.timeout(10_000) });
  }
}
