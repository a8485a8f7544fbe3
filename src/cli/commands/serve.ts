import { dirname } from "node:path";
import type { Agent, ServeOptions } from "../../index.ts";
import { CliError } from "../errors.ts";
import { loadAgents, locate } from "../serving/agent-files.ts";
import { type ListenFlags, optionsOf } from "../serving/listen-flags.ts";
import { createLogger } from "../serving/log.ts";
import type { McpServerFlags } from "../serving/mcp-agent.ts";
import { prepareRegistration } from "../serving/registration.ts";
import { runServer, sharedStore } from "../serving/run.ts";

interface ServeFlags extends McpServerFlags, ListenFlags {
  register?: string;
  exec?: string;
}

/** Each running task of `--exec` is a process. */
const PROGRAMS_AT_ONCE = 16;

/** Serves the agents of these files, the MCP server that the words name, or the program of `--exec`. */
export async function serveFiles(words: string[], all: ServeFlags): Promise<void> {
  const { mcp, mcpEnv, mcpHeader, mcpTool, name, exec, register, ...flags } = all;
  if (!mcp && (mcpEnv ?? mcpHeader ?? mcpTool)) throw new CliError("USAGE", "The --mcp-… flags need --mcp");
  const options = await optionsOf(flags);
  const started = register === undefined ? undefined : prepareRegistration(register, flags.allowHost);
  const serve = async (agents: Agent[], folders: string[], more?: ServeOptions): Promise<void> =>
    runServer(agents, { ...options, ...more, store: flags.store ?? sharedStore(folders) }, { started });

  if (exec !== undefined) {
    if (words.length > 0 || mcp || !exec.trim()) {
      const hint = 'Put the whole command in quotes: holdfast serve --exec "python3 agent.py"';
      throw new CliError("USAGE", "--exec takes one command, and no files or --mcp", { hint });
    }
    const logger = await createLogger();
    // Loading it adds listeners to the process.
    const { execAgent } = await import("../serving/exec-agent.ts");
    const agent = execAgent(exec, { name, logger });
    return serve([agent], [process.cwd()], { logger, limits: { running: PROGRAMS_AT_ONCE, ...options.limits } });
  }
  if (name !== undefined && !mcp)
    throw new CliError("USAGE", "--name needs --exec or --mcp. A file names its own agent.");
  if (words.length === 0) throw new CliError("USAGE", "Name what to serve", { hint: "holdfast serve agent.ts" });
  if (!mcp) {
    const paths = words.map(locate);
    return serve(await loadAgents(paths), paths.map(dirname));
  }
  const { mcpAgent } = await import("../serving/mcp-agent.ts");
  const { agent, skills } = await mcpAgent(words, all);
  await serve([agent], [process.cwd()]).finally(skills.close);
}
