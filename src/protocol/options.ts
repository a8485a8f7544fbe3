import { isObject } from "./decode.ts";

type OptionRule<V> = [V] extends [boolean]
  ? "boolean"
  : [V] extends [(...args: never) => unknown]
    ? "function"
    : [V] extends [readonly unknown[]]
      ? true | "list"
      : true | KnownOptions<Exclude<Extract<V, object>, readonly unknown[]>>;

/**
 * Every key of an options type, so that the compiler finds one that was forgotten. A switch or a callback gives its
 * `typeof`. An array may give `"list"`, and further options (or `false` in their place) a table of their own.
 * Anything else is `true`.
 */
export type KnownOptions<T> = { readonly [K in keyof Required<T>]: OptionRule<NonNullable<T[K]>> };

interface OptionTable {
  readonly [key: string]: true | keyof typeof KINDS | OptionTable;
}

const KINDS = { boolean: "true or false", function: "a function", list: "a list" };

/**
 * Refuses an option that would have no effect. A key whose value is `undefined` passes. No value is shown, since any
 * may be a secret.
 * @param what The function or option that was given `options`.
 * @param hints By key, what to write in the place of a likely mix-up.
 */
export function checkOptions(
  what: string,
  options: unknown,
  known: OptionTable,
  hints: Record<string, string> = {},
): void {
  if (options === undefined) return;
  if (!isObject(options)) throw new TypeError(`The options of ${what} must be an object`);
  for (const key of Object.keys(options)) {
    const value = options[key];
    if (value === undefined) continue;
    if (!Object.hasOwn(known, key)) {
      const advice = Object.hasOwn(hints, key) ? hints[key] : `The options are ${Object.keys(known).join(", ")}.`;
      throw new TypeError(`${key} is not an option of ${what}. ${advice}`);
    }
    const rule = known[key];
    if (typeof rule === "string" && (Array.isArray(value) ? "list" : typeof value) !== rule)
      throw new TypeError(`${key} must be ${KINDS[rule]}`);
    if (typeof rule === "object" && value !== false) checkOptions(key, value, rule);
  }
}

/** One hint for each of these keys. */
export function hintFor(keys: readonly string[], hint: string): Record<string, string> {
  return Object.fromEntries(keys.map((key) => [key, hint]));
}
