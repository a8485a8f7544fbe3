/** The SDK's `StepResult`s, rebuilt from the journal for `stopWhen`, `prepareStep` and the callbacks. */
import type { ContentPart, LanguageModelUsage, StepResult, ToolSet } from "ai";
import { fromBase64, isObject } from "../../protocol/index.ts";
import { openCalls, partsOf, roundMessages, textIn } from "./messages.ts";
import { IS_VERSION_7, type Settings } from "./options.ts";
import type { Round, ToolResult } from "./records.ts";

export type Step = StepResult<ToolSet>;
type Content = ContentPart<ToolSet>;

/** What the tool returned. */
export function toolOutput({ forModel, output }: ToolResult): unknown {
  return output ?? ("value" in forModel ? forModel.value : undefined);
}

function contentOf({ response, outcomeOf }: Round): Content[] {
  const parts = partsOf(response.messages);
  const calls = new Map(parts.flatMap((part) => (part.type === "tool-call" ? [[part.toolCallId, part]] : [])));
  const said = parts.flatMap((part): Content[] => {
    const providerMetadata = "providerOptions" in part ? part.providerOptions : undefined;
    if (part.type === "text" || part.type === "reasoning" || part.type === "tool-call")
      return [{ ...part, providerMetadata }];
    if (part.type === "file") {
      const base64 = String(part.data);
      return [{ type: "file", file: { base64, uint8Array: fromBase64(base64), mediaType: part.mediaType } }];
    }
    if (part.type !== "tool-result" || !("value" in part.output)) return [];
    const { type, value } = part.output;
    const call = { ...part, input: undefined, ...calls.get(part.toolCallId) };
    return [/^error/.test(type) ? { ...call, type: "tool-error", error: value } : { ...call, ...part, output: value }];
  });
  const settled = openCalls(response).flatMap(({ toolCallId, toolName, input, approvalId }): Content[] => {
    const outcome = outcomeOf(toolCallId);
    const call = { toolCallId, toolName, input };
    if (approvalId !== undefined || outcome.status === "declined") return [];
    if (outcome.status === "done") return [{ ...call, type: "tool-result", output: toolOutput(outcome.result) }];
    return [{ ...call, type: "tool-error", error: new Error(outcome.text) }];
  });
  return [...said, ...(response.sources ?? []), ...settled];
}

function fieldsOf(content: Content[]) {
  const toolCalls = content.filter((part) => part.type === "tool-call");
  const toolResults = content.filter((part) => part.type === "tool-result");
  return {
    content,
    files: content.flatMap((part) => (part.type === "file" ? part.file : [])),
    sources: content.filter((part) => part.type === "source"),
    toolCalls,
    staticToolCalls: toolCalls.filter((call) => call.dynamic !== true),
    dynamicToolCalls: [],
    toolResults,
    staticToolResults: toolResults.filter((result) => result.dynamic !== true),
    dynamicToolResults: [],
  };
}

/** The request, the response's headers and the warnings are not recorded. */
export function stepResult(round: Round, before: readonly Step[], settings: Settings): Step {
  const { id, timestamp, model, finishReason, rawFinishReason, usage, providerMetadata } = round.response;
  const { experimental_context, runtimeContext, toolsContext } = settings;
  const contexts = { experimental_context, runtimeContext, toolsContext };
  const content = contentOf(round);
  const reasoning = content.filter((part) => part.type === "reasoning");
  const earlier = IS_VERSION_7 ? [] : (before.at(-1)?.response.messages ?? []);
  const messages = [...earlier, ...roundMessages(round)];
  return {
    ...fieldsOf(content),
    ...contexts,
    stepNumber: before.length,
    model,
    functionId: undefined,
    metadata: undefined,
    text: textIn(round.response),
    reasoning,
    reasoningText: reasoning.map(({ text }) => text).join("") || undefined,
    finishReason,
    rawFinishReason,
    usage,
    warnings: undefined,
    request: {},
    response: { id, timestamp: new Date(timestamp), modelId: model.modelId, messages },
    providerMetadata,
  };
}

/** The step as if it had called no tool. */
export function withoutTools(step: Step): Step {
  return { ...step, ...fieldsOf(step.content.filter(({ type }) => !type.startsWith("tool-"))) };
}

/** The step without the calls that have ended in an error. Their errors stay. */
export function withoutFailedCalls(step: Step): Step {
  const failed = new Set(step.content.flatMap((part) => (part.type === "tool-error" ? part.toolCallId : [])));
  const content = step.content.filter((part) => part.type !== "tool-call" || !failed.has(part.toolCallId));
  return { ...step, ...fieldsOf(content) };
}

/** What `onFinish` is given. */
export function finishEvent(steps: readonly Step[], finalStep: Step): object {
  const totalUsage = steps.map(({ usage }) => usage).reduce(addUsage);
  const event = { ...finalStep, steps, totalUsage };
  if (!IS_VERSION_7) return event;
  const responseMessages = steps.flatMap(({ response }) => response.messages);
  const all = fieldsOf(steps.flatMap(({ content }) => content));
  return { ...event, ...all, usage: totalUsage, finalStep, responseMessages };
}

function addUsage(one: LanguageModelUsage, other: LanguageModelUsage): LanguageModelUsage {
  function add(a: unknown, b: unknown): unknown {
    if (typeof a === "number" && typeof b === "number") return a + b;
    if (!isObject(a) || !isObject(b)) return a ?? b;
    return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, add(a[key], b[key])]));
  }
  // Both have this shape, and so has their sum.
  return add(one, other) as LanguageModelUsage;
}
