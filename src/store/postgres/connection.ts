import pg from "pg";
import { authenticationRules } from "./authentication.ts";
import { Client, type ClientConfig } from "./client.ts";
import { oneOf, type Parameters, readParameters } from "./parameters.ts";
import type { SchemaRequest } from "./schema.ts";
import { tlsChoices } from "./tls.ts";

/** What a URL asks for. */
export interface Target {
  /** The store's name, without any secret. */
  readonly location: string;
  readonly schema: SchemaRequest;
  /** The ways to connect, in the order to try them. */
  readonly configs: readonly ClientConfig[];
}

export interface Database {
  readonly pool: pg.Pool;
  /** A client outside the pool, with the same settings. */
  newClient(): Client;
}

const NO_TLS = "does not support SSL";
/** No line of pg_hba.conf allows the connection. One may allow it with TLS, or without. */
const NOT_AUTHORIZED = "28000";

/** Reads a URL and libpq's variables. No error repeats the URL. */
export function targetOf(url: string): Target {
  try {
    // After an unescaped "/", "?" or "#", the rest of a password would pass for a name, and be shown as one.
    if (/\/\/.*[/?#].*@/s.test(url.replace(/[?&]\w+=[^&]*/g, ""))) throw malformed();
    const { parameters, connectionString } = readParameters(url);
    const { user, host, port, database = "" } = addressOf(connectionString);
    const address = host.includes(":") ? `[${host}]` : encodeURIComponent(host);
    const schema = parameters.schema ? `?schema=${encodeURIComponent(parameters.schema)}` : "";
    const choices = tlsChoices(parameters);
    // As in libpq, a Unix socket needs no TLS.
    const usable = host.startsWith("/") ? [false as const] : choices;
    return {
      location: `postgresql://${user ? `${user}@` : ""}${address}:${port}/${database}${schema}`,
      schema: {
        name: parameters.schema,
        newStore: oneOf(parameters, "new_store", ["true", "false"]) === "true",
        options: new URLSearchParams(connectionString.replace(/^[^?]*/, "")).get("options") || process.env.PGOPTIONS,
      },
      configs: usable.map((ssl) => ({
        connectionString,
        ssl,
        authentication: authenticationRules(parameters),
        sslnegotiation: (ssl && oneOf(parameters, "sslnegotiation", ["postgres", "direct"])) || "postgres",
        enableChannelBinding: ssl !== false && parameters.channel_binding !== "disable",
        fallback_application_name: "holdfast",
        // The timeouts are the client's: a pooler refuses the server's as start-up parameters.
        connectionTimeoutMillis: connectTimeout(parameters),
        query_timeout: 30_000,
        keepAlive: true,
        keepAliveInitialDelayMillis: 10_000,
        allowExitOnIdle: true,
      })),
    };
  } catch (error) {
    throw error instanceof Error ? new Error(`Cannot open the store: ${error.message}.`) : error;
  }
}

/** Connects in the first way that the server takes. Later connections keep to it, so TLS is never dropped. */
export async function connect({ configs }: Target): Promise<Database> {
  let failure: unknown;
  for (const config of configs) {
    const pool = new pg.Pool({ ...config, Client });
    // An idle connection has broken. The pool has dropped it, and makes another when one is needed.
    pool.on("error", () => {});
    try {
      await pool.query("SELECT 1");
      return { pool, newClient: () => new Client(config) };
    } catch (error) {
      await pool.end();
      const noTls = error instanceof Error && error.message.includes(NO_TLS);
      if (!noTls && !(error instanceof pg.DatabaseError && error.code === NOT_AUTHORIZED)) throw withRemedy(error);
      if (!noTls || failure === undefined) failure = error;
    }
  }
  throw withRemedy(failure);
}

function addressOf(connectionString: string): Pick<pg.Client, "user" | "host" | "port" | "database"> {
  if (/^[^/]*\/\/([^/?]*@)?[^/?@]*,[^/?@]*[/?]/.test(connectionString)) {
    throw new Error("its URL has several hosts. Give one name that always leads to the primary");
  }
  try {
    return new pg.Client({ connectionString, sslnegotiation: "postgres" });
  } catch {
    // pg's error might quote the URL.
    throw malformed();
  }
}

function connectTimeout({ connect_timeout = "10" }: Parameters): number {
  if (!/^\d{1,6}$/.test(connect_timeout)) throw new Error("connect_timeout (PGCONNECT_TIMEOUT) must be whole seconds");
  return Number(connect_timeout) * 1000;
}

function malformed(): Error {
  return new Error(
    "its URL is malformed. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded",
  );
}

/** A failure to connect, with its remedy where that lies in the URL. */
function withRemedy(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  const remedy = remedyFor(error);
  return remedy ? new Error(`${error.message}. ${remedy}`, { cause: error }) : error;
}

function remedyFor({ code = "", message }: NodeJS.ErrnoException): string | undefined {
  if (/SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)/.test(code))
    return "Add sslrootcert=FILE to its URL, with the certificate of the database's authority";
  if (message.includes(NO_TLS)) return "On a network that you trust, use sslmode=disable";
  if (/unsupported startup parameter.*(options|search_path)/.test(message))
    return "A pooler takes no options. To choose a schema, use schema=NAME";
  return undefined;
}
