/** `client.skill`, which is loaded at its first call. */
import { textOf } from "../protocol/content.ts";
import { stateInWords } from "../protocol/states.ts";
import type { Client } from "./client.ts";
import { inTime } from "./deadline.ts";
import { contractOf } from "./skill-contract.ts";
import { seeThrough } from "./skill-turns.ts";
import { SkillError, type SkillOptions } from "./skill-types.ts";

export function callSkill(client: Client, id: string, input: unknown, given: SkillOptions = {}): Promise<unknown> {
  return inTime(given, {}, async (options) => {
    const contract = await contractOf(client, id, options);
    const metadata = { ...options.metadata, skillId: id };
    const reply = await seeThrough(client, () => contract.partsFor(input), { ...options, metadata });
    if (!("status" in reply) || reply.status.state === "TASK_STATE_COMPLETED") {
      await options.onReply?.(reply);
      return contract.outputOf(reply);
    }
    const why = textOf(reply.status.message);
    throw new SkillError(
      `The skill ${id} gave no output (${stateInWords(reply.status.state)})${why && `: ${why}`}`,
      reply,
    );
  });
}
