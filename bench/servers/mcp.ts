/** The MCP bridge with its defaults. Its agent has a process of its own, whose time is not counted. */
import { serveMcp } from "holdfast-a2a/mcp";
import { answer, Child } from "../child.ts";
import type { ServerCalls } from "../measure.ts";

answer({
  async start(setup) {
    const bench = await new Child<ServerCalls>("servers/holdfast.js").call("start", setup);
    return (await serveMcp({ bench }, { http: { port: 0 } })).url ?? "";
  },
} satisfies ServerCalls);
