import { jsonSchema, type ToolSet, tool } from "ai";
import type { AgentTool } from "holdfast-a2a/tools";

/** What `agentTools` gives, for `streamText` and `generateText`. */
export function toAiSdk(tools: readonly AgentTool[]): ToolSet {
  return Object.fromEntries(
    tools.map(({ name, description, inputSchema, execute }) => [
      name,
      tool({
        description,
        inputSchema: jsonSchema(inputSchema),
        execute: async (input, { abortSignal }) => (await execute(input, { signal: abortSignal })).forModel,
      }),
    ]),
  );
}
