/** `holdfast agents` and `holdfast search`. */
import { readCatalog, searchAgents } from "../../client/node.ts";
import { fromRegistry } from "../calling/agent-errors.ts";
import { type AgentFlags, connectOptions, registryOptions } from "../calling/connection.ts";
import { FieldPrinter } from "../output/field-printer.ts";
import { printJson } from "../output/json.ts";
import { note, print } from "../output/terminal.ts";

export async function listAgents(address: string, flags: AgentFlags): Promise<void> {
  const options = await connectOptions(flags);
  const entries = await fromRegistry(options, readCatalog(address, registryOptions(options)));
  if (flags.output === "json") return printJson({ entries });
  const out = new FieldPrinter();
  for (const { displayName, description, url } of entries) {
    out.field("Agent", displayName);
    out.field("Description", description);
    out.field("Address", url);
    print("\n");
  }
  if (entries.length === 0) note("No agent is there.");
}

interface SearchFlags extends AgentFlags {
  hub: string;
  tag?: string[];
  skill?: string[];
  accepts?: string[];
  produces?: string[];
  pageSize?: number;
  pageToken?: string;
}

export async function search(words: string[], flags: SearchFlags): Promise<void> {
  const { hub, pageSize, pageToken } = flags;
  const filter = {
    tags: flags.tag,
    capabilities: flags.skill,
    inputModes: flags.accepts,
    outputModes: flags.produces,
  };
  const options = { ...registryOptions(await connectOptions(flags)), filter, pageSize, pageToken };
  const page = await fromRegistry(options, searchAgents(hub, words.join(" "), options));
  if (flags.output === "json") return printJson(page);
  const out = new FieldPrinter();
  for (const { displayName, description, score, tags, url, metadata } of page.results) {
    out.field("Agent", displayName);
    out.field("Description", description);
    out.field("Tags", tags?.join(", "));
    out.field("Score", String(score));
    out.field("Status", metadata?.alive === false ? "not answering" : undefined);
    out.field("Card", url);
    print("\n");
  }
  out.field("Next page token", page.pageToken);
  if (page.results.length === 0) note("No agent matches.");
}
