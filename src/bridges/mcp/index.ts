/** `holdfast-a2a/mcp`: MCP in both directions. Each loads its half of the official MCP packages when it is used. */
import type { McpSource } from "./connection.ts";
import type { McpSkills, McpSkillsOptions } from "./skills.ts";

export type { McpAddress, McpCommand } from "./connection.ts";
export type { McpSkills, McpSkillsOptions, McpSource };

/**
 * An MCP server's tools as typed skills.
 * @example defineAgent({ name, description, skills: await mcpSkills({ command: "node", args: ["server.js"] }) })
 */
export async function mcpSkills(source: McpSource, options: McpSkillsOptions = {}): Promise<McpSkills> {
  return (await import("./skills.ts")).skillsFrom(source, options);
}
