import { canonicalBase64, toBase64 } from "./base64.ts";
import { decode, isObject } from "./decode.ts";
import { toJson } from "./json.ts";
import { type Artifact, type Message, Part, type StreamResponse, type Task } from "./schema.ts";

/** A Part, whose `raw` may also be given as bytes and whose `data` as any JSON-like value. */
export type PartInput = Omit<Part, "raw" | "data" | "metadata"> & {
  raw?: string | Uint8Array;
  data?: unknown;
  metadata?: Record<string, unknown>;
};

/** What can be said or returned: text, bytes, a Part, an array of Parts, or any other JSON value as data. */
export type Content = string | Uint8Array | PartInput | PartInput[] | number | boolean | null | object;

/** The metadata key under which an answer names its question: the `messageId` of the status message that asked. */
export const QUESTION_KEY = "urn:holdfast:question";

const isString = (value: unknown): boolean => typeof value === "string";
const PART_KEYS = new Map<string, (value: unknown) => boolean>([
  ["text", isString],
  ["raw", (value) => value instanceof Uint8Array || isString(value)],
  ["url", isString],
  ["data", () => true],
  ["metadata", isObject],
  ["filename", isString],
  ["mediaType", isString],
]);

/** A Part has one content key and no foreign key, so that `{ text, score }` counts as data and loses nothing. */
function isPart(value: unknown): value is PartInput {
  if (!isObject(value)) return false;
  let contents = 0;
  for (const key of Object.keys(value)) {
    if (value[key] === undefined) continue;
    if (!PART_KEYS.get(key)?.(value[key])) return false;
    if (Part.byName.get(key)?.presence === "choice") contents++;
  }
  return contents === 1;
}

/** The parts that stand for `content`. They share no object with it. */
export function toParts(content: unknown): Part[] {
  if (typeof content === "string") return [{ text: content }];
  if (content instanceof ArrayBuffer) return toParts(new Uint8Array(content));
  if (content instanceof Uint8Array) return [{ raw: toBase64(content), mediaType: "application/octet-stream" }];
  if (["undefined", "function", "symbol"].includes(typeof content))
    throw new TypeError(`Content is text, bytes, Parts or JSON, but this is of type ${typeof content}`);
  const items: unknown[] = Array.isArray(content) ? content : [content];
  const parts = items.every(isPart) ? items.map(toPart) : [];
  return parts.length > 0 && parts.every((part) => part !== undefined) ? parts : toParts({ data: content });
}

/** `undefined` if its `raw` is no base64. A file is looked at once, so it goes past `decode`. */
function toPart({ text, raw, url, data, metadata, filename, mediaType }: PartInput): Part | undefined {
  const part = decode(Part, {
    text,
    raw: raw && "",
    url,
    data: data === undefined ? data : toJson(data, "data"),
    filename,
    mediaType,
    metadata: metadata && toJson(metadata, "metadata"),
  });
  if (raw) part.raw = typeof raw === "string" ? canonicalBase64(raw) : toBase64(raw);
  return raw && part.raw === undefined ? undefined : part;
}

function joinText(parts: readonly Part[], separator: string): string {
  if (parts.length === 1) return parts[0]?.text ?? "";
  return parts.flatMap((part) => part.text ?? []).join(separator);
}

/**
 * The text of a task, message, artifact or stream event; `""` where it has none. For a completed task that is the text
 * of its artifacts. For any other it is the status message first: the question, or the reason for the failure.
 */
export function textOf(source: Task | Message | Artifact | StreamResponse | undefined): string {
  if (source === undefined) return "";
  // An artifact's parts are chunks of one text. A message's are separate paragraphs.
  if ("parts" in source) return joinText(source.parts, "artifactId" in source ? "" : "\n");
  if (!("status" in source)) {
    return textOf(
      source.task ?? source.message ?? source.artifactUpdate?.artifact ?? source.statusUpdate?.status.message,
    );
  }
  const said = textOf(source.status.message);
  if (said && source.status.state !== "TASK_STATE_COMPLETED") return said;
  return (source.artifacts ?? []).map(textOf).filter(Boolean).join("\n") || said;
}

/** The parts of a reply's artifacts, and then those of its status message. */
export function partsOf(reply: Task | Message): Part[] {
  if ("parts" in reply) return reply.parts;
  return [...(reply.artifacts ?? []), reply.status.message].flatMap((holder) => holder?.parts ?? []);
}
