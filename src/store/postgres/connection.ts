import pg from "pg";

/** How to connect to the database at `url`, and its name without any secret. */
export function connectionTo(url: string): { config: pg.PoolConfig; location: string } {
  const config: pg.PoolConfig = {
    connectionString: url,
    fallback_application_name: "holdfast",
    // The timeouts are the client's: a pooler refuses the server's as start-up parameters.
    connectionTimeoutMillis: 10_000,
    query_timeout: 30_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    allowExitOnIdle: true,
  };
  // After an unescaped "/", "?" or "#", the rest of a password would pass for a name, and be shown as one.
  if (/\/\/.*[/?#].*@/s.test(url.replace(/[?&]\w+=[^&]*/g, ""))) throw malformed();
  try {
    const { user, host, port, database = "" } = new pg.Client(config);
    const address = host.includes(":") ? `[${host}]` : encodeURIComponent(host);
    return { config, location: `postgresql://${user ? `${user}@` : ""}${address}:${port}/${database}` };
  } catch (error) {
    // Only a certificate that cannot be read fails in a system call. Any other error might quote the URL.
    throw error instanceof Error && "syscall" in error
      ? new Error(`Cannot open the store: ${error.message}.`)
      : malformed();
  }
}

function malformed(): Error {
  return new Error(
    "Cannot open the store: its URL is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, " +
      "with special characters percent-encoded.",
  );
}
