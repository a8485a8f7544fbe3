/** Agents as the tools of an MCP server. */

import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  McpServer,
  type StandardSchemaWithJSON,
} from "@modelcontextprotocol/server";
import { TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { type AgentTool, type AgentToolsOptions, agentTools } from "../tools/index.ts";
import { callAgent } from "./agent-call.ts";
import { listen, type McpHttpOptions } from "./http.ts";
import { IMPLEMENTATION } from "./identity.ts";
import { stdioTransport } from "./stdio.ts";
import { showsForms, taskStore } from "./task-store.ts";

export type McpAgents = Parameters<typeof agentTools>[0];

/** How `serveMcp` offers its agents. */
export interface ServeMcpOptions extends AgentToolsOptions {
  /** Serves Streamable HTTP, in place of this process's standard input and output. */
  http?: McpHttpOptions;
}

/** An MCP server that is running. */
export interface ServedMcp {
  /** The endpoint, over HTTP. */
  readonly url?: string;
  readonly tools: readonly string[];
  /** Settles once it has closed, which over stdio it does when the host leaves. */
  readonly closed: Promise<void>;
  /** Cancels the tasks of calls that are still open. Those that a host holds as MCP tasks go on. */
  close(): Promise<void>;
}

/** A person may take a day over a form. The limit on rounds only ends a loop. */
const QUESTIONS = { roundTimeoutMs: 86_400_000, maxRounds: 50 };
/** Cards are read once, so a host has no change to listen for. */
const CAPABILITIES = { tools: { listChanged: false } };

/** A schema that is only published. The tool checks both sides against the agent's own. */
function published(json: Record<string, unknown>): StandardSchemaWithJSON {
  const jsonSchema = { input: () => json, output: () => json };
  return { "~standard": { version: 1, vendor: "holdfast", validate: (value) => ({ value }), jsonSchema } };
}

/** What makes a server. Over HTTP there is one for each request, so all that they can share is made once. */
function serversOf(tools: readonly AgentTool[], open: Set<Promise<unknown>>): (only?: string | null) => McpServer {
  const tasks = new TasksExtension(taskStore(tools));
  const offers = tools.map((tool) => {
    const { description, inputSchema, outputSchema } = tool;
    const schemas = { inputSchema: published(inputSchema), outputSchema: outputSchema && published(outputSchema) };
    return { tool, listing: { description, ...schemas } };
  });
  return (only) => {
    const mcp = new McpServer(IMPLEMENTATION, {
      capabilities: CAPABILITIES,
      extensions: [tasks],
      inputRequired: QUESTIONS,
    });
    const called = offers.find(({ tool }) => tool.name === only);
    for (const { tool, listing } of called ? [called] : offers) {
      mcp.registerTool(tool.name, listing, (input, context) => {
        const envelope: { [CLIENT_CAPABILITIES_META_KEY]?: ClientCapabilities } | undefined = context.mcpReq.envelope;
        const hasForms = showsForms(envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? mcp.server.getClientCapabilities());
        const call = callAgent(tool, input, { context, hasForms, tasks });
        open.add(call);
        return call.finally(() => open.delete(call));
      });
    }
    return mcp;
  };
}

export async function serveTools(agents: McpAgents, { http, ...options }: ServeMcpOptions): Promise<ServedMcp> {
  const tools = await agentTools(agents, options);
  const guarded = tools.find(({ client }) => Object.keys(client.card.securitySchemes ?? {}).length > 0);
  if (http && http.accessToken === undefined && guarded) {
    throw new TypeError(
      `Any user of this machine could call ${guarded.name} with your credentials. Set accessToken (--access-token).`,
    );
  }
  const open = new Set<Promise<unknown>>();
  const make = serversOf(tools, open);
  const serving: { url?: string; close(): Promise<void> } = http
    ? await listen(make, http)
    : serveStdio(() => make(), { transport: stdioTransport(() => stop()) });

  let stop = (): void => {};
  const closed = new Promise<void>((resolve) => {
    stop = resolve;
  }).then(async () => {
    await serving.close();
    await Promise.allSettled(open);
  });
  return {
    url: serving.url,
    tools: tools.map(({ name }) => name),
    closed,
    close() {
      stop();
      return closed;
    },
  };
}
