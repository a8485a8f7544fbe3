import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { dirname } from "node:path";
import { type Agent, type Binding, type Logger, type Server, serve, type TlsOptions } from "../../index.ts";
import { defaultStore } from "../../server/node/default-store.ts";
import { loadAgents, locate } from "../agent-files.ts";
import { Failure, given } from "../failure.ts";
import { createLogger } from "../log.ts";
import type { McpServerFlags } from "../mcp-agent.ts";
import { shellWord } from "../terminal.ts";
import { TextForm } from "../text-form.ts";

interface ServeFlags extends McpServerFlags {
  port?: number;
  host?: string;
  url?: string;
  hostname?: string[];
  allowAnonymous?: boolean;
  cors?: string[];
  tlsCert?: string;
  tlsKey?: string;
  tlsCa?: string;
  patience?: string;
  store?: string;
  allowHost?: string[];
  binding?: Binding[];
  legacy: boolean;
  lease?: string;
  drain?: string;
  retention?: string;
  limit?: string[];
}

/** Serves the agents of these files or, with `--mcp`, the MCP server that the words name. */
export async function serveFiles(words: string[], all: ServeFlags): Promise<void> {
  const { mcp, mcpEnv, mcpHeader, mcpTool, mcpName, ...flags } = all;
  if (!mcp) {
    if (mcpEnv ?? mcpHeader ?? mcpTool ?? mcpName) throw new Failure("USAGE", "The --mcp-… flags need --mcp");
    const paths = words.map(locate);
    return serveAgents(await loadAgents(paths), paths.map(dirname), flags);
  }
  const { agent, skills } = await (await import("../mcp-agent.ts")).mcpAgent(words, all);
  await serveAgents([agent], [process.cwd()], flags).finally(skills.close);
}

/** Serves until a signal comes, then drains. */
async function serveAgents(agents: Agent[], folders: string[], flags: ServeFlags): Promise<void> {
  const { allowHost, binding, legacy, hostname: hostnames, limit = [], ...options } = flags;
  // Node would take an empty host, as from an unset shell variable, for every interface.
  if (flags.host?.trim() === "") throw new Failure("USAGE", "--host is empty");
  const limits = Object.fromEntries(limit.map(limitOf));
  const tls = readTls(flags);

  const logger = createLogger();
  // A log's reader that has gone away is no reason to drop the running tasks.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  process.on("unhandledRejection", (err) => logger.error({ err }, "A promise was rejected, and nothing awaited it"));
  const store = flags.store ?? sharedStore(folders);
  const server = await serve(agents, {
    ...options,
    store,
    limits,
    tls,
    hostnames,
    logger,
    bindings: binding,
    versions: legacy ? undefined : ["1.0"],
    allowHosts: allowHost,
  })
    // That is how `serve` refuses an option.
    .catch((cause: unknown) => {
      if (cause instanceof TypeError || cause instanceof RangeError) throw new Failure("USAGE", cause.message);
      throw cause;
    });

  const stop = reasonToStop(logger);
  announce(server);
  const reason = await stop;
  logger.info({ reason }, "Letting running tasks finish. Another signal stops at once.");
  await server.close();
  if (reason === "exception") throw new Failure("INTERNAL", "Stopped after an uncaught exception");
}

function readTls({ tlsCert, tlsKey, tlsCa }: ServeFlags): TlsOptions | undefined {
  if ((tlsCert ?? tlsKey ?? tlsCa) === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined)
    throw new Failure("USAGE", "TLS needs both --tls-cert and --tls-key");
  const read = (flag: string, path: string): Buffer => given(`Cannot read ${flag} ${path}`, () => readFileSync(path));
  const ca = tlsCa === undefined ? undefined : read("--tls-ca", tlsCa);
  return { cert: read("--tls-cert", tlsCert), key: read("--tls-key", tlsKey), ca };
}

function limitOf(text: string): [string, number] {
  const [, name, value] = /^(\w+)=(\d+)$/.exec(text) ?? [];
  if (name === undefined) throw new Failure("USAGE", `--limit must be like running=100, but is ${text}`);
  return [name, Number(value)];
}

/** Choosing by the first file would lose every task when the files are named in another order. */
function sharedStore(folders: string[]): string {
  const [store, ...others] = new Set(folders.map(defaultStore));
  if (store !== undefined && others.length === 0) return store;
  throw new Failure("USAGE", "The files are in different packages, so they have no default store in common", {
    hint: "Choose one, such as --store sqlite:tasks.db",
  });
}

function reasonToStop(logger: Logger): Promise<"SIGTERM" | "SIGINT" | "exception"> {
  return new Promise((resolve) => {
    let signalled = false;
    for (const signal of ["SIGTERM", "SIGINT"] as const) {
      process.on(signal, () => {
        if (signalled) process.exit(128 + constants.signals[signal]);
        signalled = true;
        resolve(signal);
      });
    }
    // Unlike a rejection, it may have cut through any code, so the process is not trusted with new work.
    process.on("uncaughtException", (err) => {
      logger.error({ err }, "An exception was not caught");
      resolve("exception");
    });
  });
}

function announce({ agents, store, url }: Server): void {
  const form = new TextForm();
  for (const agent of agents) form.field("Agent", `${agent.name} at ${agent.url}`);
  form.field("Store", store);
  form.field("Try", agents[0] && `holdfast send -a ${shellWord(agents[0].url)} "hello"`);
  form.field("Listening", url);
}
