/** A hub with its defaults. Its agent has a process of its own, whose time is not counted. */
import { serveHub } from "holdfast-a2a/hub";
import { answer, Child } from "../child.ts";
import type { ServerCalls } from "../measure.ts";

answer({
  async start({ store, work }) {
    const url = await new Child<ServerCalls>("servers/holdfast.js").call("start", { store: "memory:", work });
    const hub = await serveHub({ port: 0, store, allowHosts: ["127.0.0.1"], agents: [{ url, slug: "bench" }] });
    return `${hub.url}/agents/bench`;
  },
} satisfies ServerCalls);
