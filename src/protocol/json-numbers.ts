/**
 * JSON text from and for other programs, where an integer may have more digits than a double holds. Such an integer
 * is read as a string, so a double of that size is written with an exponent.
 */
import { isObject } from "./decode.ts";
import type { Json } from "./shape.ts";

/** Like `JSON.parse`, but an integer past ±(2^53 − 1) becomes a string of its digits, as ProtoJSON writes an int64. */
export function parseJson(text: string): Json {
  // Parsed first as it came, so that quotes cannot make it valid or move the place that an error names.
  const value: Json = JSON.parse(text);
  const quoted = replaceLongIntegers(text, (digits) => `"${digits}"`);
  return quoted === text ? value : JSON.parse(quoted);
}

/** Like `JSON.stringify`, but 1e20 is `1e+20` and not 21 digits, so that `parseJson` reads every number as a number. */
export function stringifyJson(value: unknown, indent?: number): string {
  return withExponents(JSON.stringify(value, null, indent));
}

/** What `JSON.stringify` wrote, as `stringifyJson` would have. */
export function withExponents(text: string): string {
  return replaceLongIntegers(text, (digits) => Number(digits).toExponential());
}

/** Whether `value` is what `parseJson` makes of an integer that is too long for a double. */
export function isLongInteger(value: unknown): value is string {
  return typeof value === "string" && /^-?[1-9]\d*$/.test(value) && !Number.isSafeInteger(Number(value));
}

/** Where the string that begins at `opening` has its closing quote. */
export function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text[before] === "\\") before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

/** @param text Valid JSON. */
function replaceLongIntegers(text: string, spell: (digits: string) => string): string {
  // Sixteen digits, spelled out: that is searched for several times as quickly as `\d{16}`.
  if (!/\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d/.test(text)) return text;
  const stringOrNumber = /"|-?\d[\d.eE+-]*/g;
  let result = "";
  let copied = 0;
  for (let token = stringOrNumber.exec(text); token; token = stringOrNumber.exec(text)) {
    if (token[0] === '"') stringOrNumber.lastIndex = endOfString(text, token.index) + 1;
    else if (isLongInteger(token[0])) {
      result += text.slice(copied, token.index) + spell(token[0]);
      copied = stringOrNumber.lastIndex;
    }
  }
  return result + text.slice(copied);
}

/**
 * The digits of a JSON-RPC call's id, if it was written as a number and is too long for a double.
 * @param call What `parseJson` made of `text`, where such an id looks like one that was written as a string.
 */
export function longNumericId(call: unknown, text: string): string | undefined {
  return isObject(call) && isLongInteger(call.id) && typeof JSON.parse(text).id === "number" ? call.id : undefined;
}
