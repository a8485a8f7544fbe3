import type { StandardSchemaV1 } from "@standard-schema/spec";
import { type AskOptions, TimeoutError } from "../../agent/durable-task.ts";
import { checkAsking, judge, type Objection, partsFor } from "../../agent/questions.ts";
import { withJsonSchema } from "../../agent/schemas.ts";
import { toParts } from "../../protocol/content.ts";
import { copyJson } from "../../protocol/json.ts";
import type { Part, TaskState } from "../../protocol/schema.ts";
import { toGuest } from "../../protocol/structured-input.ts";
import { digest, uuidFrom } from "../../system/ids.ts";
import type { Outcome } from "../../tasks/entries.ts";
import type { RemoteQuestion } from "../remote-watcher.ts";
import type { Interest } from "../run/pending-work.ts";
import type { Questions } from "../run/questions.ts";
import type { Replay } from "../run/replay.ts";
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

/** For a file or data that the handler would never see. */
const NO_TEXT: Objection = { preface: [{ text: "That answer does not fit: expected text" }], errors: [] };

export function ask(
  replay: Replay,
  { questions, interest }: { questions: Questions; interest: Interest },
  question: unknown,
  given: StandardSchemaV1 | undefined,
  { timeout, details, from, to, confidential }: AskOptions & { details?: true } = {},
): Promise<unknown> {
  checkAsking("task.ask", given, from);
  const { core, record } = replay.run;
  if (to !== undefined && to !== "guest") throw new TypeError('The option to of task.ask is "guest" or undefined');
  if (to && !core.agent.access)
    throw new TypeError("Nobody could answer a question to a guest. Give the agent access, which says who may.");
  if (confidential !== undefined && !to)
    throw new TypeError('The option confidential of task.ask is for guests alone, so it needs to: "guest"');
  const hidden = confidential === undefined ? undefined : toGuest(toParts(confidential));
  const first = replay.keys.next("ask");
  const asking = {
    id: uuidFrom(`${record.id} ${record.journalNumber} ${first}`),
    schema: given ?? (from && TEXT),
    from,
  };
  let { parts, form } = partsFor(question, asking);
  if (to) [parts, form] = [toGuest(parts), toGuest(form)];
  let until = untilOf(replay, timeout, "The timeout of ask");

  async function untilValid(): Promise<unknown> {
    let objection: Objection = { preface: questions.takeNotices(), errors: [] };
    for (let round = 1; ; round++) {
      const key = round === 1 ? first : `${first}/${round}`;
      const { preface, errors } = objection;
      const { answer } = await putQuestion(replay, key, {
        parts,
        confidential: hidden,
        preface,
        annex: [...form, ...errors],
        until,
        interest,
      });
      if (!answer) throw new TimeoutError("The question was not answered in time");
      const { message, caller } = answer;
      until = replay.journal.waits.get(first)?.until;
      const verdict = await replay.stayAwake(judge(asking, message));
      if (!("value" in verdict)) objection = verdict;
      else if (details) return { value: verdict.value, message, caller };
      else if (given || verdict.value || message.parts.some(({ text }) => text !== undefined)) return verdict.value;
      else objection = NO_TEXT;
    }
  }
  return untilValid();
}

interface QuestionToPut {
  readonly parts: Part[];
  readonly confidential?: Part[];
  /** These go before and after `parts`, and a change in them does not make it another question. */
  readonly preface?: Part[];
  readonly annex?: Part[];
  readonly until?: number;
  readonly state?: TaskState;
  readonly interest?: Interest;
  /** Where it comes from, if it is forwarded. */
  readonly remote?: RemoteQuestion;
}

/**
 * Asks, and gives how the wait ended. If the code has come to ask something else while the task waited, the answer was not
 * given to that, so it is asked once more.
 */
export async function putQuestion(replay: Replay, key: string, question: QuestionToPut): Promise<Outcome> {
  const { parts, confidential, preface = [], annex = [], state = "TASK_STATE_INPUT_REQUIRED" } = question;
  const { until, remote, interest } = question;
  const { waits } = replay.journal;
  const asked = digest(JSON.stringify([...parts, ...(confidential ?? [])]));
  replay.checkPlace(key, asked);
  const put = (as: string): Promise<Outcome> =>
    replay.wait({
      wait: { key: as, until, asked },
      remote,
      interest,
      show: () => ({ state, parts: [...preface, ...parts, ...annex], confidential }),
    });
  const outcome = await put(key);
  const again = `${key}/reworded`;
  const isReworded = waits.has(again) || (waits.get(key)?.asked !== asked && replay.atFrontier);
  return copyJson(outcome.answer && isReworded ? await put(again) : outcome);
}
