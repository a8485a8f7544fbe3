import type { StandardSchemaV1 } from "@standard-schema/spec";
import { readAnswer } from "../../agent/answers.ts";
import { type AskOptions, TimeoutError } from "../../agent/durable-task.ts";
import { textOf, toParts } from "../../protocol/content.ts";
import { copyJson } from "../../protocol/json.ts";
import type { Part, TaskState } from "../../protocol/schema.ts";
import type { Outcome } from "../entries.ts";
import { digest } from "../stamps.ts";
import type { Replay } from "./replay.ts";
import { untilOf } from "./waits.ts";

export async function ask(
  replay: Replay,
  question: unknown,
  schema: StandardSchemaV1 | undefined,
  { timeout, details }: AskOptions & { details?: true } = {},
): Promise<unknown> {
  if (schema !== undefined && !schema?.["~standard"]) {
    throw new TypeError("The second argument of task.ask is a Standard Schema, such as one of Zod's, or undefined");
  }
  const parts = toParts(question);
  const first = replay.keys.next("ask");
  let until = untilOf(replay, timeout, "The timeout of ask");
  let complaint: Part[] = [];
  for (let round = 1; ; round++) {
    const key = round === 1 ? first : `${first}/${round}`;
    const { message, caller } = await putQuestion(replay, key, { parts, preface: complaint, until });
    const read = schema ? await replay.stayAwake(readAnswer(schema, message)) : { value: textOf(message) };
    if ("value" in read) return details ? { value: read.value, message, caller } : read.value;
    complaint = [{ text: `That answer does not fit: ${read.problem}` }];
    until = replay.run.record.journal.waits.get(first)?.until;
  }
}

interface Question {
  readonly parts: Part[];
  readonly preface?: Part[];
  readonly until?: number;
  readonly state?: TaskState;
}

/**
 * Asks, and gives the answer. If the code has come to ask something else while the task waited, the answer was not
 * given to that, so it is asked once more.
 */
export async function putQuestion(
  replay: Replay,
  key: string,
  question: Question,
): Promise<NonNullable<Outcome["answer"]>> {
  const { parts, preface = [], until, state = "TASK_STATE_INPUT_REQUIRED" } = question;
  const { waits } = replay.run.record.journal;
  const asked = digest(JSON.stringify(parts));
  const put = (as: string): Promise<Outcome> =>
    replay.wait({ wait: { key: as, until, asked }, show: () => ({ state, parts: [...preface, ...parts] }) });
  let { answer } = await put(key);
  const again = `${key}/reworded`;
  if (answer && (waits.has(again) || (waits.get(key)?.asked !== asked && replay.atFrontier)))
    ({ answer } = await put(again));
  if (!answer) throw new TimeoutError("The question was not answered in time");
  return copyJson(answer);
}
