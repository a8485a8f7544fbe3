import { readCatalog } from "../../client/registry/node-unchecked.ts";
import { fromRegistry } from "../calling/agent-failure.ts";
import { type AgentFlags, connectOptions } from "../calling/connection.ts";
import { note, print, printJson } from "../output/terminal.ts";
import { TextForm } from "../output/text-form.ts";

export async function listAgents(address: string, flags: AgentFlags): Promise<void> {
  const options = await connectOptions(flags);
  const entries = await fromRegistry(options, readCatalog(address, options));
  if (flags.output === "json") return printJson({ entries });
  const form = new TextForm();
  for (const { displayName, description, url } of entries) {
    form.field("Agent", displayName);
    form.field("Description", description);
    form.field("Address", url);
    print("\n");
  }
  if (entries.length === 0) note("No agent is there.");
}
