import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "./client.ts";
import type { Database } from "./connection.ts";
import { schemaKey } from "./schema.ts";

const CHANNEL = "holdfast_changes";
/** A payload must stay under 8,000 bytes, and an id takes 37. */
const IDS_IN_A_PAYLOAD = 200;
/** The least time between two NOTIFY statements, each of which takes a lock on the whole server. */
const NOTIFY_INTERVAL = 5;
const RECONNECT_DELAY = 500;
/** In place of ids: the sender has begun to listen, and asks who else does. The answer is a payload with no ids. */
const GREETING = "?";

/**
 * Tells other processes which tasks this one has changed, and hears the same from them. Any hint may be lost. A process
 * that listens and has never heard another sends none: it is the only replica, or a pooler keeps them all deaf.
 */
export class Hints {
  readonly #database: Database;
  readonly #channel: string;
  readonly #sender = randomUUID();
  readonly #unsent = new Set<string>();
  readonly #watches = new Set<() => Promise<void>>();
  #sending: Promise<void> | undefined;
  #heardAnother = false;

  constructor(database: Database, schema: string) {
    const key = schemaKey(schema);
    this.#database = database;
    this.#channel = key === 0 ? CHANNEL : `${CHANNEL}_${key}`;
  }

  /** To be called once the change is committed. */
  changed(taskId: string): void {
    if (this.#watches.size > 0 && !this.#heardAnother) return;
    this.#unsent.add(taskId);
    this.#sending ??= this.#send();
  }

  watch(listener: (ids: readonly string[]) => void): () => void {
    let client: Client;
    let retry: NodeJS.Timeout | undefined;
    const connect = (): void => {
      const current = this.#database.newClient();
      client = current;
      const giveUp = (): void => void current.end();
      current.on("error", giveUp);
      current.once("end", () => {
        if (this.#watches.has(stop)) retry = setTimeout(connect, RECONNECT_DELAY);
      });
      current.on("notification", ({ payload = "" }) => {
        const [sender, ...ids] = payload.split(" ");
        if (sender === this.#sender || !this.#watches.has(stop)) return;
        this.#heardAnother = true;
        if (ids[0] === GREETING) this.#notify([this.#sender]).catch(() => {});
        else if (ids.length > 0) listener(ids);
      });
      current
        .connect()
        .then(() => current.query(`LISTEN ${this.#channel}`))
        .then(() => this.#notify([`${this.#sender} ${GREETING}`]))
        .catch(giveUp);
    };
    const stop = async (): Promise<void> => {
      if (!this.#watches.delete(stop)) return;
      clearTimeout(retry);
      const ended = client.end();
      client.destroy();
      await ended;
    };
    this.#watches.add(stop);
    connect();
    return () => void stop();
  }

  async close(): Promise<void> {
    await Promise.all([this.#sending, ...[...this.#watches].map((stop) => stop())]);
  }

  async #send(): Promise<void> {
    // Lets the rest of the batch join.
    await Promise.resolve();
    while (this.#unsent.size > 0) {
      const ids = [...this.#unsent];
      this.#unsent.clear();
      const payloads: string[] = [];
      while (ids.length > 0) payloads.push([this.#sender, ...ids.splice(-IDS_IN_A_PAYLOAD)].join(" "));
      await Promise.allSettled([this.#notify(payloads), sleep(NOTIFY_INTERVAL)]);
    }
    this.#sending = undefined;
  }

  #notify(payloads: readonly string[]): Promise<unknown> {
    return this.#database.pool.query("SELECT pg_notify($1, payload) FROM unnest($2::text[]) AS payload", [
      this.#channel,
      payloads,
    ]);
  }
}
