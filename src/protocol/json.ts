import { toBase64 } from "./base64.ts";
import { isObject } from "./decode.ts";
import { parseJson } from "./json-numbers.ts";
import type { Json } from "./shape.ts";

/** A path as code spells it, such as `result.steps[0].text`. The first key is the name of the whole. */
export function pathOf([name, ...keys]: readonly string[]): string {
  const accessors = keys.map((key) => {
    if (/^[a-z_$][\w$]*$/i.test(key)) return `.${key}`;
    return `[${/^\d+$/.test(key) ? key : JSON.stringify(key)}]`;
  });
  return name + accessors.join("");
}

/** What the value at `key` is, if JSON would make null or an empty object of it. `value` has been through `toJSON`. */
function describeIfLossy(holder: Record<string, unknown>, key: string, value: unknown): string | undefined {
  const type = typeof value;
  if (type === "number") return Number.isFinite(value) ? undefined : String(value);
  if (value === null) return holder[key] instanceof Date ? "an invalid Date" : undefined;
  if (type === "bigint" || (Array.isArray(holder) && (type === "function" || type === "symbol"))) return `a ${type}`;
  if (value === undefined && !(key in holder)) return "a hole in an array";
  if (type !== "object" || Array.isArray(value)) return undefined;
  const tag = Object.prototype.toString.call(value);
  return tag === "[object Object]" ? undefined : `of type ${tag.slice("[object ".length, -1)}`;
}

type Member = [name: string, PropertyDescriptor];

/** The getters, methods and fields that come with a prototype, beside those of every object. */
function membersOf(prototype: object | null): Member[] {
  if (!prototype) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype));
  return own.filter(([name]) => !(name in Object.prototype)).concat(membersOf(Object.getPrototypeOf(prototype)));
}

/**
 * A copy of `value` as JSON carries it. Bytes become base64.
 * @param name What an error calls the value.
 * @param visit Is shown each object that is copied, but for arrays. `keys` begins with `name`, and changes afterwards.
 * @throws TypeError for what JSON would silently lose, such as a Map, a Promise, NaN or the getters of a class.
 */
export function toJson(
  value: unknown,
  name = "value",
  visit?: (object: object, keys: readonly string[]) => void,
): Json {
  // The objects that are being written, outermost first, and the key of each.
  const holders: unknown[] = [];
  const keys: string[] = [];
  let classes: Map<object, Member[]> | undefined;

  function refuse(what: string, ...more: string[]): never {
    const path = pathOf([...keys, ...more]);
    throw new TypeError(`JSON cannot hold ${path}, which is ${what}. Copy what you need into plain data.`);
  }

  function keepLossless(this: Record<string, unknown>, key: string, value: unknown): unknown {
    if (typeof value === "string") return value;
    const original = this[key];
    if (original instanceof Uint8Array) return toBase64(original);
    if (original instanceof ArrayBuffer) return toBase64(new Uint8Array(original));
    const lost = describeIfLossy(this, key, value);
    if (!lost && (typeof value !== "object" || value === null)) return value;
    while (holders.length > 0 && holders.at(-1) !== this) {
      holders.pop();
      keys.pop();
    }
    keys.push(holders.length > 0 ? key : name);
    if (lost) refuse(lost);
    if (holders.includes(value)) refuse("a circular reference");
    holders.push(value);
    if (Array.isArray(value)) return value;
    checkInherited(Object(value));
    visit?.(Object(value), keys);
    return value;
  }

  function checkInherited(object: object): void {
    const prototype = Object.getPrototypeOf(object);
    if (prototype === Object.prototype) return;
    classes ??= new Map();
    const members = classes.get(prototype) ?? membersOf(prototype);
    classes.set(prototype, members);
    for (const [member, { get, value }] of members) {
      const isData = get || (value !== undefined && typeof value !== "function");
      if (isData && !Object.hasOwn(object, member))
        refuse(get ? `a getter of ${object.constructor?.name}` : "inherited", member);
    }
    if (members.length > 0 && Object.keys(object).length === 0) refuse("an object with only private state");
  }

  let text: string | undefined;
  try {
    text = JSON.stringify(value, keepLossless);
  } catch (cause) {
    throw cause instanceof RangeError
      ? new TypeError("JSON cannot hold a value so large or so deeply nested", { cause })
      : cause;
  }
  if (text === undefined) throw new TypeError(`JSON cannot hold ${name}, which is of type ${typeof value}`);
  return JSON.parse(text);
}

/** A copy of what is JSON already. Unlike `structuredClone` it shares strings, which may be whole files. */
export function copyJson<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyJson) as T;
  // Spreading keeps a key named `__proto__` an ordinary one.
  const copy = { ...value };
  for (const key in copy) copy[key] = copyJson(copy[key]);
  return copy;
}

/** Whether two values are the same JSON. The order of keys does not count, nor does a key whose value is `undefined`. */
export function jsonEqual(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => jsonEqual(item, b[index]));
  if (!isObject(a) || !isObject(b)) return false;
  const keys = definedKeys(a);
  return (
    keys.length === definedKeys(b).length && keys.every((key) => Object.hasOwn(b, key) && jsonEqual(a[key], b[key]))
  );
}

function definedKeys(object: Record<string, unknown>): string[] {
  return Object.keys(object).filter((key) => object[key] !== undefined);
}

/** The value that a text spells in JSON, if it does. */
export function jsonIn(text = "", parse: (text: string) => Json = parseJson): Json | undefined {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}
