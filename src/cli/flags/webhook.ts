import type { Command } from "commander";
import { examples } from "./examples.ts";
import { configSetting, outputSetting } from "./settings.ts";
import { port } from "./values.ts";

export function addWebhook(program: Command): void {
  program
    .command("webhook")
    .description("Receive push notifications, and show each event")
    .option("--port <number>", "the port; 0 picks a free one", port, 4120)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--token <token>", "the token that calls must carry (default: an unguessable path)")
    .addOption(outputSetting())
    .option("--verbose", "also show history, media types and metadata")
    .addOption(configSetting())
    .addHelpText("after", examples("webhook", "webhook --port 8080 -o json >> events.jsonl"))
    .action(async (options) => (await import("../commands/webhook.ts")).receive(options));
}
