import pg from "pg";

/** How to connect to the database at `url`, and its name without any secret. */
export function connectionTo(url: string): { config: pg.PoolConfig; location: string } {
  const config: pg.PoolConfig = {
    // pg 8 reads these three as verify-full, but warns at length that a later version will check less.
    connectionString: url.includes("uselibpqcompat=true")
      ? url
      : url.replace(/(?<=[?&]sslmode=)(prefer|require|verify-ca)(?=&|$)/, "verify-full"),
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
  // pg takes any other value, even "false", for TLS options, and ends the process in the handshake.
  if (/[?&]ssl=(?!(true|1|0|no-verify)(&|$))/.test(url))
    throw new Error("Cannot open the store: in place of ssl, give its URL sslmode=verify-full or sslmode=disable.");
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

/** A failure to connect, with its remedy where that lies in the URL. */
export function withRemedy(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  const remedy = /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)/.test(Object(error).code)
    ? "Add sslrootcert=FILE to its URL, with the certificate of the database's authority"
    : error.message.includes("does not support SSL")
      ? "On a network that you trust, use sslmode=disable"
      : undefined;
  return remedy ? new Error(`${error.message}. ${remedy}`, { cause: error }) : error;
}
