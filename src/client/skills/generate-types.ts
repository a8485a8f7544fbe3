/** The TypeScript types of an agent's skills. */
import { A2AError } from "../../protocol/errors.ts";
import type { AgentCard } from "../../protocol/schema-card.ts";
import { SchemaError } from "../../schemas/json-schema.ts";
import { comment, literal, typeOf } from "../../schemas/typescript.ts";
import type { CallOptions } from "../calls/options.ts";
import type { Client } from "../client.ts";
import { contractOf } from "./contract.ts";

const MAX_SKILLS = 1000;

/**
 * The source of a module whose `Skills` makes `connect<Skills>(url)` typed.
 * @param card The client's card, or its extended card.
 * @throws INVALID_AGENT_RESPONSE if the card has too many skills, or a schema that cannot be used.
 */
export async function generateSkillTypes(
  client: Client,
  card: AgentCard = client.card,
  options: CallOptions = {},
): Promise<string> {
  if (card.skills.length > MAX_SKILLS)
    throw new A2AError("INVALID_AGENT_RESPONSE", `The card has more than ${MAX_SKILLS} skills`);
  const definitions: string[] = [];
  let source = `${comment(`The skills of ${card.name} ${card.version}`, "")}export type Skills = {\n`;
  const byId = new Map(card.skills.map((skill) => [skill.id, skill]));
  for (const { id, description } of byId.values()) {
    const { inputSchema = {}, outputSchema = {} } = await contractOf(client, id, options).catch((cause: unknown) => {
      if (!(cause instanceof SchemaError)) throw cause;
      throw new A2AError("INVALID_AGENT_RESPONSE", `The skill ${literal(id)} has no types. ${cause.message}`, {
        cause,
      });
    });
    source += `${comment(description, "  ")}  ${literal(id)}: {\n`;
    source += `    input: ${typeOf(inputSchema, "    ", definitions)};\n`;
    source += `    output: ${typeOf(outputSchema, "    ", definitions)};\n  };\n`;
  }
  return [`${source}};\n`, ...definitions].join("\n");
}
