import type { Client } from "../index.ts";
import type { Access } from "./agents.ts";
import { connectTapped } from "./tap.ts";
import type { WireLog } from "./wire-log.ts";

/** A client keeps the card that it connected with, so it is given new calls for only this long. */
const FRESH = 30_000;

interface Shared {
  readonly client: Promise<Client>;
  /** The calls under way, and one more while it is fresh. */
  users: number;
}

/** Clients that write to the wire log, shared between the calls that are made in the same way. */
export class Clients {
  readonly #log: WireLog;
  readonly #fresh = new Map<string, Shared>();

  constructor(log: WireLog) {
    this.#log = log;
  }

  async use<T>(access: Access, background: boolean | undefined, work: (client: Client) => Promise<T>): Promise<T> {
    const key = `${Boolean(background)} ${access.key}`;
    const shared = this.#fresh.get(key) ?? this.#open(key, access, Boolean(background));
    shared.users++;
    try {
      return await work(await shared.client);
    } finally {
      release(shared);
    }
  }

  /** Later calls connect afresh. Each client is closed when its last call ends. */
  retire(): void {
    for (const shared of this.#fresh.values()) release(shared);
    this.#fresh.clear();
  }

  #open(key: string, access: Access, background: boolean): Shared {
    const shared = { client: connectTapped(access, { log: this.#log, background }), users: 1 };
    const retire = (): void => {
      if (this.#fresh.get(key) === shared && this.#fresh.delete(key)) release(shared);
    };
    shared.client.then(() => setTimeout(retire, FRESH).unref(), retire);
    this.#fresh.set(key, shared);
    return shared;
  }
}

function release(shared: Shared): void {
  if (--shared.users === 0) shared.client.then((client) => client.close()).catch(() => {});
}
