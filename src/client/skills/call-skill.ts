/** `client.skill`, which is loaded at its first call. */

import { textOf } from "../../protocol/content.ts";
import { checkOptions, type KnownOptions } from "../../protocol/options.ts";
import { stateInWords } from "../../protocol/states.ts";
import { withDeadline } from "../calls/deadline.ts";
import { CALL_OPTIONS, type CallOptions, SEND_OPTIONS } from "../calls/options.ts";
import type { Client } from "../client.ts";
import { contractOf } from "./contract.ts";
import { pickOptions, sendAndAnswer } from "./questions.ts";
import { SkillError, type SkillOptions } from "./types.ts";

const { returnImmediately, task, taskId, ...OPENING } = SEND_OPTIONS;
const OPTIONS: KnownOptions<SkillOptions> = {
  ...OPENING,
  resume: true,
  onEvent: "function",
  onReply: "function",
  onQuestion: "function",
};

export function callSkill(client: Client, id: string, input: unknown, given: SkillOptions = {}): Promise<unknown> {
  checkOptions("skill", given, OPTIONS);
  return withDeadline(given, {}, async (options) => {
    const contract = await contractOf(client, id, pickOptions<CallOptions>(CALL_OPTIONS, options));
    const metadata = { ...options.metadata, skillId: id };
    const reply = await sendAndAnswer(client, () => contract.partsFor(input), { ...options, metadata });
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
