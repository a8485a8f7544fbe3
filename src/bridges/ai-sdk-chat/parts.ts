/** A2A's parts as those of a UI message, and back. */
import type { FileUIPart } from "ai";
import { type Json, type Part, safeFileName } from "../../client/index.ts";
import { fromBase64, parseUrl, toBase64, toJson } from "../../protocol/index.ts";
import type { UIPart } from "./types.ts";

/** The chunks of one text or file, or any other part alone. */
type Group = readonly [Part, ...Part[]];

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+(?=\s*(;|$))/;

/** A reply is made again for each frame, and its files must not be. */
const files = new WeakMap<Part, { chunks: number; file: UIPart }>();

export const isInlineFile = ({ raw, text, filename }: Part): boolean =>
  raw !== undefined || (text !== undefined && filename !== undefined);

const textIn = (group: Group): string => group.map(({ text }) => text).join("");

function base64Of(group: Group): string {
  const [{ raw }, next] = group;
  if (raw === undefined) return toBase64(new TextEncoder().encode(textIn(group)));
  if (!next) return raw;
  const chunks = group.map((part) => fromBase64(part.raw ?? ""));
  const bytes = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let at = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, at);
    at += chunk.length;
  }
  return toBase64(bytes);
}

/** A page puts a file's `url` in a link or an image, so any address but a web address stays text. */
function fileOf(group: Group): UIPart {
  const [{ url, text, filename, mediaType: stated = "" }] = group;
  const mediaType = MEDIA_TYPE.exec(stated)?.[0] ?? (text === undefined ? "application/octet-stream" : "text/plain");
  const file = { type: "file", mediaType, ...(filename && { filename: safeFileName(filename) }) } as const;
  if (url === undefined) return { ...file, url: `data:${mediaType};base64,${base64Of(group)}` };
  const address = parseUrl(url);
  const isWeb = address?.protocol === "https:" || address?.protocol === "http:";
  return isWeb ? { ...file, url: address.href } : { type: "text", text: url, state: "done" };
}

export function uiPartOf(group: Group): UIPart {
  const [first] = group;
  if (first.data !== undefined) return { type: "data-value", data: first.data };
  if (first.url === undefined && !isInlineFile(first)) return { type: "text", text: textIn(group), state: "done" };
  const known = files.get(first);
  if (known?.chunks === group.length) return known.file;
  const file = fileOf(group);
  files.set(first, { chunks: group.length, file });
  return file;
}

/** An address that only this page can read is sent as its bytes. */
async function filePartOf({ url, filename, mediaType }: FileUIPart): Promise<Part> {
  if (!/^(data|blob):/i.test(url)) return { url, filename, mediaType };
  const header = /^data:[^,]*;base64,/i.exec(url)?.[0];
  const raw = header ? url.slice(header.length) : toBase64(new Uint8Array(await (await fetch(url)).arrayBuffer()));
  return { raw, filename, mediaType };
}

/** The text, files and data of what the user said. */
export async function agentPartsOf(uiParts: readonly UIPart[]): Promise<Part[]> {
  const parts: Part[] = [];
  for (const part of uiParts) {
    if (part.type === "text" && part.text !== "") parts.push({ text: part.text });
    else if (part.type === "file") parts.push(await filePartOf(part));
    else if ("data" in part) parts.push({ data: toJson(part.data) as Json });
  }
  if (parts.length === 0) throw new TypeError("The message has no text, file or data to send");
  return parts;
}
