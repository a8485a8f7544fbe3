import { contractOf } from "../../client/skills/contract.ts";
import { SchemaError } from "../../schemas/index.ts";
import { comment, literal, typeOf } from "../../schemas/typescript.ts";
import { withAgent } from "../calling/attempt.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { extendedCard } from "../calling/extended-card.ts";
import { Failure } from "../failure.ts";
import { print, printJson } from "../output/terminal.ts";

const SKILLS = 1000;

/** Prints a module whose `Skills` makes `connect<Skills>(url)` typed. */
export function cardTypes(flags: AgentFlags & { extended?: boolean }): Promise<void> {
  return withAgent(flags, async (client, call) => {
    const card = flags.extended ? await extendedCard(client, flags, call) : client.card;
    if (card.skills.length > SKILLS) throw new Failure("CARD_INVALID", `The card has more than ${SKILLS} skills`);
    const definitions: string[] = [];
    let source = "// Written by `holdfast card types`. Use it as `connect<Skills>(url)`.\n\n";
    source += `${comment(`The skills of ${card.name} ${card.version}`, "")}export type Skills = {\n`;
    for (const { id, description } of new Map(card.skills.map((skill) => [skill.id, skill])).values()) {
      const { inputSchema = {}, outputSchema = {} } = await contractOf(client, id, call).catch((cause: unknown) => {
        if (!(cause instanceof SchemaError)) throw cause;
        throw new Failure("CARD_INVALID", `The skill ${literal(id)} has no types. ${cause.message}`, { cause });
      });
      source += `${comment(description, "  ")}  ${literal(id)}: {\n`;
      source += `    input: ${typeOf(inputSchema, "    ", definitions)};\n`;
      source += `    output: ${typeOf(outputSchema, "    ", definitions)};\n  };\n`;
    }
    source = [`${source}};\n`, ...definitions].join("\n");
    if (flags.output === "json") printJson({ source });
    else print(source);
  });
}
