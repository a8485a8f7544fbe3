import Database from "better-sqlite3";
import { cannotOpen, type SqlStore, sqlStore } from "./sql/store.ts";
import { changeApplier } from "./sqlite/commit.ts";
import { createPrivately } from "./sqlite/file.ts";
import { MIGRATIONS } from "./sqlite/migrations.ts";
import { DIALECT, statementRunner } from "./sqlite/statements.ts";
import { Writer } from "./sqlite/writer.ts";

/**
 * A store in the file at an absolute path. Writes go to a thread of their own, and reads use a second connection, so
 * that neither the event loop nor a read waits for the disk to sync.
 */
export async function sqliteStore(path: string): Promise<SqlStore> {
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
    read: async (sql, parameters) => run(sql, parameters),
    write: (sql, parameters) => writer.request({ sql, parameters }),
    commit: (changes) => writer.request({ changes }),
    close() {
      // The last connection to close folds the write-ahead log into the file, which a read-only one cannot do.
      reader.close();
      return writer.close();
    },
  });
}

/** The same tables, lost with the process. Nothing waits for a disk, so one connection does it all. */
export function sqliteInMemory(): SqlStore {
  const db = new Database(":memory:").exec(MIGRATIONS.join("\n"));
  const run = statementRunner(db);
  const apply = changeApplier(db);
  const store = sqlStore({
    ...DIALECT,
    location: "memory:",
    read: async (sql, parameters) => run(sql, parameters),
    write: async (sql, parameters) => run(sql, parameters),
    commit: async (changes) => db.transaction((now: number) => changes.map((each) => apply(each, now)))(Date.now()),
    close: async () => void db.close(),
  });
  return { ...store, epoch: crypto.randomUUID() };
}
