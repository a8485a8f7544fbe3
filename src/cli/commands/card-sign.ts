import { type AgentCard, checkCard } from "../../client/node.ts";
import { signCard } from "../../index.ts";
import { CliError, throwUsageError } from "../errors.ts";
import { readJson } from "../input.ts";
import { readKey, writeNewJson } from "../key-files.ts";
import { printJson } from "../output/json.ts";

export async function signCardFile(
  path: string,
  flags: { key: string[]; keyUrl?: string; out?: string },
): Promise<void> {
  const { keyUrl, out } = flags;
  if (keyUrl !== undefined && !URL.canParse(keyUrl)) throw new CliError("USAGE", `--key-url is not a URL: ${keyUrl}`);
  const keys = await Promise.all(flags.key.map(readKey));
  const card = await readJson(path);
  const errors = checkCard(card).filter(({ severity }) => severity === "error");
  if (errors.length > 0) {
    const lines = errors.map(({ field, problem }) => `${field}: ${problem}`);
    throw new CliError("CARD_INVALID", [`${path} is not a valid Agent Card`, ...lines].join("\n"));
  }
  // `checkCard` has checked it. Decoding would drop the fields that it does not know.
  const signed = await signCard(card as AgentCard, keys, { keyUrl }).catch(throwUsageError);
  if (out === undefined) printJson(signed);
  else writeNewJson(out, signed);
}
