/** From the content of an MCP result to A2A parts. */
import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import type { Part } from "../../client/index.ts";

function nameIn(uri: string): string | undefined {
  return (URL.parse(uri)?.pathname ?? uri).split("/").at(-1) || undefined;
}

function partOf(block: ContentBlock): Part {
  if (block.type === "text") return { text: block.text };
  if (block.type === "resource_link") return { url: block.uri, filename: block.name, mediaType: block.mimeType };
  if (block.type !== "resource") return { raw: block.data, mediaType: block.mimeType };
  const { resource } = block;
  const about = { filename: nameIn(resource.uri), mediaType: resource.mimeType };
  return "blob" in resource ? { raw: resource.blob, ...about } : { text: resource.text, ...about };
}

function spells(text: string, value: unknown): boolean {
  try {
    return isDeepStrictEqual(JSON.parse(text), value);
  } catch {
    return false;
  }
}

/** The parts of a result, without the text that only repeats its structured content for older hosts. */
export function partsOf({ content, structuredContent }: CallToolResult): Part[] {
  const repeats = (block: ContentBlock): boolean =>
    structuredContent !== undefined && block.type === "text" && spells(block.text, structuredContent);
  return content.filter((block) => !repeats(block)).map(partOf);
}
