// A throwaway nats-server on loopback, started from its installed program.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

export const NATS_MISSING =
  "nats-server is not installed, so that binding cannot be run. Install it with `apt install nats-server` or `brew install nats-server`.";

const program =
  [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"]
    .map((folder) => join(folder, "nats-server"))
    .find(existsSync) ?? "";

export const hasNats = program !== "";

export interface Nats {
  readonly url: string;
  readonly port: number;
  /** Kills it if it runs, and starts it on the same port, with this configuration if one is given. */
  restart(config?: string): Promise<void>;
  close(): Promise<void>;
}

/** @param config In the syntax of the server's configuration file. */
export async function startNats(config = ""): Promise<Nats> {
  const folder = mkdtempSync(join(tmpdir(), "holdfast-nats-"));
  writeFileSync(join(folder, "nats.conf"), config);
  let port = -1;
  let server: ChildProcess | undefined;
  const start = () =>
    new Promise<void>((resolve, reject) => {
      const child = spawn(program, ["-c", "nats.conf", "-a", "127.0.0.1", "-p", String(port)], { cwd: folder });
      server = child;
      let log = "";
      child.stderr.on("data", (text) => {
        log = log.slice(-2000) + text;
        port = Number(/client connections on 127\.0\.0\.1:(\d+)\s/.exec(log)?.[1] ?? port);
        if (log.includes("Server is ready")) resolve();
      });
      child.on("error", reject).on("close", () => reject(new Error(`nats-server did not start:\n${log}`)));
    });
  const kill = () => server?.kill("SIGKILL");
  const stop = async () => void (server && kill() && (await once(server, "close")));

  process.on("exit", kill);
  await start();
  return {
    url: `nats://127.0.0.1:${port}`,
    port,
    restart(changed = config) {
      writeFileSync(join(folder, "nats.conf"), changed);
      return stop().then(start);
    },
    async close() {
      await stop();
      process.off("exit", kill);
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
