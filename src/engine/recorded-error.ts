import { TimeoutError } from "../agent/durable-task.ts";
import { isObject } from "../protocol/decode.ts";
import { A2AError } from "../protocol/errors.ts";
import type { JsonObject } from "../protocol/shape.ts";
import type { Outcome } from "../tasks/entries.ts";
import { FileError, PublicError } from "./public-error.ts";

type RecordedError = NonNullable<Outcome["error"]>;

/** Holdfast's own errors come back as instances of their class. Any other is an Error with the same name. */
const CLASSES: Record<string, { prototype: object }> = { TimeoutError, A2AError, PublicError, FileError };

/** An error's name, its message, and its own strings, numbers and booleans, such as a `code`. Any object will do. */
export function recordError(thrown: unknown): RecordedError {
  const error = isObject(thrown) ? thrown : { message: typeof thrown === "string" ? thrown : undefined };
  const { name = "Error", message = "A step threw something that is no Error" } = error;
  const fields: JsonObject = Object.fromEntries(
    Object.entries(error).filter(
      (entry): entry is [string, string | number | boolean] =>
        entry[0] !== "name" && ["string", "number", "boolean"].includes(typeof entry[1]),
    ),
  );
  return { name: String(name), message: String(message), fields };
}

export function reviveError({ name, message, fields }: RecordedError): Error {
  const error = Object.assign(new Error(message), fields, { name });
  return Object.hasOwn(CLASSES, name) ? Object.setPrototypeOf(error, CLASSES[name]?.prototype ?? null) : error;
}
