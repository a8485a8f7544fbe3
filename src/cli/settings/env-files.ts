/** Finding and reading `.env` files (§8.3). */
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { CliError, orUsageError } from "../errors.ts";

export function configFolder(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "a2a-cli");
}

/** A Python environment is often a folder named `.env`. */
function envFileIn(folder: string): string | undefined {
  const path = join(folder, ".env");
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? path : undefined;
}

export function nearestEnvFile(folder: string = process.cwd()): string | undefined {
  return envFileIn(folder) ?? (dirname(folder) === folder ? undefined : nearestEnvFile(dirname(folder)));
}

/** The files of settings, the first that counts first. One that `isFound` lay nearby, so anyone may have written it. */
export function envFiles(chosen: string | undefined): { path: string; isFound: boolean }[] {
  const global = envFileIn(configFolder());
  return [...new Set([chosen ?? nearestEnvFile(), global])].flatMap((path) =>
    path === undefined ? [] : { path, isFound: path !== chosen && path !== global },
  );
}

/** Its variables that match `wanted`. The rest of the file is another program's, and may be in any state. */
export function readEnvFile(path: string, wanted = /^A2ACLI_/i): Record<string, string> {
  const text = new TextDecoder().decode(orUsageError(`Cannot read ${path}`, () => readFileSync(path)));
  const { parse }: typeof import("dotenv") = createRequire(import.meta.url)("dotenv");
  const ours = Object.entries(parse(text)).filter(([name]) => wanted.test(name));
  if (text.includes("\0") || ours.some(([, value]) => value.includes("\ufffd"))) {
    throw new CliError("USAGE", `${path} is not in UTF-8`, {
      hint: "Save it as UTF-8, or name another with --config.",
    });
  }
  return Object.fromEntries(ours.map(([name, value]) => [name.toUpperCase(), value]));
}
