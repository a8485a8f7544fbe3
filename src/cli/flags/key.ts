import { type Command, InvalidArgumentError } from "commander";
import { examples } from "./shared.ts";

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
