import { toBase64 } from "./base64.ts";
import type { Json } from "./shape.ts";

function keepLossless(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  if (original instanceof Uint8Array) return toBase64(original);
  if (typeof value === "object" && value !== null && !Array.isArray(value)) {
    const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
    if (kind !== "Object")
      throw new TypeError(`JSON cannot hold ${key ? `"${key}", which is ` : ""}a ${kind}. Convert it first.`);
  }
  return value;
}

/**
 * A copy of `value` as JSON carries it. Bytes become base64.
 * @throws TypeError for what JSON would silently empty, such as a Map or a Promise.
 */
export function toJson(value: unknown): Json {
  let text: string | undefined;
  try {
    text = JSON.stringify(value, keepLossless);
  } catch (cause) {
    throw cause instanceof RangeError
      ? new TypeError("JSON cannot hold a value so large or so deeply nested", { cause })
      : cause;
  }
  if (text === undefined) throw new TypeError(`JSON cannot hold a value of type ${typeof value}`);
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

/** The value that a text spells in JSON, if it does. */
export function jsonIn(text = ""): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
