/** A server with default settings. It sends its address, and answers each message with its peak of resident memory. */
import { serve } from "holdfast-a2a";

const { url } = await serve({ name: "a", description: "a", run: () => "ok" }, { port: 0, store: "memory:" });
process.on("message", () => process.send(process.resourceUsage().maxRSS * 1024));
process.on("disconnect", () => process.exit());
process.send(new URL(url).host);
