/** Makes what was typed into the answer to a structured question, as the Structured Input draft asks. */
import { A2AError, type AnswerSource, type Client, type Json, type Part } from "../client/index.ts";
import { answerPart, questionOf } from "../protocol/structured-input.ts";
import type { Call } from "./agent.ts";
import { Failure } from "./failure.ts";

/** The value that a text spells in JSON, if it does. */
export function jsonIn(text: string | undefined): Json | undefined {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}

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
  const wantsText = typeof question.schema === "object" && question.schema.type === "string";
  const spelled = wantsText ? part.text : jsonIn(part.text);
  const value = [part.data, spelled].find((each) => each !== undefined);
  // Plain words are for the agent to make sense of, unless they need a tag to count.
  if (value === undefined && !question.needsPerson) return parts;
  return parts.map((each) =>
    each === part ? answerPart(question, value === undefined ? part.text : value, { by }) : each,
  );
}
