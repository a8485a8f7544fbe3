import { existsSync } from "node:fs";
import { basename } from "node:path";
import { lookup } from "mrmime";
import type { Json, Part } from "../../client/node.ts";
import { parseJson } from "../../protocol/index.ts";
import { parseJsonFile } from "../../toolkit/index.ts";
import { CliError, orUsageError } from "../errors.ts";
import { readBytes, readJson, utf8 } from "../input.ts";

export interface PartFlag {
  readonly flag: "text" | "file" | "data" | "media-type";
  readonly value: string;
}

/** The parts of a message: its bare words as one text, then one part for each flag, in their order (§10.2). */
export async function partsOf(words: readonly string[], flags: readonly PartFlag[]): Promise<Part[]> {
  const text = words.join(" ");
  const paths = flags.filter(({ flag }) => flag === "file" || flag === "data").map(({ value }) => value);
  if ([text, ...paths].filter((source) => source === "-").length > 1) {
    throw new CliError("USAGE", "Standard input can be read only once, but - is given twice");
  }
  const parts: Part[] = [];
  for (const [index, { flag, value }] of flags.entries()) {
    const last = parts.at(-1);
    if (flag === "text") parts.push({ text: value });
    else if (flag === "file") parts.push(await filePart(value));
    else if (flag === "data") parts.push({ data: await dataOf(value) });
    else if (last && flags[index - 1]?.flag !== flag) last.mediaType = value;
    else throw new CliError("USAGE", "--media-type must follow the --text, --file or --data that it describes");
  }
  if (words.length > 0) parts.unshift({ text: text === "-" ? await typedText() : text });
  return parts;
}

/** As in a shell's `$(…)`, the line end that `echo` adds is not part of the text. */
async function typedText(): Promise<string> {
  const bytes = await readBytes("-");
  return orUsageError("Standard input is not UTF-8 text", () => utf8(bytes)).replace(/\r?\n$/, "");
}

/** People type the JSON itself as often as they name its file. */
async function dataOf(source: string): Promise<Json> {
  if (!/^\s*[[{]/.test(source) || existsSync(source)) return readJson(source, parseJson);
  return orUsageError("--data is neither a file nor JSON", () => parseJsonFile(Buffer.from(source), parseJson));
}

async function filePart(source: string): Promise<Part> {
  if (/^[a-z][a-z\d+.-]*:\/\//i.test(source)) {
    return { url: source, mediaType: lookup(orUsageError("--file", () => new URL(source)).pathname) };
  }
  const raw = (await readBytes(source)).toString("base64");
  const filename = source === "-" ? undefined : basename(source);
  return { raw, filename, mediaType: lookup(source) ?? "application/octet-stream" };
}
