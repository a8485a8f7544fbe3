/** The conversation as the SDK's messages. */
import type { AssistantContent, ModelMessage, ToolCallPart, ToolContent, ToolResultPart, UserContent } from "ai";
import { isObject } from "../../protocol/index.ts";
import type { Input, ToolOutcome } from "../agent-loop/index.ts";
import type { Loop, LoopEntry, ModelResponse, OpenCall, Round, ToolResult } from "./records.ts";

type ResponsePart = Exclude<AssistantContent, string>[number] | ToolContent[number];

export function partsOf(messages: ModelResponse["messages"]): ResponsePart[] {
  return messages.flatMap(({ content }): ResponsePart[] =>
    typeof content === "string" ? [{ type: "text", text: content }] : content,
  );
}

export function textIn({ messages }: ModelResponse): string {
  return partsOf(messages)
    .map((part) => (part.type === "text" ? part.text : ""))
    .join("");
}

/** An answer's text is counted already, as its turn's output. */
export const COUNTED = {
  response: ({ messages }: ModelResponse): unknown => partsOf(messages).filter(({ type }) => type !== "text"),
  result: ({ forModel }: ToolResult): unknown => forModel,
};

/** The calls that the loop has to settle, in the model's order. */
export function openCalls({ messages, open }: ModelResponse): (OpenCall & ToolCallPart)[] {
  const byId = new Map(open.map((call) => [call.id, call]));
  return partsOf(messages).flatMap((part) => {
    const call = part.type === "tool-call" && byId.get(part.toolCallId);
    return call ? [{ ...part, ...call }] : [];
  });
}

/** It reads files, so it belongs in a step. */
export async function messagesOf(loop: Loop, entries: readonly LoopEntry[]): Promise<ModelMessage[]> {
  const messages: ModelMessage[] = [];
  for (const entry of entries) {
    if (entry.role === "model") messages.push(...roundMessages(entry));
    else if (entry.role === "assistant") messages.push({ role: "assistant", content: entry.text });
    else messages.push({ role: "user", content: userContent(await loop.content(entry.message)) });
  }
  return messages;
}

function userContent(inputs: readonly Input[]): UserContent {
  return inputs.map((input) =>
    "text" in input
      ? { type: "text", text: input.text }
      : { type: "file", data: input.bytes, mediaType: input.mediaType, filename: input.filename },
  );
}

/** A response, and one message with the result of each of its calls. They are copies, since a callback may change them. */
export function roundMessages({ response, outcomeOf }: Round): ModelResponse["messages"] {
  const { messages } = response;
  const results = [
    ...messages.flatMap(({ role, content }) => (role === "tool" ? content : [])),
    ...openCalls(response).map((call) => resultPart(call, outcomeOf(call.id, call.needsApproval))),
  ];
  // Some providers match results to calls by their order.
  const ids = partsOf(messages).flatMap((part) => (part.type === "tool-call" ? part.toolCallId : []));
  const placeOf = (part: ToolContent[number]): number => ("toolCallId" in part ? ids.indexOf(part.toolCallId) : -1);
  results.sort((a, b) => placeOf(a) - placeOf(b));
  const said = messages.filter(({ role }) => role === "assistant");
  return revived(results.length > 0 ? [...said, { role: "tool", content: results }] : said);
}

function resultPart(call: OpenCall & ToolCallPart, outcome: ToolOutcome<ToolResult>): ToolContent[number] {
  const { toolCallId, toolName, approvalId, providerOptions } = call;
  if (approvalId === undefined)
    return { type: "tool-result", toolCallId, toolName, output: outputOf(outcome), providerOptions };
  const verdict = outcome.status === "declined" ? { approved: false, reason: outcome.text } : { approved: true };
  return { type: "tool-approval-response", approvalId, providerExecuted: true, ...verdict };
}

function outputOf(outcome: ToolOutcome<ToolResult>): ToolResultPart["output"] {
  if (outcome.status === "done") return outcome.result.forModel;
  if (outcome.status === "declined") return { type: "execution-denied", reason: outcome.text };
  return { type: "error-text", value: outcome.text };
}

/** In version 7 a tool's result can name a file by a `URL`, which JSON has made a string. */
function revived(recorded: ModelResponse["messages"]): ModelResponse["messages"] {
  const messages = structuredClone(recorded);
  for (const part of partsOf(messages)) {
    if (part.type !== "tool-result" || part.output.type !== "content") continue;
    for (const item of part.output.value) {
      const data: unknown = "data" in item && item.data;
      if (isObject(data) && data.type === "url") data.url = new URL(String(data.url));
    }
  }
  return messages;
}
