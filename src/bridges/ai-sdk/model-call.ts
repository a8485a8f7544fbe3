/** One call of the model: `streamText` for a single step, with tools that it can check but not run. */
import {
  asSchema,
  type Experimental_DownloadFunction,
  jsonSchema,
  type ModelMessage,
  type PrepareStepFunction,
  type StreamTextResult,
  stepCountIs,
  streamText,
  type ToolSet,
} from "ai";
import type { DurableTaskHandle } from "../../index.ts";
import { isObject } from "../../protocol/index.ts";
import { asJson, type ModelContext, ModelUnavailableError } from "../agent-loop/index.ts";
import { partsOf } from "./messages.ts";
import { IS_VERSION_7, type Settings } from "./options.ts";
import { type Carried, isJson, type ModelResponse, type OpenCall } from "./records.ts";
import type { Step } from "./step-results.ts";

export interface ModelRequest {
  readonly task: DurableTaskHandle<unknown>;
  readonly settings: Settings;
  readonly messages: ModelMessage[];
  /** Those of the messages that the loop began with. */
  readonly initialMessages: ModelMessage[];
  /** The loop's steps so far. To the SDK each call is the first. */
  readonly steps: Step[];
}

export async function callModel(request: ModelRequest, context: ModelContext): Promise<ModelResponse> {
  const { task, settings, messages, steps } = request;
  const { onStart, onStepStart, onToolStart, onToolEnd, onStepFinish, onFinish, prompt, ...passed } = settings;
  const { tools, output } = settings;
  const unparsed = new Map<unknown, unknown>();
  const carried: Carried = {};
  let provider: string | undefined;
  const result = streamText({
    // The step's error is logged, so the SDK need not print it.
    onError: () => {},
    experimental_download: guardedDownload(task, context.signal),
    ...Object.fromEntries(Object.entries(passed).filter(([, value]) => value !== undefined)),
    model: settings.model,
    messages,
    tools: tools && declarationsOf(tools, unparsed),
    prepareStep: preparation(request, carried),
    stopWhen: stepCountIs(1),
    maxRetries: 0,
    abortSignal: context.signal,
    experimental_onStart: steps.length === 0 ? async (event) => void (await onStart?.(event)) : undefined,
    experimental_onStepStart: async (event) => {
      // Version 7 has the provider on the event itself. Its name goes on with the API's, as in "openai.chat".
      [provider] = String(Object(event.model ?? event).provider).split(".");
      await onStepStart?.({ ...event, steps, stepNumber: steps.length });
    },
  });
  const usage: ModelContext["usage"] = (counts) => context.usage({ ...counts, provider });
  await relay(result.fullStream, { ...context, usage }, isStructured(settings));
  const [step] = await result.steps;
  if (!step) throw new ModelUnavailableError("The model gave no response");
  const response = { ...responseOf(step, tools ?? {}, unparsed, carried), isReported: onStepFinish && (true as const) };
  if (response.goesOn) return response;
  // An answer that is of no use fails the step that made it. Recorded, it would come back at every retry of the task.
  if (output) await output.parseCompleteOutput({ text: step.text }, step);
  if (steps.length === 0 && !step.text && step.files.length === 0) throw new Error("The model's answer was empty");
  return response;
}

export function isStructured({ output }: Settings): boolean {
  return output !== undefined && output.name !== "text";
}

/** The tools without `execute`. `unparsed` learns what the model wrote for each input that their schemas give. */
function declarationsOf(tools: ToolSet, unparsed: Map<unknown, unknown>): ToolSet {
  const entries = Object.entries(tools).map(([name, tool]) => {
    const schema = asSchema(tool.inputSchema);
    const inputSchema = jsonSchema(() => schema.jsonSchema, {
      async validate(value) {
        const checked = (await schema.validate?.(value)) ?? { success: true, value };
        if (checked.success) unparsed.set(checked.value, value);
        return checked;
      },
    });
    return [name, { ...tool, inputSchema, execute: undefined }];
  });
  return Object.fromEntries(entries);
}

/** The SDK would fetch a URL in a prompt or in a tool's result itself, past the outbound guard. */
function guardedDownload(task: DurableTaskHandle<unknown>, signal: AbortSignal): Experimental_DownloadFunction {
  return async (wanted) => {
    const parts = wanted.filter((each) => !each.isUrlSupportedByModel).map(({ url }) => ({ url: url.href }));
    const files = await task.files({ ...task.message, parts }, { signal });
    return wanted.map(({ isUrlSupportedByModel }) => {
      const file = isUrlSupportedByModel ? undefined : files.shift();
      return file ? { data: file.bytes, mediaType: file.mediaType } : null;
    });
  };
}

/** Calls `prepareStep` as the SDK's own loop would, and notes in `carried` what that loop would keep for later steps. */
function preparation({ settings, steps, initialMessages }: ModelRequest, carried: Carried): PrepareStepFunction {
  return async (given) => {
    if (!settings.prepareStep) return undefined;
    const responseMessages = IS_VERSION_7 ? steps.flatMap(({ response }) => response.messages) : undefined;
    const known = { steps, stepNumber: steps.length, ...(responseMessages && { initialMessages, responseMessages }) };
    const prepared = await settings.prepareStep({ ...given, ...known });
    const { experimental_context, runtimeContext, toolsContext, system, instructions = system } = Object(prepared);
    const lasting = IS_VERSION_7 ? { runtimeContext, toolsContext, instructions } : { experimental_context };
    for (const [name, value] of Object.entries(lasting)) {
      if (value === undefined || value === Object(given)[name]) continue;
      if (!isJson(value)) throw new TypeError(`The ${name} that prepareStep returns is recorded, so it must be JSON`);
      Object.assign(carried, { [name]: value });
    }
    return prepared;
  };
}

