import { type Command, InvalidArgumentError } from "commander";
import { withHubFlags } from "./registry.ts";
import { cardCommand, examples } from "./settings.ts";
import { collect } from "./values.ts";

export function addCard(program: Command): void {
  const card = program
    .command("card")
    .description("Work with Agent Cards")
    .addHelpText("after", examples("card get localhost:4100"));
  for (const add of [addCardGet, addCardTypes, addCardSign, addCardOasf]) add(card);
}

function addCardGet(card: Command): void {
  cardCommand(card, "get")
    .description("Show an agent's card")
    .option("--extended", "the card that an authenticated caller sees")
    .option("--validate", "check the card against A2A 1.0, and list every problem")
    .option("--stream", "with -o json, print one line")
    .addHelpText("after", examples("card get -a localhost:4100", "card get -a agent.example.com -o json"))
    .action(async (_, options) => (await import("../commands/card-get.ts")).getCard(options));
}

function addCardTypes(card: Command): void {
  cardCommand(card, "types")
    .description("Print TypeScript types for an agent's skills")
    .option("--extended", "from the card that an authenticated caller sees")
    .addHelpText("after", examples("card types -a shop.example.com > shop-skills.ts"))
    .action(async (_, options) => (await import("../commands/card-types.ts")).cardTypes(options));
}

function addCardSign(card: Command): void {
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

const commands = (): Promise<typeof import("../commands/card-oasf.ts")> => import("../commands/card-oasf.ts");

function addCardOasf(card: Command): void {
  cardCommand(card, "to-oasf")
    .description("Print an agent's card as an OASF record, for AGNTCY; - reads standard input")
    .option("--skill <name|id>", "a skill from OASF's taxonomy; repeatable", collect)
    .option("--domain <name|id>", "a domain from it; repeatable", collect)
    .option("--author <name>", "an author; repeatable (default: the card's provider)", collect)
    .option("--draft", "print it even without a skill or an author")
    .option("--out <file>", "write to this new file (default: standard output)")
    .addHelpText(
      "after",
      examples("card to-oasf -a localhost:4100 --author Acme --skill language_processing/language_translation"),
    )
    .action(async (_, options) => (await commands()).toOasf(options));
  card
    .command("from-oasf")
    .description("Print the Agent Card in an OASF record")
    .argument("<file>", "the record; - reads standard input")
    .option("--out <file>", "write to this new file (default: standard output)")
    .addHelpText("after", examples("card from-oasf record.json --out card.json"))
    .action(async (file, options) => (await commands()).fromOasf(file, options));
  withHubFlags(card.command("export-oasf"))
    .description("Print a hub's agents as a list of OASF records")
    .option("--out <folder>", "write a new file for each agent (default: standard output)")
    .addHelpText("after", examples("card export-oasf --hub localhost:4200 --out records"))
    .action(async (options) => (await commands()).exportOasf(options));
}

function algorithm(name: string): string {
  const found = ["ES256", "EdDSA", "RS256"].find((each) => each.toLowerCase() === name.toLowerCase());
  if (found === undefined) throw new InvalidArgumentError("The algorithms are ES256, EdDSA and RS256.");
  return found;
}

export function addKey(program: Command): void {
  program
    .command("key")
    .description("Work with the keys that sign cards")
    .addHelpText("after", examples("key generate"))
    .command("generate")
    .description("Write a new private key, and its public half beside it")
    .argument("[file]", "the private key's file", "card-key.json")
    .option("--alg <name>", "ES256, EdDSA or RS256", algorithm, "ES256")
    .addHelpText("after", examples("key generate", "key generate next-key.json --alg EdDSA"))
    .action(async (file, options) => (await import("../commands/key-generate.ts")).generateKeyFiles(file, options));
}
