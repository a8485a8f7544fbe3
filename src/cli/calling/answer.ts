/** Makes what was typed into the answer to a structured question, as the Structured Input draft asks. */
import { A2AError, type AnswerSource, type Client, type Part } from "../../client/index.ts";
import { jsonIn } from "../../protocol/json.ts";
import { answerPart, questionOf, tagged } from "../../protocol/structured-input.ts";
import { Failure } from "../failure.ts";
import type { Call } from "./attempt.ts";

/** Gives the parts back unchanged if the task's question has no schema. */
export async function asAnswer(
  client: Client,
  id: string,
  parts: Part[],
  { by, ...call }: Call & { by?: AnswerSource },
): Promise<Part[]> {
  // If the task cannot be read, the send itself will say what is wrong.
  const task = await client.getTask({ id, historyLength: 0 }, call).catch((error: unknown) => {
    if (!(error instanceof A2AError)) throw error;
  });
  const question = task && questionOf(task);
  if (question?.schema === undefined) return parts;
  if (question.needsPerson && by !== "person") {
    throw new Failure("USAGE", "A person must answer this question", {
      hint: "If a person gave or confirmed this very answer, add --answered-by person.",
    });
  }
  const part = parts.find(({ data }) => data !== undefined) ?? parts.find(({ text }) => text !== undefined);
  if (!part) return parts;
  const type = typeof question.schema === "object" ? question.schema.type : undefined;
  const spelled = type === "string" ? part.text : jsonIn(part.text);
  const value = [part.data, spelled].find((each) => each !== undefined);
  // Plain words are for the agent to make sense of. They need a tag only to count as a person's.
  if (value === undefined && !question.needsPerson) return parts;
  // As data they could never fit another type, while as text "yes" can mean `{ approved: true }`.
  const answer =
    value === undefined && typeof type === "string"
      ? tagged(part, "structured_input", { id: question.id, answered_by: by })
      : answerPart(question, value === undefined ? part.text : value, { by });
  return parts.map((each) => (each === part ? answer : each));
}
