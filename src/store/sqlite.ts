import Database from "better-sqlite3";
import { memoryStore } from "./memory.ts";
import { cannotOpen, type SqlStore, sqlStore } from "./sql/store.ts";
import { checkAddon } from "./sqlite/addon.ts";
import { explain } from "./sqlite/failures.ts";
import { createPrivately } from "./sqlite/file.ts";
import { MIGRATIONS } from "./sqlite/migrations.ts";
import { DIALECT, statementRunner } from "./sqlite/statements.ts";
import { Writer } from "./sqlite/writer.ts";

/**
 * A store in the file at an absolute path. Writes go to a thread of their own, and reads use a second connection, so
 * that neither the event loop nor a read waits for the disk to sync.
 */
export async function sqliteStore(path: string): Promise<SqlStore> {
  checkAddon();
  const location = `sqlite:${path}`;
  const writer = new Writer(path);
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

  return sqlStore({
    ...DIALECT,
    location,
    async read(sql, parameters) {
      try {
        return run(sql, parameters);
      } catch (cause) {
        throw new Error(`Cannot read ${path}: ${explain(cause)}.`, { cause });
      }
    },
    write: (sql, parameters) => writer.request({ sql, parameters }),
    commit: (changes) => writer.request({ changes }),
    close() {
      // The last connection to close folds the write-ahead log into the file, which a read-only one cannot do.
      reader.close();
      return writer.close();
    },
  });
}

/** The memory store, which is bounded and quicker for tasks, with a database in memory for the other tables. */
export function sqliteInMemory(): SqlStore {
  checkAddon();
  const database = new Database(":memory:").exec(MIGRATIONS.join("\n"));
  const run = statementRunner(database);
  const query: SqlStore["db"]["read"] = async (sql, parameters) => run(sql, parameters);
  return { ...memoryStore(), db: { ...DIALECT, read: query, write: query }, close: async () => void database.close() };
}
