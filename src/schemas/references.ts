import { isObject } from "../protocol/decode.ts";
import type { Json, JsonObject } from "../protocol/shape.ts";

/** `schema` as it has to be written to stand at the JSON Pointer `pointer` of another. */
export function rebaseReferences(pointer: string, { $id: _id, $schema: _dialect, ...schema }: JsonObject): JsonObject {
  return JSON.parse(JSON.stringify(schema), (key, value: Json) =>
    key === "$ref" && typeof value === "string" && /^#(\/|$)/.test(value) ? `#${pointer}${value.slice(1)}` : value,
  );
}

/** Unlike `decodeURIComponent`, this lets a stray % stand. */
function percentDecoded(text: string): string {
  const query = `=${text.replace(/[+&]/g, encodeURIComponent)}`;
  return new URLSearchParams(query).get("") ?? "";
}

/** What a reference such as `#/$defs/order` points at, if it is a JSON Pointer into `root`. */
export function resolvePointer(root: JsonObject, reference: string): Json | undefined {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  let value: Json | undefined = root;
  for (const step of reference.split("/").slice(1)) {
    const key = percentDecoded(step).replaceAll("~1", "/").replaceAll("~0", "~");
    const holder: unknown = value;
    value =
      (isObject(holder) || Array.isArray(holder)) && Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined;
  }
  return value;
}
