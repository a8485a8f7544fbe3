import { TimeoutError } from "../../agent/durable-task.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { JsonObject } from "../../protocol/shape.ts";
import { PublicError } from "../core.ts";
import type { Outcome } from "../log/entries.ts";

type Recorded = NonNullable<Outcome["error"]>;

/** Holdfast's own errors come back as instances of their class. Any other is an Error with the same name. */
const CLASSES: Record<string, { prototype: object }> = { TimeoutError, A2AError, PublicError };

/** An error's name, its message, and its own strings, numbers and booleans, such as a `code`. */
export function recordError(thrown: unknown): Recorded {
  if (!(thrown instanceof Error))
    return { name: "Error", message: typeof thrown === "string" ? thrown : "A step threw something that is no Error" };
  const fields: JsonObject = Object.fromEntries(
    Object.entries(thrown).filter(
      ([key, value]) => key !== "name" && ["string", "number", "boolean"].includes(typeof value),
    ),
  );
  return { name: String(thrown.name), message: String(thrown.message), fields };
}

export function reviveError({ name, message, fields }: Recorded): Error {
  const error = Object.assign(new Error(message), fields, { name });
  return Object.hasOwn(CLASSES, name) ? Object.setPrototypeOf(error, CLASSES[name]?.prototype ?? null) : error;
}
