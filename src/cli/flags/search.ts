import type { Command } from "commander";
import { collect, configSetting, count, examples, outputSetting, setting } from "./shared.ts";

export function addSearch(program: Command): void {
  const command = program
    .command("search")
    .description("Find agents at a hub, or at any registry that follows Agentic Resource Discovery")
    .argument("<words...>", "what you need done")
    .requiredOption("--hub <url>", "the registry")
    .option("--tag <tag>", "only agents with one of these tags; repeatable", collect)
    .option("--capability <id>", "only agents with one of these skills; repeatable", collect)
    .option("--accepts <media-type>", "only agents that take one of these; repeatable", collect)
    .option("--produces <media-type>", "only agents that give one of these; repeatable", collect)
    .option("--page-size <number>", "how many to show (default: 10)", count)
    .option("--page-token <token>", "the page after an earlier one")
    .addOption(setting("--bearer <token>", "a bearer token"))
    .addOption(setting("--svc-param <name:value>", "an HTTP header; repeatable").argParser(collect))
    .addOption(setting("--tls-ca <file>", "a private certificate authority, in PEM"))
    .addOption(setting("--tls-cert <file>", "a client certificate, in PEM"))
    .addOption(setting("--tls-key <file>", "its private key, in PEM"))
    .addOption(setting("--allow-host <origin>", "an http:// origin that may be sent credentials").argParser(collect))
    .addOption(outputSetting())
    .addOption(configSetting())
    .addHelpText(
      "after",
      examples(
        "search --hub localhost:4200 book a flight",
        "search --hub hub.example.com --tag finance invoices -o json",
      ),
    )
    .action(async (words, options) => (await import("../commands/search.ts")).search(words, options));
  // The hub stands where an agent does, so that a file of another agent's settings gives it no credentials.
  command.on("option:hub", (hub: string) => command.setOptionValue("agentCard", hub));
}
