import type { Command } from "commander";
import { listening } from "./serve.ts";
import { collect, examples, withMetrics } from "./shared.ts";

export function addHub(program: Command): void {
  withMetrics(listening(program.command("hub"), 4200))
    .description("Serve a registry of agents, and a gateway to them")
    .argument("[config]", "a module that default-exports further options, such as auth and allow")
    .option("--agent <url>", "an agent to register; repeatable", collect)
    .option("--catalog <url>", "a catalog whose agents to import; repeatable", collect)
    .option("--allow-host <host>", "a private host or range where agents may be; repeatable", collect)
    .option("--trust-key <file|url>", "list only cards signed by this JWK or JWK Set; repeatable", collect)
    .option("--refresh <duration>", "how often cards and catalogs are fetched again (default: 1m)")
    .option("--drain <duration>", "how long calls may go on after SIGTERM (default: 10s)")
    .addHelpText(
      "after",
      examples(
        "hub --agent localhost:4100 --allow-host localhost",
        "hub hub.config.ts --host 0.0.0.0 --store postgresql://app@db/hub",
      ),
    )
    .action(async (config, options) => (await import("../commands/hub.ts")).runHub(config, options));
}
