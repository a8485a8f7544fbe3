/** The values of a graph's state as JSON, and back: messages, dates, maps, sets and bytes keep their class. */
import {
  AIMessage,
  BaseMessage,
  ChatMessage,
  FunctionMessage,
  HumanMessage,
  RemoveMessage,
  SystemMessage,
  ToolMessage,
} from "@langchain/core/messages";
import type { Json } from "../../index.ts";
import { fromBase64, toBase64 } from "../../protocol/index.ts";

/** Marks an object that stands for something else. */
const TAG = "$";

const MESSAGE_CLASSES: Record<string, new (fields: never) => BaseMessage> = {
  ai: AIMessage,
  function: FunctionMessage,
  generic: ChatMessage,
  human: HumanMessage,
  remove: RemoveMessage,
  system: SystemMessage,
  tool: ToolMessage,
};
/** A message's class fills these in when they are left out. */
const OPTIONAL_FIELDS = ["additional_kwargs", "response_metadata", "tool_calls", "invalid_tool_calls"];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

export function mapValues<A, B>(
  object: Readonly<Record<string, A>>,
  map: (value: A, key: string) => B,
): Record<string, B> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));
}

/** An instance of any other class becomes its fields, as in a checkpoint of LangGraph's. */
export function encode(value: unknown, path: string): Json {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number") return Number.isFinite(value) ? value : { [TAG]: "number", value: String(value) };
  if (typeof value === "bigint") return { [TAG]: "bigint", value: String(value) };
  if (value === undefined) return { [TAG]: "undefined" };
  if (typeof value !== "object") throw new TypeError(`${path} is a ${typeof value}, which a task cannot record`);
  if (Array.isArray(value)) return Array.from(value, (item) => encode(item, path));
  if (isRecord(value))
    return TAG in value ? { [TAG]: "object", value: encodeFields(value, path) } : encodeFields(value, path);
  if (BaseMessage.isInstance(value)) return encodeMessage(value, path);
  if (value instanceof Date) return { [TAG]: "Date", value: encode(value.getTime(), path) };
  if (value instanceof Map) return { [TAG]: "Map", value: encode([...value], path) };
  if (value instanceof Set) return { [TAG]: "Set", value: encode([...value], path) };
  if (value instanceof Uint8Array) return { [TAG]: "bytes", value: toBase64(value) };
  if (value instanceof Error) return { [TAG]: "Error", value: { name: value.name, message: value.message } };
  if ("toJSON" in value && typeof value.toJSON === "function") return encode(value.toJSON(), path);
  const inherited = Object.values(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(value)));
  if (Object.keys(value).length > 0 && !inherited.some(({ get }) => get)) return encode({ ...value }, path);
  throw new TypeError(
    `${path} is a ${value.constructor.name}, which a task cannot record. Put plain data in the state.`,
  );
}

/** A copy that a node can change in place, without changing what a retry or a replay starts from. */
export function copyOf<T>(value: T, replace: (message: BaseMessage) => BaseMessage = (message) => message): T {
  function copy(each: unknown): unknown {
    if (typeof each !== "object" || each === null) return each;
    if (Array.isArray(each)) return each.map(copy);
    if (isRecord(each)) return mapValues(each, copy);
    if (each instanceof Map) return new Map([...each].map(([key, item]) => [key, copy(item)]));
    if (each instanceof Set) return new Set([...each].map(copy));
    if (each instanceof Date || each instanceof Uint8Array) return structuredClone(each);
    if (!BaseMessage.isInstance(each)) return each;
    const message = replace(each);
    return Object.assign(Object.create(Object.getPrototypeOf(message)), message, copy({ ...message }));
  }
  // A copy has the type of its original.
  return copy(value) as T;
}

function encodeFields(fields: Record<string, unknown>, path: string): Record<string, Json> {
  return mapValues(fields, (value, key) => encode(value, `${path}.${key}`));
}

/** A streamed message is recorded as a whole one. */
function encodeMessage(message: BaseMessage, path: string): Json {
  const isKept = ([key, value]: [string, unknown]): boolean =>
    value !== undefined &&
    !/^(lc_|type$|tool_call_chunks$)/.test(key) &&
    !(OPTIONAL_FIELDS.includes(key) && Object.keys(Object(value)).length === 0);
  const fields = Object.entries(message).filter(isKept);
  // In one order, so that equal messages are equal text.
  fields.sort(([a], [b]) => (a < b ? -1 : 1));
  // What a provider leaves undefined would double a message's size.
  return { [TAG]: message.type, value: encode(withoutUndefined(Object.fromEntries(fields)), path) };
}

function withoutUndefined(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutUndefined);
  if (!isRecord(value)) return value;
  const defined = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(defined.map(([key, field]) => [key, withoutUndefined(field)]));
}

export function decode(json: Json): unknown {
  if (json === null || typeof json !== "object") return json;
  if (Array.isArray(json)) return json.map(decode);
  const { [TAG]: tag, value = null } = json;
  if (tag === undefined) return mapValues(json, decode);
  if (tag === "object") return mapValues(Object(value), decode);
  const inner = decode(value);
  switch (tag) {
    case "undefined":
      return undefined;
    case "number":
      return Number(inner);
    case "bigint":
      return BigInt(String(inner));
    case "Date":
      return new Date(Number(inner));
    case "Map":
      return new Map(Object(inner));
    case "Set":
      return new Set(Object(inner));
    case "bytes":
      return fromBase64(String(inner));
    case "Error":
      return Object.assign(new Error(), inner);
  }
  const Message = MESSAGE_CLASSES[String(tag)];
  if (!Message) throw new TypeError(`A graph's state has a message of the unknown type ${JSON.stringify(tag)}`);
  // These fields are those of a message of this class.
  return new Message(inner as never);
}
