/** From the content of an MCP result to A2A parts. */

import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import type { Part } from "../../client/index.ts";
import { jsonIn, parseUrl } from "../../protocol/index.ts";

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

/** Whether the block is the text that only repeats the structured content for older hosts. */
function repeats(block: ContentBlock, data: unknown): block is ContentBlock & { type: "text" } {
  if (data === undefined || block.type !== "text") return false;
  return isDeepStrictEqual(jsonIn(block.text, JSON.parse), data);
}

/** The parts of a result, without the repeat of its structured content. */
export function partsOf({ content, structuredContent }: CallToolResult): Part[] {
  return content.filter((block) => !repeats(block, structuredContent)).map(partOf);
}

/** The structured content of a result. The SDK has rounded its long integers, but its repeat still has their digits. */
export function dataOf({ content, structuredContent }: CallToolResult): unknown {
  const repeat = content.find((block) => repeats(block, structuredContent));
  return repeat ? jsonIn(repeat.text) : structuredContent;
}
