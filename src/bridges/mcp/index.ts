/** `holdfast-a2a/mcp`: MCP in both directions. Each loads its half of the optional MCP packages when it is used. */

import { checkOptions, hintFor, type KnownOptions, optional } from "../../toolkit/index.ts";
import type { McpAddress, McpCommand, McpSource } from "./connection.ts";
import type { McpAgents, ServedMcp, ServeMcpOptions } from "./server.ts";
import type { McpSkills, McpSkillsOptions } from "./skills.ts";

export type { McpAddress, McpCommand } from "./connection.ts";
export type { McpHttpOptions } from "./http.ts";
export type { McpSkills, McpSkillsOptions, McpSource, ServedMcp, ServeMcpOptions };

const COMMAND: KnownOptions<McpCommand> = { command: true, args: "list", env: true, cwd: true };
const ADDRESS: KnownOptions<McpAddress> = { url: true, headers: true };
const SKILLS_OPTIONS: KnownOptions<McpSkillsOptions> = { tools: "list", prefix: true };
const SERVE_OPTIONS: KnownOptions<ServeMcpOptions> = {
  http: { port: true, host: true, accessToken: true },
  resultLength: true,
  onSkipped: "function",
};
const SERVE_HINTS = hintFor(Object.keys(SERVE_OPTIONS.http), "It belongs in http.");

/**
 * An MCP server's tools as typed skills.
 * @example defineAgent({ name, description, skills: await mcpSkills({ command: "node", args: ["server.js"] }) })
 */
export async function mcpSkills(source: McpSource, options: McpSkillsOptions = {}): Promise<McpSkills> {
  checkOptions("mcpSkills", options, SKILLS_OPTIONS);
  if (typeof source === "object" && "command" in source) checkOptions("an MCP command", source, COMMAND);
  if (typeof source === "object" && "url" in source) checkOptions("an MCP address", source, ADDRESS);
  const { skillsFrom } = await optional("MCP", import("./skills.ts"));
  return skillsFrom(source, options);
}

/**
 * Gives an MCP host these agents as tools, over stdio or HTTP. Give a client where an agent needs credentials.
 * @example const { url } = await serveMcp(["https://shop.example.com"], { http: { port: 4130 } });
 */
export async function serveMcp(agents: McpAgents, options: ServeMcpOptions = {}): Promise<ServedMcp> {
  checkOptions("serveMcp", options, SERVE_OPTIONS, SERVE_HINTS);
  const { serveTools } = await optional("MCP", import("./server.ts"));
  return serveTools(agents, options);
}
