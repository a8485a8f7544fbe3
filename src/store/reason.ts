const ADVICE: Record<string, string> = {
  ECONNREFUSED: "Start PostgreSQL, or correct the host and port",
  EACCES: "Change its permissions, or name another store",
  EROFS: "Name a store on a disk that can be written to",
};

/** Why a store failed and, where the system's words leave that open, what to do. */
export function reasonOf(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  const first: unknown = error instanceof AggregateError ? error.errors[0] : error;
  const message = first instanceof Error ? first.message : String(first);
  const advice = ADVICE[Object(first).code];
  return advice ? `${message}. ${advice}` : message;
}
