import { type Command, Option } from "commander";
import { examples } from "./examples.ts";
import { calling } from "./settings.ts";
import { port } from "./values.ts";

export function addConsole(program: Command): void {
  const command = calling(program, "console")
    .description("See and try an agent in a browser")
    .addOption(new Option("--hub <url>", "a hub to browse, in place of -a").conflicts("agentCard"))
    .option("--port <number>", "the port; 0 picks a free one (default: 4110, or a free one)", port)
    .addHelpText("after", examples("console -a localhost:4100", "console --hub hub.example.com --port 8080"))
    .action(async (options) => (await import("../commands/console.ts")).openConsole(options));
  // The hub stands where an agent does, so that a file of another agent's settings gives it no credentials.
  command.on("option:hub", (hub: string) => {
    if (command.getOptionValue("agentCard") === undefined)
      command.setOptionValueWithSource("agentCard", hub, "default");
  });
}
