import { type Tool, tool } from "@openai/agents";
import type { AgentTool } from "holdfast-a2a/tools";

/** What `agentTools` gives, for an `Agent`. */
export function toOpenAiAgents(tools: readonly AgentTool[]): Tool[] {
  return tools.map(({ name, description, inputSchema, execute }) =>
    tool({
      name,
      description,
      parameters: inputSchema,
      // Strict mode would refuse a schema with an optional field.
      strict: false,
      execute: async (input, _context, details) => (await execute(input, { signal: details?.signal })).forModel,
    }),
  );
}
