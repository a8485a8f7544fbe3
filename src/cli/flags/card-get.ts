import type { Command } from "commander";
import { calling, examples } from "./shared.ts";

export function addCardGet(card: Command): void {
  calling(card, "get")
    .description("Show an agent's card")
    .option("--extended", "the card that an authenticated caller sees")
    .option("--validate", "check the card against A2A 1.0, and list every problem")
    .option("--stream", "with -o json, print one line")
    .addHelpText("after", examples("card get -a localhost:4100", "card get -a agent.example.com -o json"))
    .action(async (options) => (await import("../commands/card-get.ts")).getCard(options));
}