/** Passes the stream on, and throws unless it was whole. The SDK itself ends in silence at an error or a limit. */
async function relay(
  stream: StreamTextResult<ToolSet, never>["fullStream"],
  { emit, reasoning, usage, signal }: ModelContext,
  hidesText: boolean,
): Promise<void> {
  let thought = "";
  let failure: Error | undefined;
  let finish: { finishReason: string; rawFinishReason?: string } | undefined;
  for await (const part of stream) {
    if (part.type === "text-delta" && !hidesText) await emit(part.text);
    if (part.type === "file") await emit({ raw: part.file.uint8Array, mediaType: part.file.mediaType });
    if (part.type === "reasoning-start") thought = "";
    if (part.type === "reasoning-delta") thought += part.text;
    if (part.type === "reasoning-end") await reasoning(thought);
    if (part.type === "error") failure ??= asError(part.error);
    if (part.type === "abort") failure ??= new ModelUnavailableError(`The model was stopped: ${part.reason}`);
    if (part.type === "finish-step") {
      finish = part;
      usage({ ...part.usage, model: part.response.modelId });
    }
  }
  signal.throwIfAborted();
  if (failure) throw failure;
  const { finishReason = "other", rawFinishReason } = finish ?? {};
  if (finishReason === "stop" || finishReason === "tool-calls") return;
  // Version 6 calls a cut stream "other", as it does a reason of the provider's that it does not know.
  if (["length", "content-filter"].includes(finishReason) || (finishReason === "other" && rawFinishReason))
    throw new Error(`The model stopped early: ${rawFinishReason ?? finishReason}`);
  throw new ModelUnavailableError("The model's stream ended before its answer did");
}

/** What the SDK calls a stream that was cut before it began. */
const CUT = /^AI_(NoOutputGenerated|EmptyResponseBody)Error$/;

/** In version 6, an error in mid-stream is the provider's own JSON. */
function asError(error: unknown): Error {
  if (error instanceof Error) return CUT.test(error.name) ? new ModelUnavailableError(error.message) : error;
  const { message = JSON.stringify(error) } = isObject(error) ? error : {};
  return new Error(String(message), { cause: error });
}

function responseOf(step: Step, tools: ToolSet, unparsed: Map<unknown, unknown>, carried: Carried): ModelResponse {
  const { messages, id, timestamp, modelId } = step.response;
  const parts = partsOf(messages);
  const settled = new Set(parts.flatMap((part) => (part.type === "tool-result" ? part.toolCallId : [])));
  const decided = new Set(parts.flatMap((part) => (part.type === "tool-approval-response" ? part.approvalId : [])));
  const requests = parts.filter((part) => part.type === "tool-approval-request");
  const calls = parts.filter((part) => part.type === "tool-call");
  const unsettled = calls.filter(({ toolCallId }) => !settled.has(toolCallId));
  if (new Set(calls.map(({ toolCallId }) => toolCallId)).size < calls.length)
    throw new ModelUnavailableError("The model gave two tool calls the same id");

  const open = unsettled.flatMap((call): OpenCall[] => {
    const { toolCallId: id, toolName } = call;
    // The message may have a copy.
    const input: unknown = step.toolCalls.find(({ toolCallId }) => toolCallId === id)?.input;
    const approvalId = requests.find((each) => each.toolCallId === id && !decided.has(each.approvalId))?.approvalId;
    const needsApproval = approvalId === undefined ? undefined : true;
    if (call.providerExecuted) return needsApproval ? [{ id, needsApproval, approvalId }] : [];
    if (isJson(input)) return [{ id, needsApproval }];
    if (!unparsed.has(input)) throw new TypeError(`The refined input of ${toolName} is recorded, so it must be JSON`);
    call.input = unparsed.get(input);
    return [{ id, needsApproval, isUnparsed: true }];
  });

  // The provider is told only of the approvals of its own tools. The others are settled by their results.
  const ownCalls = new Set(calls.filter((call) => !call.providerExecuted).map(({ toolCallId }) => toolCallId));
  const isKept = (part: (typeof parts)[number]): boolean =>
    part.type === "tool-approval-request"
      ? !ownCalls.has(part.toolCallId)
      : part.type !== "tool-approval-response" || part.providerExecuted === true;
  const isDeferred = unsettled.some(({ toolName }) => Object(tools[toolName]).supportsDeferredResults);
  const response = {
    messages: messages.map((message) => ({ ...message, content: partsOf([message]).filter(isKept) })),
    open,
    goesOn: ownCalls.size + requests.length > 0 || isDeferred,
    carried: Object.keys(carried).length > 0 ? carried : undefined,
    model: { provider: step.model.provider, modelId },
    id,
    timestamp,
    finishReason: step.finishReason,
    rawFinishReason: step.rawFinishReason,
    usage: { ...step.usage, raw: undefined },
    sources: step.sources.length > 0 ? step.sources : undefined,
    providerMetadata: step.providerMetadata,
  };
  // Each message has kept parts of its own kinds, and JSON makes a string of the timestamp.
  return asJson(response) as unknown as ModelResponse;
}
