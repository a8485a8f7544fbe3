/** From the content of an MCP result to A2A parts. */

import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import type { Part } from "../../client/index.ts";
import { jsonIn } from "../../protocol/json.ts";
import { parseUrl } from "../../protocol/url.ts";

function nameIn(uri: string): string | undefined {
  return (parseUrl(uri)?.pathname ?? uri).split("/").at(-1) || undefined;
}

/** MCP's SDK lets base64 through in lines, as MIME encoders write it. */
const unwrapped = (base64: string): string => base64.replace(/\s/g, "");

function partOf(block: ContentBlock): Part {
  if (block.type === "text") return { text: block.text };
  if (block.type === "resource_link") return { url: block.uri, filename: block.name, mediaType: block.mimeType };
  if (block.type !== "resource") return { raw: unwrapped(block.data), mediaType: block.mimeType };
  const { resource } = block;
  const about = { filename: nameIn(resource.uri), mediaType: resource.mimeType };
  return "blob" in resource ? { raw: unwrapped(resource.blob), ...about } : { text: resource.text, ...about };
}

/** The parts of a result, without the text that only repeats its structured content for older hosts. */
export function partsOf({ content, structuredContent }: CallToolResult): Part[] {
  const repeats = (block: ContentBlock): boolean =>
    structuredContent !== undefined &&
    block.type === "text" &&
    isDeepStrictEqual(jsonIn(block.text), structuredContent);
  return content.filter((block) => !repeats(block)).map(partOf);
}
