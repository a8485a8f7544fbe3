/** Content, in both directions. */

import { canonicalBase64 } from "../../protocol/base64.ts";
import { decode } from "../../protocol/decode.ts";
import { invalidField } from "../../protocol/errors.ts";
import { hasOwnMetadata } from "../../protocol/file-chunks.ts";
import { parseJson, stringifyJson } from "../../protocol/json-numbers.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import { mediaTypeOf } from "../../protocol/media-types.ts";
import type { Part } from "../../protocol/schema.ts";
import type { JsonObject } from "../../protocol/shape.ts";
import { parseUrl } from "../../protocol/url.ts";
import { nestsTooDeep } from "../http/json-body.ts";
import { type AcpPart, PartMetadata } from "./wire.ts";

const JSON_TYPE = /^\s*application\/([^;]+\+)?json\s*(;|$)/i;

/** @param field Where the part is in its request. */
export function fromAcpPart(given: AcpPart, field: string, limits: WireLimits): Part {
  const { name, content_type = "text/plain", metadata, a2a_metadata } = given;
  const part = contentOf(given, field, limits);
  if (content_type !== mediaTypeOf(part)) part.mediaType = content_type;
  if (name) part.filename = name;
  if (metadata || a2a_metadata) part.metadata = { ...a2a_metadata, ...metadata };
  return part;
}

function contentOf(part: AcpPart, field: string, limits: WireLimits): Part {
  const { content, content_url: url, content_type = "" } = part;
  if (url !== undefined) {
    if (content !== undefined) throw invalidField(field, "must have only one of content and content_url");
    if (!parseUrl(url)) throw invalidField(`${field}.content_url`, "must be a URL");
    return { url };
  }
  if (content === undefined) return { text: "" };
  if (part.content_encoding === "base64") {
    // MIME encoders and the base64 command wrap their lines.
    const raw = canonicalBase64(content.replace(/[\r\n]/g, ""));
    if (raw === undefined) throw invalidField(`${field}.content`, "must be base64");
    return { raw };
  }
  if (!JSON_TYPE.test(content_type)) return { text: content };
  if (nestsTooDeep(content, limits))
    throw invalidField(`${field}.content`, `must not nest deeper than ${limits.nesting} levels`);
  try {
    return { data: parseJson(content.replace(/^\uFEFF/, "")) };
  } catch {
    throw invalidField(`${field}.content`, "must be JSON, as its content_type says");
  }
}

/** @param artifactName Names a part that has no filename, since in ACP an artifact is a part with a name. */
export function toAcpPart(part: Part, artifactName?: string): AcpPart {
  const { text, raw, url, data, filename: name = artifactName } = part;
  const described = { name, content_type: mediaTypeOf(part), ...(part.metadata && splitMetadata(part.metadata)) };
  if (raw !== undefined) return { ...described, content: raw, content_encoding: "base64" };
  // Clients refuse a whole run over a content_url that is not a URL.
  if (url !== undefined)
    return parseUrl(url)
      ? { ...described, content_url: url }
      : { ...described, content_type: "text/uri-list", content: url };
  if (text === "" && described.metadata) return described;
  return { ...described, content: text ?? stringifyJson(data) };
}

function splitMetadata(all: JsonObject): Pick<AcpPart, "metadata" | "a2a_metadata"> {
  if (all.kind === undefined) return { a2a_metadata: all };
  try {
    const metadata = decode(PartMetadata, all);
    const rest = Object.entries(all).filter(([key]) => !PartMetadata.byName.has(key));
    return rest.length > 0 ? { metadata, a2a_metadata: Object.fromEntries(rest) } : { metadata };
  } catch {
    return { a2a_metadata: all };
  }
}

/** The empty chunk that only marks the end of a stream. */
export function isEndMark(part: Part): boolean {
  return part.raw === "" || (part.text === "" && !hasOwnMetadata(part));
}

/** An artifact's parts, with each run of text chunks as the one text that it is. */
export function joinChunks(parts: readonly Part[]): Part[] {
  const joined: Part[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (last && isEndMark(part) && (part.filename ?? last.filename) === last.filename) continue;
    if (
      last &&
      isBareText(last) &&
      isBareText(part) &&
      last.filename === part.filename &&
      last.mediaType === part.mediaType
    )
      last.text += part.text;
    else joined.push({ ...part });
  }
  return joined;
}

function isBareText(part: Part): part is Part & { text: string } {
  return part.text !== undefined && !hasOwnMetadata(part);
}
