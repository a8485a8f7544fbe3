import { searchAgents } from "../../client/registry-node.ts";
import { A2AError } from "../../protocol/errors.ts";
import { agentFailure } from "../agent-failure.ts";
import { type AgentFlags, connectOptions } from "../connection.ts";
import { Failure } from "../failure.ts";
import { exitWithReader, note, print, printJson } from "../terminal.ts";
import { TextForm } from "../text-form.ts";

interface SearchFlags extends AgentFlags {
  hub: string;
  tag?: string[];
  capability?: string[];
  accepts?: string[];
  produces?: string[];
  pageSize?: number;
  pageToken?: string;
}

export async function search(words: string[], flags: SearchFlags): Promise<void> {
  const { hub, pageSize, pageToken } = flags;
  const filter = {
    tags: flags.tag,
    capabilities: flags.capability,
    inputModes: flags.accepts,
    outputModes: flags.produces,
  };
  const options = { ...(await connectOptions(flags)), filter, pageSize, pageToken };
  const page = await searchAgents(hub, words.join(" "), options).catch((cause: unknown) => {
    if (cause instanceof A2AError && /^(METHOD_NOT_FOUND|INVALID_PARAMS)$/.test(cause.code))
      throw new Failure("USAGE", cause.message, { cause });
    throw agentFailure(cause, { client: undefined, hasCredentials: Boolean(flags.bearer || flags.svcParam) });
  });
  exitWithReader();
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
