import type { Command } from "commander";
import { collect, examples, port, withMetrics } from "./shared.ts";

export function addDev(program: Command): void {
  const command = program
    .command("dev")
    .description("Serve agents on this machine, and reload them when their code changes")
    .argument("<files...>", "the files that export the agents")
    .option("--port <number>", "the port; 0 picks a free one (default: 4100)", port)
    .option("--console-port <number>", "the console's port (default: 4110, or a free one)", port)
    .option("--store <url>", "sqlite:PATH or postgresql://… (default: SQLite in .holdfast/)")
    .option("--allow-host <host>", "a private host that webhooks may call, beside loopback; repeatable", collect)
    .option("--cors <origin>", "an origin whose web pages may call; repeatable", collect)
    .addHelpText("after", examples("dev agent.ts"))
    .action(async (files, options) => (await import("../commands/dev.ts")).develop(files, options));
  withMetrics(command);
}
