import { A2AError } from "../../client/node.ts";
import { generateSkillTypes } from "../../toolkit/index.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { extendedCard } from "../calling/extended-card.ts";
import { withAgent } from "../calling/with-agent.ts";
import { CliError } from "../errors.ts";
import { printJson } from "../output/json.ts";
import { print } from "../output/terminal.ts";

const HEADER = "// Written by `holdfast card types`. Use it as `connect<Skills>(url)`.\n\n";

export function cardTypes(flags: AgentFlags & { extended?: boolean }): Promise<void> {
  return withAgent(flags, async (client, call) => {
    const card = flags.extended ? await extendedCard(client, flags, call) : client.card;
    const types = await generateSkillTypes(client, card, call).catch((cause: unknown) => {
      const isInvalid = cause instanceof A2AError && cause.code === "INVALID_AGENT_RESPONSE";
      throw isInvalid ? new CliError("CARD_INVALID", cause.message, { cause }) : cause;
    });
    const source = HEADER + types;
    if (flags.output === "json") printJson({ source });
    else print(source);
  });
}
