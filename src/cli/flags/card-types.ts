import type { Command } from "commander";
import { calling, examples } from "./shared.ts";

export function addCardTypes(card: Command): void {
  calling(card, "types")
    .description("Print TypeScript types for an agent's skills")
    .option("--extended", "from the card that an authenticated caller sees")
    .addHelpText("after", examples("card types -a shop.example.com > shop-skills.ts"))
    .action(async (options) => (await import("../commands/card-types.ts")).cardTypes(options));
}
