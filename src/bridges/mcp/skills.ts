import type { Tool } from "@modelcontextprotocol/client";
import { jsonSchema } from "../../client/index.ts";
import { defineSkill, type RunnableSkill, type TaskHandle } from "../../server/fetch/index.ts";
import { McpConnection, type McpSource } from "./connection.ts";
import { ToolRunner } from "./tool-runner.ts";

/** Which of an MCP server's tools become skills, and how. */
export interface McpSkillsOptions {
  /** The names of the tools to offer. All of them by default. */
  tools?: readonly string[];
  /** Goes before each tool's name in its skill's id, for an agent with several servers. */
  prefix?: string;
}

/** Skills for `defineAgent`, with the server that they came from. */
export interface McpSkills extends Array<RunnableSkill<TaskHandle>> {
  /** What the server says of itself. */
  readonly server: { name?: string; description?: string };
  /** Ends the connection and the child process. A client that you gave is left open. */
  close(): Promise<void>;
}

function chosen(offered: Tool[], names: readonly string[] | undefined): Tool[] {
  const missing = names?.find((name) => !offered.some((tool) => tool.name === name));
  if (missing === undefined) return offered.filter(({ name }) => names?.includes(name) ?? true);
  const known = offered.map(({ name }) => name).join(", ");
  throw new TypeError(`The MCP server has no tool ${JSON.stringify(missing)}. Its tools are: ${known}`);
}

function skillOf(tool: Tool, prefix: string, runner: ToolRunner): RunnableSkill<TaskHandle> {
  try {
    return defineSkill({
      id: prefix + tool.name,
      name: tool.title || tool.annotations?.title || tool.name,
      description: tool.description?.trim() || tool.title || tool.name,
      input: jsonSchema<Record<string, unknown>>(tool.inputSchema),
      output: tool.outputSchema && jsonSchema<unknown>(tool.outputSchema),
      // Any tool may give text and files beside its data.
      outputModes: ["*/*"],
      run: (task) => runner.run(tool, task),
    });
  } catch (cause) {
    const why = (cause as Error).message;
    throw new TypeError(`The tool ${tool.name} cannot be a skill. ${why}. Name the others in tools (--mcp-tool).`, {
      cause,
    });
  }
}

export async function skillsFrom(source: McpSource, { tools, prefix = "" }: McpSkillsOptions): Promise<McpSkills> {
  const connection = new McpConnection(source);
  try {
    const client = await connection.client();
    const runner = new ToolRunner(connection);
    const skills = chosen((await client.listTools()).tools, tools).map((tool) => skillOf(tool, prefix, runner));
    const { name, description } = client.getServerVersion() ?? {};
    return Object.assign(skills, { server: { name, description }, close: () => connection.close() });
  } catch (error) {
    await connection.close();
    throw error;
  }
}
