import { namesFile } from "../../client/addresses.ts";
import type { Client } from "../../client/client.ts";
import type { Clock } from "../clock.ts";

const CARD_LIFETIME = 5 * 60 * 1000;
const KEPT = 1000;

/** Sets an entry as the newest, and drops the oldest beyond the bound. */
function keep<V>(map: Map<string, V>, key: string, value: V): void {
  map.delete(key);
  map.set(key, value);
  for (const oldest of map.keys()) {
    if (map.size <= KEPT) break;
    map.delete(oldest);
  }
}

/** Clients for the agents that tasks delegate to. */
export class Peers {
  readonly #clock: Clock;
  readonly #connect: (url: string) => Promise<Client>;
  readonly #byUrl = new Map<string, { readonly client: Promise<Client>; readonly until: number }>();
  readonly #byTask = new Map<string, Client>();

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
    keep(this.#byUrl, url, { client, until: this.#clock.now() + CARD_LIFETIME });
    client.catch(() => this.#byUrl.delete(url));
    return client;
  }

  /** A handler's own client has the credentials that canceling its remote task takes. Those are never stored. */
  remember(url: string, taskId: string, client: Client): void {
    keep(this.#byTask, `${url} ${taskId}`, client);
  }

  async cancel(url: string, taskId: string): Promise<void> {
    const client = this.#byTask.get(`${url} ${taskId}`) ?? (await this.at(url));
    await client.cancelTask({ id: taskId }, { signal: AbortSignal.timeout(10_000) });
  }
}
