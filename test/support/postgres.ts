// A throwaway PostgreSQL, started from its installed programs. Nothing here depends on Vitest.
import { type ChildProcess, execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

export const HOW_TO_INSTALL = "Install it with `apt install postgresql` or `brew install postgresql`.";

export interface Postgres {
  /** Of the database "postgres", as the superuser. */
  readonly url: string;
  /** Stops the server and keeps its data. With `crash`, it gets no time for a checkpoint. */
  stop(options?: { crash?: boolean }): Promise<void>;
  /** Stops it if it runs, and starts it on the same port. */
  restart(options?: { crash?: boolean }): Promise<void>;
  /** Stops it and deletes its data. */
  close(): Promise<void>;
}

/** The folder of the server's programs, if they are installed. */
export function findPostgres(): string | undefined {
  const debian = "/usr/lib/postgresql";
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  return [
    ...(process.env.PATH ?? "").split(delimiter),
    spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim(),
    ...versions.map((version) => join(debian, version, "bin")),
  ].find((folder) => folder && existsSync(join(folder, "initdb")) && existsSync(join(folder, "postgres")));
}

/** Starts a server on a free loopback port, with its default settings but for those given, and `files` beside its data. */
export async function startPostgres(
  settings: Record<string, string | number> = {},
  files: Record<string, string> = {},
): Promise<Postgres> {
  const programs = findPostgres();
  if (!programs) throw new Error(`PostgreSQL is not installed. ${HOW_TO_INSTALL}`);
  const folder = mkdtempSync(join(tmpdir(), "holdfast-postgres-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: idOfNobody("-u"), gid: idOfNobody("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { ...process.env, LC_ALL: "C" } };
  const password = randomBytes(12).toString("hex");
  writeFileSync(join(folder, "password"), password);
  const init = "-D data -U postgres -E UTF8 --auth=scram-sha-256 --pwfile=password --no-sync";
  await promisify(execFile)(join(programs, "initdb"), init.split(" "), options);
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(folder, "data", name), content, { mode: 0o600 });
    if (user) chownSync(join(folder, "data", name), user.uid, user.gid);
  }

  const port = await freePort();
  const all = { listen_addresses: "127.0.0.1", port, unix_socket_directories: "", ...settings };
  const flags = Object.entries(all).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  let server: ChildProcess | undefined;

  const start = () =>
    new Promise<void>((resolve, reject) => {
      const child = spawn(join(programs, "postgres"), ["-D", "data", ...flags], { ...options, stdio: "pipe" });
      server = child;
      let log = "";
      child.stderr.on("data", (text) => {
        log = log.slice(-2000) + text;
        if (log.includes("ready to accept connections")) resolve();
      });
      child.on("error", reject).on("close", () => reject(new Error(`PostgreSQL did not start:\n${log}`)));
    });
  const stop = async ({ crash = false } = {}) => {
    if (server?.kill(crash ? "SIGQUIT" : "SIGINT")) await once(server, "close");
  };
  const abandon = () => server?.kill("SIGQUIT");

  process.on("exit", abandon);
  await start();
  return {
    url: `postgresql://postgres:${password}@127.0.0.1:${port}/postgres`,
    stop,
    restart: (how) => stop(how).then(start),
    async close() {
      await stop({ crash: true });
      process.off("exit", abandon);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Makes an empty database on the server at `url`, and gives its URL. `options` end the CREATE DATABASE statement. */
export async function createDatabase(url: string, options = ""): Promise<string> {
  const name = `test_${randomBytes(8).toString("hex")}`;
  await runSql(url, `CREATE DATABASE ${name} ${options}`);
  return new URL(name, url).href;
}

/** Runs one statement on a connection of its own, and gives the rows. */
export async function runSql(url: string, sql: string, values?: unknown[]) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

function idOfNobody(flag: string): number {
  return Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}
