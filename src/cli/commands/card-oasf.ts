import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { cardFromRecord, gapsIn, readHubRecords, recordFromCard } from "../../bridges/oasf/index.ts";
import { readCard } from "../../client/node.ts";
import { isObject } from "../../protocol/index.ts";
import { agentError, fromRegistry } from "../calling/agent-errors.ts";
import { type AgentFlags, connectOptions } from "../calling/connection.ts";
import { withCard } from "../calling/with-agent.ts";
import { CliError, messageOf, orUsageError } from "../errors.ts";
import { readJson } from "../input.ts";
import { writeNewJson } from "../key-files.ts";
import { printJson } from "../output/json.ts";
import { note, oneLine } from "../output/terminal.ts";

interface RecordFlags extends AgentFlags {
  skill?: string[];
  domain?: string[];
  author?: string[];
  draft?: boolean;
  out?: string;
}

function emit(value: unknown, out: string | undefined): void {
  if (out === undefined) printJson(value);
  else writeNewJson(out, value);
}

export async function toOasf(flags: RecordFlags): Promise<void> {
  async function convert({ json }: { json: unknown }): Promise<void> {
    const options = { skills: flags.skill, domains: flags.domain, authors: flags.author, draft: flags.draft };
    const record = await recordFromCard(json, options).catch((cause: unknown) => {
      const hint = "Give --skill and --author. The taxonomy is at https://schema.oasf.outshift.com";
      throw cause instanceof TypeError ? new CliError("USAGE", cause.message, { hint, cause }) : cause;
    });
    emit(record, flags.out);
    for (const gap of gapsIn(record)) note(`Warning: To be published, the record needs ${gap}.`);
  }
  if (flags.agentCard !== "-") return withCard(flags, convert);
  const json = await readJson("-");
  if (!isObject(json)) throw new CliError("CARD_INVALID", "Standard input is not an Agent Card");
  await readCard(json, await connectOptions(flags)).then(convert, (cause: unknown) => {
    throw agentError(cause);
  });
}

export async function fromOasf(path: string, { out }: { out?: string }): Promise<void> {
  const record = await readJson(path);
  const isListOfOne = Array.isArray(record) && record.length === 1;
  const { card, json } = await cardFromRecord(isListOfOne ? record[0] : record).catch((cause: unknown) => {
    throw new CliError("CARD_INVALID", messageOf(cause), { cause });
  });
  const isOld = json.supportedInterfaces === undefined;
  const isSigned = Array.isArray(json.signatures) && json.signatures.length > 0;
  emit(isOld && !isSigned ? card : json, out);
  if (isOld && isSigned) note("The card is older than A2A 1.0. It is left so, because its signatures cover that form.");
}

export async function exportOasf(flags: AgentFlags & { hub: string; out?: string }): Promise<void> {
  const { hub, out } = flags;
  const options = await connectOptions(flags);
  const { token, headers, tls, allowHosts } = options;
  const records = await fromRegistry(options, readHubRecords(hub, { token, headers, tls, allowHosts }));
  if (out === undefined) printJson(records);
  else {
    orUsageError(`Cannot make ${out}`, () => mkdirSync(out, { recursive: true }));
    if (readdirSync(out).length > 0) throw new CliError("USAGE", `${out} is not empty, and was left as it is`);
    for (const [index, record] of records.entries()) {
      const slug = String(record.annotations?.["holdfast.slug"] ?? "");
      writeNewJson(join(out, `${/^[a-z\d][a-z\d.-]*$/.test(slug) ? slug : `_${index}`}.json`), record);
    }
    note(`Wrote ${records.length} ${records.length === 1 ? "record" : "records"} to ${out}`);
  }
  const drafts = records.filter((record) => gapsIn(record).length > 0);
  for (const record of drafts.slice(0, 10))
    note(oneLine(`Warning: To be published, ${JSON.stringify(record.name)} needs ${gapsIn(record).join(" and ")}.`));
  if (drafts.length > 10) note(`Warning: ${drafts.length - 10} more cannot be published yet.`);
  if (drafts.length > 0) note("Hint: An agent names an OASF skill with a tag oasf:NAME on one of its own skills.");
}
