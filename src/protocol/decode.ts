import { canonicalBase64 } from "./base64.ts";
import { A2AError, invalidField } from "./errors.ts";
import { WIRE_LIMITS, type WireLimits } from "./limits.ts";
import type { EnumShape, MessageOf, MessageShape, NamedField, Shape } from "./shape.ts";

interface Rules {
  readonly limits: WireLimits;
  /** Fill in what is missing and pass over what is unknown, as a reader of other agents' replies has to. */
  readonly tolerant: boolean;
}

/** Thrown inside the walk, which adds to its path on the way out, so that valid input pays for no path. */
class InvalidValue {
  readonly problem: string;
  path: string;
  constructor(problem: string, path = "") {
    this.problem = problem;
    this.path = path;
  }
}

/**
 * Checks ProtoJSON from a caller and returns it in its one canonical spelling: camelCase names, enum names, padded
 * base64, no nulls, no defaults and no unknown fields. Free JSON (`data`, `metadata`) is shared with the input.
 * @throws INVALID_PARAMS, naming the field.
 */
export function decode<T>(shape: MessageOf<T>, input: unknown, limits: WireLimits = WIRE_LIMITS): T {
  return walk(shape, input, { limits, tolerant: false }, invalidField);
}

/**
 * Like `decode`, for what an agent answered. Required fields that hold their default are filled in, since ProtoJSON
 * writers leave those out.
 * @throws INVALID_AGENT_RESPONSE, naming the field.
 */
export function decodeReply<T>(shape: MessageOf<T>, input: unknown, limits: WireLimits = WIRE_LIMITS): T {
  return walk(shape, input, { limits, tolerant: true }, invalidReply);
}

