/** What the user hands a command in files and on standard input. */
import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import type { Json } from "../client/node.ts";
import { parseJsonFile } from "../toolkit/index.ts";
import { orUsageError } from "./errors.ts";

/** The bytes of a file, or of standard input for `-`. */
export async function readBytes(path: string): Promise<Buffer> {
  return path === "-" ? buffer(process.stdin) : orUsageError(`Cannot read ${path}`, () => readFileSync(path));
}

/** Without its byte-order mark. Another encoding is refused rather than garbled. */
export function utf8(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
}

export async function readJson(path: string, parse?: (text: string) => Json): Promise<Json> {
  const bytes = await readBytes(path);
  return orUsageError(`${path === "-" ? "Standard input" : path} is not JSON`, () => parseJsonFile(bytes, parse));
}
