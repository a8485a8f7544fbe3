/** Writing JSON around files. `JSON.stringify` looks at every character for one to escape, and base64 has none. */
import { isObject } from "./decode.ts";
import { stringifyJson } from "./json-numbers.ts";

/** The members that lead from a reply, an event or a log's entry to its parts. Free JSON is under none of them. */
const ONE = ["task", "statusUpdate", "artifactUpdate", "turn", "status", "message", "artifact"] as const;
const MANY = ["tasks", "history", "artifacts", "parts"] as const;
const TO_PARTS = new Set<string>([...ONE, ...MANY]);

type PartHolder = { [Key in (typeof ONE)[number]]?: PartHolder } & { [Key in (typeof MANY)[number]]?: PartHolder[] } & {
  raw?: string;
};

/** From this length on, a string is worth sharing in place of copying. */
export const LONG_TEXT = 16 * 1024;

function isFile({ raw }: PartHolder): boolean {
  return raw !== undefined && raw.length >= LONG_TEXT;
}

/** Spelled out, since every answer and entry passes here. No object has two of the members in `ONE`. */
function holdsFile(it: PartHolder): boolean {
  if (it.parts) return it.parts.some(isFile);
  const one = it.status ?? it.message ?? it.artifact ?? it.task ?? it.turn ?? it.artifactUpdate ?? it.statusUpdate;
  return Boolean(
    (one && holdsFile(one)) ||
      it.artifacts?.some(holdsFile) ||
      it.history?.some(holdsFile) ||
      it.tasks?.some(holdsFile),
  );
}

/** Like `join()`, but V8 keeps a concatenation as a rope, and so copies none of the texts. */
export function joinWithCommas(texts: readonly string[]): string {
  return texts.reduce((all, text, index) => (index > 0 ? `${all},${text}` : text), "");
}

type Stringify = (value: unknown) => string;

/** What `stringify` gives, for an object whose parts have been decoded. It shares their files. */
export function writeJson(value: unknown, stringify: Stringify = JSON.stringify): string {
  return isObject(value) && holdsFile(value) ? writeWithFiles(value, stringify) : stringify(value);
}

/** `writeJson` for another program to read. */
export function writeReply(value: unknown): string {
  return writeJson(value, stringifyJson);
}

function writeWithFiles(value: object, stringify: Stringify): string {
  if (Array.isArray(value)) return `[${joinWithCommas(value.map((item) => writeWithFiles(item, stringify)))}]`;
  const members = Object.entries(value).flatMap(([key, member]) => {
    if (member === undefined) return [];
    if (key === "raw") return `"raw":"${member}"`;
    const text = TO_PARTS.has(key) ? writeWithFiles(member, stringify) : stringify(member);
    return `"${key}":${text}`;
  });
  return `{${joinWithCommas(members)}}`;
}
