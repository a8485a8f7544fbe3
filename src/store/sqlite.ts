import Database from "better-sqlite3";
import type { HubStore } from "./ports/index.ts";
import type { OpenOptions } from "./progress.ts";
import type { Queries } from "./sql/driver.ts";
import { registryQueries } from "./sql/registry.ts";
import { cannotOpen, sqlStore } from "./sql/store.ts";
import { checkAddon } from "./sqlite/addon.ts";
import { explain } from "./sqlite/failures.ts";
import { createPrivately } from "./sqlite/file.ts";
import { logReader } from "./sqlite/log.ts";
import { MIGRATIONS } from "./sqlite/migrations.ts";
import { DIALECT, statementRunner } from "./sqlite/statements.ts";
import { WriterThread } from "./sqlite/writer.ts";

/**
 * A store in the file at an absolute path. Writes go to a thread of their own, and reads use a second connection, so
 * that neither the event loop nor a read waits for the disk to sync.
 */
export async function sqliteStore(path: string, options: OpenOptions): Promise<HubStore> {
  checkAddon();
  const location = `sqlite:${path}`;
  const writer = new WriterThread(path, options);
  let reader: Database.Database;
  try {
    createPrivately(path);
    await writer.request("open");
    reader = new Database(path, { readonly: true });
  } catch (error) {
    await writer.close();
    throw cannotOpen(location, error);
  }
  const run = statementRunner(reader);
  const log = logReader(reader);

  async function reading<T>(read: () => T): Promise<T> {
    try {
      return read();
    } catch (cause) {
      throw new Error(`Cannot read ${path}: ${explain(cause)}.`, { cause });
    }
  }

  return sqlStore({
    ...DIALECT,
    location,
    read: (sql, parameters) => reading(() => run(sql, parameters)),
    page: (id, range) => reading(() => log.page(id, range)),
    select: (heads, topics, lastMessages) => reading(() => log.select(heads, topics, lastMessages)),
    write: (sql, parameters) => writer.request({ sql, parameters }),
    commit: (changes) => writer.request({ changes }),
    close() {
      // The last connection to close folds the write-ahead log into the file, which a read-only one cannot do.
      reader.close();
      return writer.close();
    },
  });
}

/** A registry that lasts as long as the process, and searches as one in a file does. */
export function registryInMemory(): Pick<HubStore, "registry" | "close"> {
  checkAddon();
  const database = new Database(":memory:").exec(MIGRATIONS.join("\n"));
  const run = statementRunner(database);
  const query: Queries["read"] = async (sql, parameters) => run(sql, parameters);
  return {
    registry: registryQueries({ ...DIALECT, read: query, write: query }),
    close: async () => void database.close(),
  };
}
