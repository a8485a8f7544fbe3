/** An agent's questions as parts of a UI message, and the user's answers as A2A parts. */
import { answerPart, type Message, type Part, type Question, questionOf } from "../../client/index.ts";
import { isObject, jsonEqual, jsonIn, tagOf, yesOrNo } from "../../protocol/index.ts";
import { uiPartOf } from "./parts.ts";
import type { AgentUIMessage, UIPart } from "./types.ts";

const questionIn = (message: Message): Question | undefined =>
  questionOf({ status: { state: "TASK_STATE_INPUT_REQUIRED", message } });

export const isForGuest = (message: Message): boolean => questionIn(message)?.needsGuest === true;

/** Whether `{ approved }` is a whole answer, so that two buttons can give it. */
function isApproval(question: Question | undefined): boolean {
  const { properties, required } = isObject(question?.schema) ? question.schema : {};
  const approved = isObject(properties) ? properties.approved : undefined;
  return isObject(approved) && approved.type === "boolean" && jsonEqual(required, ["approved"]);
}

/** The call that a part of a question asks to approve, as `runAgent` names it. */
function toolCallIn({ metadata }: Part): { name: string; input: unknown } | undefined {
  const call = metadata?.toolCall;
  const asks = isObject(call) && call.state === "approval";
  return asks && typeof call.name === "string" ? { name: call.name, input: call.input } : undefined;
}

interface Verdict {
  readonly approved: boolean;
  readonly reason?: string;
}

/**
 * How an approval was settled, if the history tells. A message that does not name the question may have come after its
 * time ran out, and one after which it is asked again did not fit.
 */
export function verdictOn(asked: Message, answer: Message, next: Message | undefined): Verdict | undefined {
  const question = questionIn(asked);
  const part = answer.parts.find((each) => tagOf(each, "structured_input"));
  if (!part || !isApproval(question) || tagOf(part, "structured_input")?.id !== question?.id) return undefined;
  if (next && question?.id !== undefined && questionIn(next)?.id === question.id) return undefined;
  const { text = "", data = yesOrNo(text) ?? jsonIn(text.trim()) } = part;
  if (!isObject(data)) return { approved: data === true };
  return { approved: data.approved === true, ...(typeof data.reason === "string" && { reason: data.reason }) };
}

/** Whether an answer to an approval says nothing that its tool part does not show. */
export const isClick = ({ parts }: Message): boolean =>
  parts.every(({ data }) => isObject(data) && typeof data.approved === "boolean");

function toolPart(id: string, { name, input }: { name: string; input: unknown }, verdict: Verdict | "open"): UIPart {
  // Without `providerExecuted`, the page's `onToolCall` would be told to run the tool.
  const tool = { type: `tool-${name}`, toolCallId: id, input, providerExecuted: true } as const;
  if (verdict === "open") return { ...tool, state: "approval-requested", approval: { id } };
  const { approved, ...why } = verdict;
  return approved
    ? { ...tool, state: "output-available", output: { approved }, approval: { id, approved, ...why } }
    : { ...tool, state: "output-denied", approval: { id, approved, ...why } };
}

/** What an agent said. An approval that is neither open nor has a verdict is only its words. */
export function uiPartsOf(message: Message, verdict: Verdict | "open" | undefined): UIPart[] {
  const question = questionIn(message);
  const card = isApproval(question) ? verdict : undefined;
  return message.parts.flatMap((part): UIPart | [] => {
    if (tagOf(part, "validation_error") || part.text === "") return [];
    const call = toolCallIn(part);
    if (card && call) return toolPart(message.messageId, call, card);
    if (!tagOf(part, "input_schema")) return uiPartOf([part]);
    if (card && !message.parts.some(toolCallIn))
      return toolPart(message.messageId, { name: "approval", input: {} }, card);
    if (question?.schema === undefined || isApproval(question)) return [];
    return { type: "data-question", data: { schema: question.schema, errors: question.errors } };
  });
}

/** Marks the data, or else the text, as a person's answer. The agent makes sense of text, such as "yes" or "3". */
export function asAnswer(question: Question, parts: Part[]): Part[] {
  const answer = parts.find(({ data }) => data !== undefined) ?? parts.find(({ text }) => text !== undefined);
  if (question.schema === undefined || !answer) return parts;
  const { metadata } = answerPart(question, null, { by: "person" });
  return parts.map((part) => (part === answer ? { ...part, metadata } : part));
}

/** What `addToolApprovalResponse` has left in a message. */
export function clickedVerdict({ parts }: AgentUIMessage): Part[] {
  for (const part of parts) {
    if (!("toolCallId" in part) || part.state !== "approval-responded") continue;
    const { approved, reason } = part.approval;
    return [{ data: { approved, ...(reason && { reason }) } }];
  }
  throw new TypeError("There is nothing to send: the last message is the agent's, and has no answered approval");
}
