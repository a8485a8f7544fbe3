/** What a run came to, in a form that can be compared with another run's. */
import { isDeepStrictEqual } from "node:util";
import { isObject } from "../../protocol/decode.ts";

/** A place at which two results differ, such as `tasks[0].state`. */
export interface Difference {
  readonly path: string;
  readonly expected: unknown;
  readonly actual: unknown;
}

const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/gi;
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)/g;
/** Parallel branches may fill these lists in any order. */
const UNORDERED = /(^|\.)(tasks|artifacts|questions)$/;
const SHOWN_LENGTH = 160;

export function withoutIds(text: string): string {
  return text.replace(UUID, "<id>").replace(TIME, "<time>");
}

/** A copy as JSON, which keeps what JSON alone would lose. */
export function snapshot(value: unknown, ancestors: readonly unknown[] = []): unknown {
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function" || typeof value === "symbol") return undefined;
  if (typeof value !== "object" || value === null) return value;
  if (ancestors.includes(value)) return "<cycle>";
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (value instanceof Error) return `${value.name}: ${value.message}`;
  const inner = (each: unknown): unknown => snapshot(each, [...ancestors, value]);
  if ("toJSON" in value && typeof value.toJSON === "function") return inner(value.toJSON());
  if (Array.isArray(value) || value instanceof Map || value instanceof Set) return Array.from(value, inner);
  const entries = Object.entries(value).map(([key, each]) => [key, inner(each)]);
  return Object.fromEntries(entries.filter(([, each]) => each !== undefined));
}

/** A snapshot without what differs in every run: ids, times, and where an artifact's text was cut into chunks. */
export function normalize(value: unknown): unknown {
  if (typeof value === "string") return withoutIds(value);
  if (Array.isArray(value)) return value.map(normalize);
  if (!isObject(value)) return value;
  const whole = "artifactId" in value && Array.isArray(value.parts) ? { ...value, parts: joined(value.parts) } : value;
  const entries = new Map<string, unknown>();
  for (const [key, each] of Object.entries(whole)) {
    // Keys that are ids stay apart.
    const name = withoutIds(key);
    entries.set(entries.has(name) ? `${name} ${entries.size}` : name, normalize(each));
  }
  return Object.fromEntries(entries);
}

function joined(parts: readonly unknown[]): unknown[] {
  const isText = (part: unknown): part is { text: string } => isObject(part) && typeof part.text === "string";
  const result: unknown[] = [];
  for (const part of parts) {
    const last = result.at(-1);
    if (isText(part) && isText(last)) result[result.length - 1] = { ...last, ...part, text: last.text + part.text };
    else result.push(part);
  }
  return result;
}

export function differences(expected: unknown, actual: unknown, path = ""): Difference[] {
  if (isDeepStrictEqual(expected, actual)) return [];
  if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    const others = UNORDERED.test(path) ? inOrderOf(expected, actual) : actual;
    return expected.flatMap((each, index) => differences(each, others[index], `${path}[${index}]`));
  }
  if (!isObject(expected) || !isObject(actual)) return [{ path, expected, actual }];
  const keys = Object.keys({ ...expected, ...actual });
  return keys.flatMap((key) => differences(expected[key], actual[key], path ? `${path}.${key}` : key));
}

/** Moves each item to the place of its equal in `model`. The others fill the gaps in their own order. */
function inOrderOf(model: readonly unknown[], items: readonly unknown[]): unknown[] {
  const left = [...items];
  const equals = model.map((wanted) => {
    const index = left.findIndex((item) => isDeepStrictEqual(item, wanted));
    return index < 0 ? undefined : left.splice(index, 1)[0];
  });
  return equals.map((item) => item ?? left.shift());
}

/** Two labeled values, one under the other. Long ones are cut to where they begin to differ. */
export function show(...values: [label: string, value: unknown][]): string[] {
  const texts = values.map(([, value]) => JSON.stringify(value) ?? "nothing");
  const [first = "", second = ""] = texts;
  let shared = 0;
  while (shared < first.length && first[shared] === second[shared]) shared++;
  const start = shared > SHOWN_LENGTH * 0.75 ? shared - SHOWN_LENGTH / 4 : 0;
  const width = Math.max(...values.map(([label]) => label.length)) + 1;
  return texts.map((text, index) => {
    const excerpt = text.slice(start, start + SHOWN_LENGTH);
    const label = `${values[index]?.[0]}:`.padEnd(width);
    return `  ${label} ${start > 0 ? "…" : ""}${excerpt}${text.length > start + SHOWN_LENGTH ? "…" : ""}`;
  });
}
