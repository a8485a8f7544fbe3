/** Makes what was typed into the answer to a structured question, as the Structured Input draft asks. */
import { A2AError, type AnswerSource, answerPart, type Client, type Part, questionOf } from "../../client/node.ts";
import { jsonIn } from "../../protocol/index.ts";
import { CliError } from "../errors.ts";
import type { CallSettings } from "./with-agent.ts";

/** Gives the parts back unchanged if the task's question has no schema. */
export async function asAnswer(
  client: Client,
  id: string,
  parts: Part[],
  { by, ...call }: CallSettings & { by?: AnswerSource },
): Promise<Part[]> {
  // If the task cannot be read, the send itself will say what is wrong.
  const task = await client.getTask({ id, historyLength: 0 }, call).catch((error: unknown) => {
    if (!(error instanceof A2AError)) throw error;
  });
  const question = task && questionOf(task);
  if (question?.schema === undefined) return parts;
  if (question.needsPerson && by !== "person") {
    throw new CliError("USAGE", "A person must answer this question", {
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
  const staysText = value === undefined && typeof type === "string";
  const asData = answerPart(question, value === undefined ? part.text : value, { by });
  const answer = staysText ? { ...part, metadata: { ...part.metadata, ...asData.metadata } } : asData;
  return parts.map((each) => (each === part ? answer : each));
}
