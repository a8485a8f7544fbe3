import type { Command } from "commander";
import { examples, withRegistryFlags } from "./settings.ts";
import { collect, count } from "./values.ts";

/** A command that asks a hub. */
export function withHubFlags(command: Command): Command {
  // The hub stands where an agent does, so that a file of another agent's settings gives it no credentials.
  command.on("option:hub", (hub: string) => command.setOptionValue("agentCard", hub));
  return withRegistryFlags(command.requiredOption("--hub <url>", "the registry"));
}

export function addSearch(program: Command): void {
  withHubFlags(program.command("search"))
    .description("Find agents at a hub, or at any registry that follows Agentic Resource Discovery")
    .argument("<words...>", "what you need done")
    .option("--tag <tag>", "only agents with one of these tags; repeatable", collect)
    .option("--skill <id>", "only agents with one of these skills; repeatable", collect)
    .option("--accepts <media-type>", "only agents that take one of these; repeatable", collect)
    .option("--produces <media-type>", "only agents that give one of these; repeatable", collect)
    .option("--page-size <number>", "how many to show (default: 10)", count)
    .option("--page-token <token>", "the page after an earlier one")
    .addHelpText(
      "after",
      examples(
        "search --hub localhost:4200 book a flight",
        "search --hub hub.example.com --tag finance invoices -o json",
      ),
    )
    .action(async (words, options) => (await import("../commands/registry.ts")).search(words, options));
}

export function addAgents(program: Command): void {
  const command: Command = program
    .command("agents")
    .description("List the agents on a NATS broker, or in a catalog")
    .argument("<address>", "a broker, a hub, or a server of several agents", (address) => {
      // It stands where an agent does, so that a file of another agent's settings gives it no credentials.
      command.setOptionValue("agentCard", address);
      return address;
    })
    .addHelpText("after", examples("agents nats://localhost:4222", "agents localhost:4200 -o json"))
    .action(async (address, options) => (await import("../commands/registry.ts")).listAgents(address, options));
  withRegistryFlags(command);
}
