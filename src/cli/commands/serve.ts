import { dirname } from "node:path";
import type { Agent, ServeOptions } from "../../index.ts";
import { loadAgents, locate } from "../agent-files.ts";
import { Failure } from "../failure.ts";
import { type ListenFlags, optionsOf } from "../listen-flags.ts";
import { createLogger } from "../log.ts";
import type { McpServerFlags } from "../mcp-agent.ts";
import { runServer, sharedStore } from "../serving.ts";

interface ServeFlags extends McpServerFlags, ListenFlags {
  register?: string;
  exec?: string;
  execName?: string;
}

/** Each running task of `--exec` is a process. */
const PROGRAMS_AT_ONCE = 16;

/** Serves the agents of these files, the MCP server that the words name, or the program of `--exec`. */
export async function serveFiles(words: string[], all: ServeFlags): Promise<void> {
  const { mcp, mcpEnv, mcpHeader, mcpTool, mcpName, exec, execName, register, ...flags } = all;
  if (!mcp && (mcpEnv ?? mcpHeader ?? mcpTool ?? mcpName)) throw new Failure("USAGE", "The --mcp-… flags need --mcp");
  const options = await optionsOf(flags);
  const started =
    register === undefined ? undefined : (await import("../announcing.ts")).announcingTo(register, flags.allowHost);
  const serve = async (agents: Agent[], folders: string[], more?: ServeOptions): Promise<void> =>
    runServer(agents, { ...options, ...more, store: flags.store ?? sharedStore(folders) }, { started });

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
