import type { Json } from "../../protocol/shape.ts";

/** A string, which is skipped, or else what people write in JSON out of habit: a trailing comma or a comment. */
const HABITS = /"[^"\\]*(?:\\.[^"\\]*)*"?|(,(?=\s*[\]}]))|(\/[/*])/g;

/**
 * The JSON in a file that a person saved. An error says where the fault is, and quotes nothing: it may be a key.
 * @param parse `parseJson` for data. The numbers of a card are doubles.
 */
export function parseJsonFile(bytes: Uint8Array, parse: (text: string) => Json = JSON.parse): Json {
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new SyntaxError("it is not saved in UTF-8");
  }
  try {
    return parse(text);
  } catch (error) {
    throw new SyntaxError(faultIn(text, String(error)));
  }
}

function faultIn(text: string, complaint: string): string {
  const at = (index: number): string => {
    const lines = text.slice(0, index).split("\n");
    return `at line ${lines.length}, column ${(lines.at(-1) ?? "").length + 1}`;
  };
  const position = Number(/JSON at position (\d+)/.exec(complaint)?.[1] ?? Number.POSITIVE_INFINITY);
  for (const { 1: comma, 2: comment, index } of text.matchAll(HABITS)) {
    if (index > position) break;
    if (comma || comment) return `it has a ${comma ? "trailing comma" : "comment"} ${at(index)}`;
  }
  if (!text.trim()) return "it is empty";
  return `its JSON is broken${Number.isFinite(position) ? ` ${at(position)}` : ""}`;
}
