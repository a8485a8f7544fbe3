import { type StructuredToolInterface, tool } from "@langchain/core/tools";
import type { AgentTool } from "holdfast-a2a/tools";

/** What `agentTools` gives, for `bindTools` and `ToolNode`. */
export function toLangChain(tools: readonly AgentTool[]): StructuredToolInterface[] {
  return tools.map(({ name, description, inputSchema: schema, execute }) =>
    tool(async (input, { signal }) => (await execute(input, { signal })).forModel, {
      name,
      description,
      schema,
      // Without this the model is not told which argument was wrong.
      verboseParsingErrors: true,
    }),
  );
}
