/** The agent of `holdfast serve --mcp`. */
import { type McpSkills, type McpSource, mcpSkills } from "../../bridges/mcp/index.ts";
import { type Agent, defineAgent } from "../../index.ts";
import { headersFrom } from "../calling/connection.ts";
import { CliError, messageOf } from "../errors.ts";

export interface McpServerFlags {
  mcp?: boolean;
  mcpEnv?: string[];
  mcpHeader?: string[];
  mcpTool?: string[];
  name?: string;
}

/** `NAME=VALUE`, or `NAME` for the value that this process has. */
function variableOf(text: string): [string, string] {
  const [, name = "", value = process.env[name]] = /^([^=]+)(?:=(.*))?$/s.exec(text) ?? [];
  if (value === undefined) throw new CliError("USAGE", `--mcp-env names ${name || "nothing"}, which is not set`);
  return [name, value];
}

function sourceOf([command = "", ...args]: string[], { mcpEnv, mcpHeader }: McpServerFlags): McpSource {
  if (/^https?:\/\//i.test(command)) {
    if (args.length > 0 || mcpEnv)
      throw new CliError("USAGE", "An MCP server at a URL takes no arguments or --mcp-env");
    return { url: command, headers: headersFrom("--mcp-header", mcpHeader ?? []) };
  }
  if (mcpHeader) throw new CliError("USAGE", "--mcp-header is for an MCP server at a URL");
  return { command, args, env: Object.fromEntries((mcpEnv ?? []).map(variableOf)) };
}

/** @param words A URL, or a program and its arguments. */
export async function mcpAgent(words: string[], flags: McpServerFlags): Promise<{ agent: Agent; skills: McpSkills }> {
  const skills = await mcpSkills(sourceOf(words, flags), { tools: flags.mcpTool }).catch((cause: unknown) => {
    if (cause instanceof TypeError) throw new CliError("USAGE", cause.message, { cause });
    const hint = "Give a URL, or a program and its arguments as separate words: holdfast serve --mcp -- node server.js";
    throw new CliError("UNREACHABLE", `Cannot reach the MCP server: ${messageOf(cause)}`, { hint, cause });
  });
  if (skills.length === 0) {
    await skills.close();
    throw new CliError("USAGE", "The MCP server has no tools");
  }
  const name = flags.name ?? (skills.server.name || "mcp");
  const description = skills.server.description || `The tools of the MCP server ${name}`;
  return { agent: defineAgent({ name, description, skills }), skills };
}
