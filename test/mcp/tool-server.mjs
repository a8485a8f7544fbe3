// An MCP server on the official package. Run as a program it serves stdio; with --legacy, only 2025-11-25.
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import {
  acceptedContent,
  createMcpHandler,
  inputRequired,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const said = (text) => ({ content: [{ type: "text", text }] });
let waiting = 0;
let calls = 0;

export function toolServer() {
  const server = new McpServer({ name: "workshop", version: "1.0.0" });
  const tool = (name, config, run) => server.registerTool(name, { inputSchema: z.object({}), ...config }, run);
  tool(
    "add",
    {
      description: "Adds",
      inputSchema: z.object({ a: z.number(), b: z.number() }),
      outputSchema: z.object({ sum: z.number() }),
    },
    ({ a, b }) => ({ ...said(JSON.stringify({ sum: a + b })), structuredContent: { sum: a + b } }),
  );
  tool("draw", {}, () => ({
    content: [
      { type: "image", data: "AQID", mimeType: "image/png" },
      { type: "image", data: "BAUG", mimeType: "image/png" },
      { type: "resource", resource: { uri: "file:///out/plan.pdf", blob: "BwgJ", mimeType: "application/pdf" } },
    ],
  }));
  tool("mail", { inputSchema: z.object({ to: z.email() }) }, ({ to }) => said(`Sent to ${to}`));
  tool("jam", {}, () => ({ ...said("The saw is jammed"), isError: true }));
  tool("die", {}, () => process.exit(1));
  tool("inspect", {}, () => said(JSON.stringify({ env: process.env, args: process.argv.slice(2), waiting })));
  tool("wait", {}, async (_, { mcpReq }) => {
    waiting++;
    const params = { progressToken: mcpReq._meta.progressToken, progress: 1, message: "Glue is drying" };
    await mcpReq.notify({ method: "notifications/progress", params });
    await new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
    waiting--;
    return said("Stopped");
  });
  tool("count", {}, async (_, { mcpReq }) => {
    const params = { progressToken: mcpReq._meta.progressToken, progress: 1 };
    await mcpReq.notify({ method: "notifications/progress", params });
    return said(`Call ${++calls}`);
  });
  tool("paint", { inputSchema: z.object({ thing: z.string() }) }, ({ thing }, { mcpReq }) => {
    const requestedSchema = z.object({ colour: z.enum(["red", "blue"]) });
    const answer = acceptedContent(mcpReq.inputResponses, "colour", requestedSchema);
    if (answer) return said(`${mcpReq.requestState()} ${answer.colour}`);
    if (mcpReq.inputResponses) return { ...said("Nobody chose a colour"), isError: true };
    const colour = inputRequired.elicit({ message: `Which colour for the ${thing}?`, requestedSchema });
    return inputRequired({ inputRequests: { colour }, requestState: `Painted the ${thing}` });
  });
  return server;
}

/** The older revision has one session, which ends with the process. */
async function serveHttp(port, legacy) {
  const session = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => crypto.randomUUID() });
  await toolServer().connect(session);
  function inSession(request) {
    const id = request.headers.get("mcp-session-id");
    return id && id !== session.sessionId ? new Response(null, { status: 404 }) : session.handleRequest(request);
  }
  const fetch = legacy ? inSession : createMcpHandler(toolServer).fetch;
  serve({ fetch, port, hostname: "127.0.0.1" }, (address) => console.log(`Port: ${address.port}.`));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const port = process.argv.find((word) => /^\d+$/.test(word));
  if (port) await serveHttp(Number(port), process.argv.includes("--legacy"));
  else if (process.argv.includes("--legacy")) await toolServer().connect(new StdioServerTransport());
  else serveStdio(toolServer);
}
