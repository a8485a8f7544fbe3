import type { Command } from "commander";
import { collect, examples } from "./shared.ts";

export function addCardSign(card: Command): void {
  card
    .command("sign")
    .description("Sign a card file, in place of any signatures that it has")
    .argument("<file>", "the card; - reads standard input")
    .requiredOption("--key <file>", "a private key; repeatable", collect)
    .option("--key-url <url>", "where the public keys are published")
    .option("--out <file>", "write to this new file (default: standard output)")
    .addHelpText("after", examples("card sign card.json --key card-key.json --out signed.json"))
    .action(async (file, options) => (await import("../commands/card-sign.ts")).signCardFile(file, options));
}
