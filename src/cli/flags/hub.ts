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
    .option("--webhook-host <host>", "a private host that callers' webhooks may call; repeatable", collect)
    .option("--timeout <duration>", "how long an agent may take over a call that waits for no work (default: 30s)")
    .option("--send-timeout <duration>", "how long it may take over a blocking send (default: 10m)")
    .option("--retention <duration>", "how long records of finished tasks are kept (default: for ever)")
    .option("--audit <level>", "which calls are logged: refusals, all or none (default: refusals)")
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
