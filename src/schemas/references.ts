import { isObject } from "../protocol/decode.ts";
import type { Json, JsonObject } from "../protocol/shape.ts";

/** `schema` as it has to be written to stand at the JSON Pointer `place` of another. */
export function rebaseReferences(place: string, { $id: _id, $schema: _dialect, ...schema }: JsonObject): JsonObject {
  return JSON.parse(JSON.stringify(schema), (key, value: Json) =>
    key === "$ref" && typeof value === "string" && /^#(\/|$)/.test(value) ? `#${place}${value.slice(1)}` : value,
  );
}

/** What a reference such as `#/$defs/order` points at, if it is a JSON Pointer into `root`. */
export function resolvePointer(root: JsonObject, reference: string): Json | undefined {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  let value: Json | undefined = root;
  for (const step of reference.split("/").slice(1)) {
    // Unlike decodeURIComponent, this lets a stray % stand.
    const key = (new URLSearchParams(`=${step.replace(/[+&]/g, encodeURIComponent)}`).get("") ?? "")
      .replaceAll("~1", "/")
      .replaceAll("~0", "~");
    const holder: unknown = value;
    value =
      (isObject(holder) || Array.isArray(holder)) && Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined;
  }
  return value;
}
