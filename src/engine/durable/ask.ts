import type { StandardSchemaV1 } from "@standard-schema/spec";
import { readAnswer } from "../../agent/answers.ts";
import { type AskOptions, TimeoutError } from "../../agent/durable-task.ts";
import { inWords, isSchema, jsonSchemaOf, pointerOf, withJsonSchema } from "../../agent/schemas.ts";
import { textOf, toParts } from "../../protocol/content.ts";
import { copyJson } from "../../protocol/json.ts";
import type { Part, TaskState } from "../../protocol/schema.ts";
import type { JsonObject } from "../../protocol/shape.ts";
import { errorsPart, refusalOf, schemaPart, tagOf } from "../../protocol/structured-input.ts";
import type { Outcome } from "../entries.ts";
import { digest, uuidFrom } from "../stamps.ts";
import type { Replay } from "./replay.ts";
import { untilOf } from "./waits.ts";

/** What a question without a schema takes from a person. */
const TEXT = withJsonSchema(
  {
    "~standard": {
      version: 1,
      vendor: "holdfast",
      validate: (value) => (typeof value === "string" ? { value } : { issues: [{ message: "expected text" }] }),
    },
  },
  { type: "string" },
);

/** A schema that cannot be published still checks the answer, so a task need not fail for it. */
function published(schema: StandardSchemaV1): JsonObject {
  try {
    return jsonSchemaOf(schema, "input");
  } catch {
    return {};
  }
}

export async function ask(
  replay: Replay,
  question: unknown,
  given: StandardSchemaV1 | undefined,
  { timeout, details, from }: AskOptions & { details?: true } = {},
): Promise<unknown> {
  if (given !== undefined && !isSchema(given)) {
    throw new TypeError("The second argument of task.ask is a Standard Schema, such as one of Zod's, or undefined");
  }
  if (from !== undefined && from !== "person")
    throw new TypeError('The option from of task.ask is "person" or undefined');
  const { record } = replay.run;
  const schema = given ?? (from && TEXT);
  const parts = toParts(question).filter((part) => !schema || !tagOf(part, "input_schema"));
  const first = replay.keys.next("ask");
  const id = uuidFrom(`${record.id} ${record.turnNumber} ${first}`);
  const form = schema ? [schemaPart(published(schema), id, from)] : [];
  let until = untilOf(replay, timeout, "The timeout of ask");
  let preface: Part[] = [];
  let errors: Part[] = [];
  for (let round = 1; ; round++) {
    const key = round === 1 ? first : `${first}/${round}`;
    const { message, caller } = await putQuestion(replay, key, { parts, preface, annex: [...form, ...errors], until });
    until = record.journal.waits.get(first)?.until;
    const refusal = refusalOf({ id, needsPerson: from !== undefined }, message.parts);
    if (refusal) {
      preface = [{ text: refusal }];
      errors = [];
      continue;
    }
    const read = schema ? await replay.stayAwake(readAnswer(schema, message)) : { value: textOf(message) };
    if ("value" in read) return details ? { value: read.value, message, caller } : read.value;
    preface = [{ text: `That answer does not fit: ${inWords(read.issues)}` }];
    errors = [errorsPart(read.issues.map((issue) => ({ instanceLocation: pointerOf(issue), error: issue.message })))];
  }
}

interface Question {
  readonly parts: Part[];
  /** These go before and after `parts`, and a change in them does not make it another question. */
  readonly preface?: Part[];
  readonly annex?: Part[];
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
  const { parts, preface = [], annex = [], until, state = "TASK_STATE_INPUT_REQUIRED" } = question;
  const { waits } = replay.run.record.journal;
  const asked = digest(JSON.stringify(parts));
  const put = (as: string): Promise<Outcome> =>
    replay.wait({ wait: { key: as, until, asked }, show: () => ({ state, parts: [...preface, ...parts, ...annex] }) });
  let { answer } = await put(key);
  const again = `${key}/reworded`;
  if (answer && (waits.has(again) || (waits.get(key)?.asked !== asked && replay.atFrontier)))
    ({ answer } = await put(again));
  if (!answer) throw new TimeoutError("The question was not answered in time");
  return copyJson(answer);
}
