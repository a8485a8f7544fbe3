/** The files of keys and cards. */
import { writeFileSync } from "node:fs";
import type { Key } from "../index.ts";
import { CliError, messageOf } from "./errors.ts";
import { readBytes, utf8 } from "./input.ts";

export async function readKey(path: string): Promise<Key> {
  const bytes = await readBytes(path);
  try {
    const key = JSON.parse(utf8(bytes));
    if (typeof key.d === "string") return key;
  } catch {
    // The parser's message quotes the file, which is a secret.
  }
  const hint = "Make one with holdfast key generate.";
  throw new CliError("USAGE", `${path} is not a private key, as a JWK in UTF-8`, { hint });
}

/** Refuses a path where anything is, a dangling link included. */
export function writeNewJson(path: string, value: unknown, mode?: number): void {
  try {
    writeFileSync(path, `${JSON.stringify(value, null, 2)}\n`, { flag: "wx", mode });
  } catch (cause) {
    const exists = (cause as NodeJS.ErrnoException).code === "EEXIST";
    const problem = exists ? `${path} exists, and was left as it is` : `Cannot write ${path}: ${messageOf(cause)}`;
    throw new CliError("USAGE", problem, { cause });
  }
}