export function invalidReply(field: string, problem: string): A2AError {
  return new A2AError("INVALID_AGENT_RESPONSE", `The agent's reply is not valid A2A: ${field} ${problem}`, { field });
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function walk<T>(shape: MessageOf<T>, input: unknown, rules: Rules, refuse: typeof invalidField): T {
  try {
    return readMessage(shape, input, rules) as T;
  } catch (error) {
    throw error instanceof InvalidValue ? refuse(error.path.slice(1) || "body", error.problem) : error;
  }
}

function withPathPrefix(error: unknown, step: string): unknown {
  if (error instanceof InvalidValue) error.path = step + error.path;
  return error;
}

function readMessage(shape: MessageShape, input: unknown, rules: Rules): Record<string, unknown> {
  if (!isObject(input)) throw new InvalidValue("must be an object");
  const output: Record<string, unknown> = {};
  let required = 0;
  let chosen = 0;
  let nullChoice: NamedField | undefined;
  for (const key in input) {
    const field = shape.byName.get(key);
    const given = input[key];
    if (field === undefined || given === undefined) continue;
    if (given === null) {
      if (field.shape.kind === "value") nullChoice = field;
      continue;
    }
    let value: unknown;
    try {
      if (key !== field.name && input[field.name] != null) throw new InvalidValue("is given in both spellings");
      value = read(field.shape, given, rules);
    } catch (error) {
      throw withPathPrefix(error, `.${field.name}`);
    }
    if (field.presence === "choice") chosen++;
    else if (field.presence !== "explicit" && isDefault(field.shape, value)) continue;
    else if (field.presence === "required") required++;
    output[field.name] = value;
  }
  if (required < shape.required.length) fillRequired(shape, output, rules);
  // `data: null` is JSON's null when it stands alone, and an unset field beside other content.
  if (chosen === 0 && nullChoice) output[nullChoice.name] = null;
  else if (shape.choices.length > 0 && chosen !== 1 && !(rules.tolerant && chosen === 0)) {
    throw new InvalidValue(`must have exactly one of ${shape.choices.map((field) => field.name).join(", ")}`);
  }
  return output;
}

function fillRequired(shape: MessageShape, output: Record<string, unknown>, rules: Rules): void {
  for (const { name, shape: missing } of shape.required) {
    if (output[name] !== undefined) continue;
    if (rules.tolerant) output[name] = defaultOf(missing, rules);
    else if (missing.kind === "map") output[name] = {};
    else throw new InvalidValue(missing.kind === "list" ? "must have at least one item" : "is required", `.${name}`);
  }
}

function defaultOf(shape: Shape, rules: Rules): unknown {
  if (shape.kind === "message") return readMessage(shape, {}, rules);
  if (shape.kind === "enum") return shape.names[0];
  if (shape.kind === "list") return [];
  if (shape.kind === "map") return {};
  return shape.kind === "int32" ? 0 : "";
}

function isDefault(shape: Shape, value: unknown): boolean {
  if (shape.kind === "enum") return value === shape.names[0];
  if (shape.kind === "map") return Object.keys(value as object).length === 0;
  return !value || (shape.kind === "list" && (value as unknown[]).length === 0);
}

function read(shape: Shape, input: unknown, rules: Rules): unknown {
  switch (shape.kind) {
    case "string":
      return readString(input);
    case "id":
      if (readString(input).length <= rules.limits.idLength || rules.tolerant) return input;
      throw new InvalidValue(`must have at most ${rules.limits.idLength} characters`);
    case "message":
      return readMessage(shape, input, rules);
    case "list":
      if (!Array.isArray(input)) throw new InvalidValue("must be an array");
      return input.map((item, index) => readItem(shape.item, item, index, rules));
    case "enum":
      return readEnum(shape, input, rules);
    case "bool":
      if (typeof input === "boolean") return input;
      throw new InvalidValue("must be true or false");
    case "int32":
      return readInt32(input);
    case "bytes":
      return readBase64(readString(input));
    case "timestamp":
      return readTimestamp(readString(input), rules);
    case "map":
      if (!isObject(input)) throw new InvalidValue("must be an object");
      return Object.fromEntries(
        Object.entries(input).map(([key, item]) => [key, readItem(shape.item, item, key, rules)]),
      );
    case "struct":
    case "value":
      if (shape.kind === "struct" && !isObject(input)) throw new InvalidValue("must be an object");
      checkJson(input, rules.limits.nesting, rules);
      return input;
  }
}

function readItem(shape: Shape, input: unknown, key: string | number, rules: Rules): unknown {
  try {
    return read(shape, input, rules);
  } catch (error) {
    throw withPathPrefix(error, `[${JSON.stringify(key)}]`);
  }
}

function readString(input: unknown): string {
  if (typeof input === "string") return input;
  throw new InvalidValue("must be a string");
}

function readEnum({ names }: EnumShape, input: unknown, rules: Rules): string | undefined {
  const name = names[typeof input === "number" ? input : names.indexOf(input as string)];
  if (name !== undefined || rules.tolerant) return name ?? names[0];
  throw new InvalidValue(`must be one of ${names.slice(1).join(", ")}`);
}

function readInt32(input: unknown): number {
  const number = typeof input === "string" && /^-?\d[\d.e+]*$/i.test(input) ? Number(input) : input;
  if (typeof number === "number" && (number | 0) === number) return number;
  throw new InvalidValue("must be a 32-bit integer");
}

function readBase64(text: string): string {
  const canonical = canonicalBase64(text);
  if (canonical === undefined) throw new InvalidValue("must be base64");
  return canonical;
}

function readTimestamp(text: string, rules: Rules): string {
  if (rules.tolerant) return text;
  const day = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$/.exec(text)?.[1];
  // `Date` reads 31 February as a day in March.
  if (day && fitsTimestamp(Date.parse(text)) && new Date(day).toISOString().startsWith(day)) return text;
  throw new InvalidValue("must be a time such as 2030-01-31T09:00:00Z");
}

/** Whether milliseconds since 1970 fall in the years 1 to 9999, which are all that a timestamp can hold. */
export function fitsTimestamp(time: number): boolean {
  return time >= -62_135_596_800_000 && time < 253_402_300_800_000;
}

function checkJson(value: unknown, depthLeft: number, rules: Rules): void {
  // JSON.parse reads 1e999 as Infinity, which would be stored as null.
  if (typeof value === "number" && !Number.isFinite(value)) throw new InvalidValue("holds a number that is not finite");
  if (typeof value !== "object" || value === null) return;
  if (depthLeft === 0) throw new InvalidValue(`must not nest deeper than ${rules.limits.nesting} levels`);
  for (const item of Array.isArray(value) ? value : Object.values(value)) checkJson(item, depthLeft - 1, rules);
}
