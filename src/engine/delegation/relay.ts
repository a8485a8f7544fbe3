/** Passing another agent's question up to our own caller, by Structured Input's rules for intermediaries. */
import type { Part, Task, TaskState } from "../../protocol/schema.ts";
import { type Question, refusalOf, tagged, tagOf } from "../../protocol/structured-input.ts";
import { putQuestion } from "../durable/ask.ts";
import type { Run } from "../running/run.ts";

const retag = (parts: readonly Part[], fields: Record<string, unknown>): Part[] =>
  parts.map((part) => (tagOf(part, "input_schema") ? tagged(part, "input_schema", fields) : part));

/** The task, with its structured question marked as that of the agent with this name. */
export function askedBy(task: Task, name: string): Task {
  const { message } = task.status;
  if (!message) return task;
  return {
    ...task,
    status: { ...task.status, message: { ...message, parts: retag(message.parts, { asked_by: name }) } },
  };
}

/** An answer under the id of the question that it is sent to. Its data and its `answered_by` stay as they are. */
export function addressed(parts: Part[], { id, schema }: Question): Part[] {
  if (schema === undefined) return parts;
  const data = parts.filter((part) => part.data !== undefined);
  const answer = parts.find((part) => tagOf(part, "structured_input")) ?? (data.length === 1 ? data[0] : undefined);
  return parts.map((part) => (part === answer ? tagged(part, "structured_input", { id }) : part));
}

/**
 * Puts the question to our own caller under `id`, and gives the answer. Its id and source are checked here, and its data
 * by the agent that asked.
 */
export async function passUp(run: Run, key: string, { status }: Task, question: Question, id: string): Promise<Part[]> {
  const { state, message } = status;
  const parts = message?.parts.length
    ? retag(message.parts, { id })
    : [{ text: "An agent that this task was delegated to needs an answer." }];
  let preface: Part[] = [];
  for (let round = 1; ; round++) {
    const as = round === 1 ? key : `${key}/${round}`;
    const answer = run.replay
      ? (await putQuestion(run.replay, as, { parts, preface, state })).message.parts
      : await askInPlace(run, as, state, [...preface, ...parts]);
    const refusal = question.schema !== undefined && refusalOf({ ...question, id }, answer);
    if (!refusal) return answer;
    preface = [{ text: refusal }];
  }
}

/** A plain handler cannot be replayed, so it keeps its lease and waits in memory. One question is open at a time. */
function askInPlace(run: Run, key: string, state: TaskState, parts: Part[]): Promise<Part[]> {
  const { core, record, output } = run;
  return core.serial.run(run, async () => {
    output.ask({ key }, () => ({ state, parts }));
    while (run.phase === "active") {
      const answer = record.journal.outcomes.find((outcome) => outcome.key === key)?.answer;
      if (answer) return answer.message.parts;
      await run.nextCommit();
    }
    throw run.endReason;
  });
}
