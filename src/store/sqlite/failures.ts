/** What SQLite's failures mean to whoever runs the server. The sentences have no capital and no full stop. */

export const DAMAGED =
  "the file is damaged, or is not a SQLite database. Restore it from a backup, or name another file";

export function explain(error: unknown): string {
  const code = codeOf(error);
  if (/^SQLITE_(NOTADB|CORRUPT)/.test(code)) return DAMAGED;
  if (code === "SQLITE_FULL") return "the disk is full. Free some space";
  // SQLite reports a quota, a limit on a file's size, and no room for the -shm file as plain I/O errors.
  if (/^SQLITE_IOERR_(WRITE|FSYNC|TRUNCATE|SHMOPEN|SHMSIZE)$/.test(code))
    return `the disk is full or failing (${code}). Free some space, or check the disk`;
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}
