import { searchAgents } from "../../client/registry/node-unchecked.ts";
import { fromRegistry } from "../calling/agent-failure.ts";
import { type AgentFlags, connectOptions } from "../calling/connection.ts";
import { note, print, printJson } from "../output/terminal.ts";
import { TextForm } from "../output/text-form.ts";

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
  const options = { ...(await connectOptions(flags)), filter, pageSize, pageToken };
  const page = await fromRegistry(options, searchAgents(hub, words.join(" "), options));
  if (flags.output === "json") return printJson(page);
  const form = new TextForm();
  for (const { displayName, description, score, tags, url, metadata } of page.results) {
    form.field("Agent", displayName);
    form.field("Description", description);
    form.field("Tags", tags?.join(", "));
    form.field("Score", String(score));
    form.field("Status", metadata?.alive === false ? "not answering" : undefined);
    form.field("Card", url);
    print("\n");
  }
  form.field("Next page token", page.pageToken);
  if (page.results.length === 0) note("No agent matches.");
}
