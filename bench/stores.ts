import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createDatabase, type Postgres, startPostgres } from "../test/support/postgres.ts";
import type { StoreKind } from "./scenarios.ts";

/** Gives each contender an empty store of its own. */
export class Stores {
  readonly #folder: string;
  #postgres: Promise<Postgres> | undefined;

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

  async close(): Promise<void> {
    rmSync(this.#folder, { recursive: true, force: true });
    await (await this.#postgres?.catch(() => undefined))?.close();
  }
}
