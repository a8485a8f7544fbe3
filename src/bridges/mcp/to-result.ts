/** From what an agent's tool gave to the result of an MCP tool. */
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { toBase64 } from "../../protocol/index.ts";
import type { AgentTool, ToolFile, ToolResult } from "../tools/index.ts";

function blockOf({ bytes, url = "", filename, mediaType: mimeType }: ToolFile, index: number): ContentBlock[] {
  const name = filename?.toWellFormed() || "file";
  // A host may open a link, so a remote agent does not get to point it at a local file.
  if (!bytes) return /^https?:\/\//i.test(url) ? [{ type: "resource_link", uri: url, name, mimeType }] : [];
  const data = toBase64(bytes);
  // Models take only these as pictures, and a provider refuses the whole request for another kind.
  if (mimeType && /^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return [{ type: "image", data, mimeType }];
  if (mimeType?.startsWith("audio/")) return [{ type: "audio", data, mimeType }];
  const uri = `a2a:files/${index + 1}/${encodeURIComponent(name)}`;
  return [{ type: "resource", resource: { uri, mimeType, blob: data } }];
}

export function toResult(tool: AgentTool, { status, forModel, data, files }: ToolResult): CallToolResult {
  const content: ContentBlock[] = [{ type: "text", text: forModel }, ...files.flatMap(blockOf)];
  if (status === "completed") return data === undefined ? { content } : { content, structuredContent: data };
  // A tool with an output schema has to give that output or an error, even when it only asks.
  return status === "failed" || tool.outputSchema ? { content, isError: true } : { content };
}
