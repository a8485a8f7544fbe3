/** `holdfast-a2a/mcp`: MCP in both directions. Each loads its half of the optional MCP packages when it is used. */
import { optional } from "../../protocol/optional.ts";
import type { McpSource } from "./connection.ts";
import type { McpAgents, ServedMcp, ServeMcpOptions } from "./server.ts";
import type { McpSkills, McpSkillsOptions } from "./skills.ts";

export type { McpAddress, McpCommand } from "./connection.ts";
export type { McpHttpOptions } from "./http.ts";
export type { McpSkills, McpSkillsOptions, McpSource, ServedMcp, ServeMcpOptions };

/**
 * An MCP server's tools as typed skills.
 * @example defineAgent({ name, description, skills: await mcpSkills({ command: "node", args: ["server.js"] }) })
 */
export async function mcpSkills(source: McpSource, options: McpSkillsOptions = {}): Promise<McpSkills> {
  return (await optional("MCP", import("./skills.ts"))).skillsFrom(source, options);
}

/**
 * Gives an MCP host these agents as tools, over stdio or HTTP. Give a client where an agent needs credentials.
 * @example const { url } = await serveMcp(["https://shop.example.com"], { http: { port: 4130 } });
 */
export async function serveMcp(agents: McpAgents, options: ServeMcpOptions = {}): Promise<ServedMcp> {
  return (await optional("MCP", import("./server.ts"))).serveTools(agents, options);
}
