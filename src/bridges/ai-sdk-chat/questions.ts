/** An agent's questions as parts of a UI message, and the user's answers as A2A parts. */
import { answerPart, type Message, type Part, type Question, questionOf, textOf } from "../../client/index.ts";
import { isObject, tagOf, yesOrNo } from "../../protocol/index.ts";
import { uiPartOf } from "./parts.ts";
import type { AgentUIMessage, UIPart } from "./types.ts";

const questionIn = (message: Message): Question | undefined =>
  questionOf({ status: { state: "TASK_STATE_INPUT_REQUIRED", message } });

export const isForGuest = (message: Message): boolean => questionIn(message)?.needsGuest === true;

/** The call that a part of a question asks to approve, as `runAgent` names it. */
function toolCallIn({ metadata }: Part): { name: string; input: unknown } | undefined {
  const call = metadata?.toolCall;
  const isApproval = isObject(call) && call.state === "approval";
  return isApproval && typeof call.name === "string" ? { name: call.name, input: call.input } : undefined;
}

/** Whether the answer is only a click on an approval, which its tool part shows. */
export const isVerdict = (question: Message, { parts }: Message): boolean =>
  question.parts.some(toolCallIn) && parts.every(({ data }) => isObject(data) && typeof data.approved === "boolean");

function verdictIn(answer: Message): { approved: boolean; reason?: string } {
  const data = answer.parts.find((part) => part.data !== undefined)?.data;
  if (!isObject(data)) return { approved: yesOrNo(textOf(answer)) === true };
  return { approved: data.approved === true, ...(typeof data.reason === "string" && { reason: data.reason }) };
}

/** What an agent said. If it is a question that has been answered, `answer` settles its approval. */
export function uiPartsOf(message: Message, answer?: Message): UIPart[] {
  const id = message.messageId;
  const isApproval = message.parts.some(toolCallIn);
  const { schema, errors = [] } = questionIn(message) ?? {};
  return message.parts.flatMap((part): UIPart | [] => {
    if (tagOf(part, "validation_error") || part.text === "") return [];
    if (tagOf(part, "input_schema"))
      return isApproval || schema === undefined ? [] : { type: "data-question", data: { schema, errors } };
    const call = toolCallIn(part);
    if (!call) return uiPartOf([part]);
    // Without `providerExecuted`, the page's `onToolCall` would be told to run the tool.
    const tool = { type: `tool-${call.name}`, toolCallId: id, input: call.input, providerExecuted: true } as const;
    if (!answer) return { ...tool, state: "approval-requested", approval: { id } };
    const { approved, ...why } = verdictIn(answer);
    return approved
      ? { ...tool, state: "output-available", output: { approved }, approval: { id, approved, ...why } }
      : { ...tool, state: "output-denied", approval: { id, approved, ...why } };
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
