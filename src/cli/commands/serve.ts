import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Agent, Binding, ServeOptions, TlsOptions } from "../../index.ts";
import { loadAgents, locate } from "../agent-files.ts";
import { Failure, given } from "../failure.ts";
import { readKey } from "../key-files.ts";
import { createLogger } from "../log.ts";
import type { McpServerFlags } from "../mcp-agent.ts";
import { runServer, sharedStore } from "../serving.ts";
import type { MetricsFlags } from "../telemetry.ts";

interface ServeFlags extends McpServerFlags, MetricsFlags {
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
  cardKey?: string[];
  exec?: string;
  execName?: string;
}

/** Each running task of `--exec` is a process. */
const PROGRAMS_AT_ONCE = 16;

/** Serves the agents of these files, the MCP server that the words name, or the program of `--exec`. */
export async function serveFiles(words: string[], all: ServeFlags): Promise<void> {
  const { mcp, mcpEnv, mcpHeader, mcpTool, mcpName, exec, execName, ...flags } = all;
  if (!mcp && (mcpEnv ?? mcpHeader ?? mcpTool ?? mcpName)) throw new Failure("USAGE", "The --mcp-… flags need --mcp");
  const options = await optionsOf(flags);
  const serve = async (agents: Agent[], folders: string[], more?: ServeOptions): Promise<void> =>
    runServer(agents, { ...options, ...more, store: flags.store ?? sharedStore(folders) });

  if (exec !== undefined) {
    if (words.length > 0 || mcp || !exec.trim()) {
      const hint = 'Put the whole command in quotes: holdfast serve --exec "python3 agent.py"';
      throw new Failure("USAGE", "--exec takes one command, and no files or --mcp", { hint });
    }
    const logger = createLogger();
    const agent = (await import("../exec-agent.ts")).execAgent(exec, { name: execName, logger });
    return serve([agent], [process.cwd()], { logger, limits: { running: PROGRAMS_AT_ONCE, ...options.limits } });
  }
  if (execName !== undefined) throw new Failure("USAGE", "--exec-name needs --exec");
  if (words.length === 0) throw new Failure("USAGE", "Name what to serve", { hint: "holdfast serve agent.ts" });
  if (!mcp) {
    const paths = words.map(locate);
    return serve(await loadAgents(paths), paths.map(dirname));
  }
  const { agent, skills } = await (await import("../mcp-agent.ts")).mcpAgent(words, all);
  await serve([agent], [process.cwd()]).finally(skills.close);
}

async function optionsOf(flags: ServeFlags): Promise<ServeOptions & MetricsFlags> {
  const { allowHost, binding, legacy, hostname, limit = [], cardKey, ...options } = flags;
  // Node would take an empty host, as from an unset shell variable, for every interface.
  if (flags.host?.trim() === "") throw new Failure("USAGE", "--host is empty");
  return {
    ...options,
    limits: Object.fromEntries(limit.map(limitOf)),
    tls: readTls(flags),
    hostnames: hostname,
    bindings: binding,
    versions: legacy ? undefined : ["1.0"],
    allowHosts: allowHost,
    cardKeys: cardKey && (await Promise.all(cardKey.map(readKey))),
  };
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
