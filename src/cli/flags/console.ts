import type { Command } from "commander";
import { calling, examples, port } from "./shared.ts";

export function addConsole(program: Command): void {
  calling(program, "console")
    .description("See and try an agent in a browser")
    .option("--port <number>", "the port; 0 picks a free one (default: 4110, or a free one)", port)
    .addHelpText("after", examples("console -a localhost:4100", "console -a agent.example.com --port 8080"))
    .action(async (options) => (await import("../commands/console.ts")).openConsole(options));
}
