import type { Command } from "commander";
import { collect, examples, port } from "./shared.ts";

export function addDemoServer(program: Command): void {
  program
    .command("demo-server")
    .description("Serve an agent that shows every kind of reply, for trying clients")
    .option("--port <number>", "the port; 0 picks a free one (default: 4100)", port)
    .option("--cors <origin>", "an origin whose web pages may call; repeatable", collect)
    .addHelpText("after", examples("demo-server", "demo-server --port 0"))
    .action(async (options) => (await import("../commands/demo-server.ts")).serveDemo(options));
}
