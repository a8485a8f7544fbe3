import { type Client, connect } from "../index.ts";
import type { AgentAccess } from "./agents.ts";
import type { WireLog } from "./wire-log.ts";

/** A client keeps the card that it connected with, so it is given new calls for only this long. */
const MAX_CLIENT_AGE = 30_000;

interface SharedClient {
  readonly client: Promise<Client>;
  /** The calls under way, and one more while it is fresh. */
  users: number;
}

/** Clients that write to the wire log, shared between the calls that are made in the same way. */
export class ClientPool {
  readonly #log: WireLog;
  readonly #fresh = new Map<string, SharedClient>();

  constructor(log: WireLog) {
    this.#log = log;
  }

  async use<T>(access: AgentAccess, background: boolean | undefined, work: (client: Client) => Promise<T>): Promise<T> {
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

  #open(key: string, access: AgentAccess, background: boolean): SharedClient {
    const onRequest = this.#log.listener(access, { background });
    // Someone who has just restarted their agent should not have to wait for a circuit breaker.
    const shared = { client: connect(access.url, { ...access.options, breaker: false, onRequest }), users: 1 };
    const retire = (): void => {
      if (this.#fresh.get(key) === shared && this.#fresh.delete(key)) release(shared);
    };
    shared.client.then(() => setTimeout(retire, MAX_CLIENT_AGE).unref(), retire);
    this.#fresh.set(key, shared);
    return shared;
  }
}

function release(shared: SharedClient): void {
  if (--shared.users === 0) shared.client.then((client) => client.close()).catch(() => {});
}
