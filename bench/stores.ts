import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Nats, startNats } from "../test/support/nats-server.ts";
import { createDatabase, type Postgres, startPostgres } from "../test/support/postgres.ts";
import type { StoreKind } from "./scenarios.ts";

/** Gives each contender an empty store of its own, and a broker if it needs one. */
export class Stores {
  readonly #folder: string;
  #postgres: Promise<Postgres> | undefined;
  #nats: Promise<Nats> | undefined;

  constructor() {
    // The system's temporary folder is often in memory, where a sync costs nothing.
    this.#folder = mkdtempSync(join(import.meta.dirname, "stores-"));
  }

  /** Gives the store's URL. */
  async create(kind: StoreKind): Promise<string> {
    if (kind === "memory") return "memory:";
    if (kind === "sqlite") return `sqlite:${join(mkdtempSync(join(this.#folder, "sqlite-")), "tasks.db")}`;
    this.#postgres ??= startPostgres({ max_connections: 200 });
    return createDatabase((await this.#postgres).url);
  }

  async broker(): Promise<string> {
    this.#nats ??= startNats();
    return (await this.#nats).url;
  }

  async close(): Promise<void> {
    await (await this.#nats?.catch(() => undefined))?.close();
    rmSync(this.#folder, { recursive: true, force: true });
    await (await this.#postgres?.catch(() => undefined))?.close();
  }
}
