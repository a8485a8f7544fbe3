import type { Command } from "commander";
import { calling, examples } from "./shared.ts";

export function addCardGet(card: Command): void {
  calling(card, "get")
    .description("Show an agent's card")
    .option("--extended", "the card that an authenticated caller sees")
    .option("--validate", "fail if the card lacks anything that A2A requires")
    .option("--stream", "with -o json, print one line")
    .addHelpText("after", examples("card get -a localhost:4100", "card get -a agent.example.com -o json"))
    .action(async (options) => (await import("../commands/card-get.ts")).getCard(options));
}
