/** One attempt at a call of a model. The SDK takes a stream that was cut short for a whole answer, so its end is checked here. */
import type { Model, ModelRequest, protocol, StreamEventResponseCompleted } from "@openai/agents";
import { isObject } from "../../protocol/index.ts";
import { asJson, type ModelContext, ModelUnavailableError } from "../agent-loop/index.ts";
import { unusedCallId } from "./conversation.ts";
import type { ModelRecord } from "./records.ts";

const objectIn = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});

/** Reads the provider's own events: those of the Responses API, of Chat Completions, and of the SDK's adapter for the AI SDK. */
class ProviderEvents {
  model: string | undefined;
  /** Why the response is not whole. */
  problem: Error | undefined;
  #hasFinished = false;

  read(event: unknown): void {
    const { type, choices, response, model = objectIn(response).model, finishReason, error } = objectIn(event);
    if (typeof model === "string") this.model = model;
    if (Array.isArray(choices)) {
      const reason = objectIn(choices[0]).finish_reason;
      if (reason) this.#finish(reason);
      else if (!this.#hasFinished) this.problem = cutShort();
    }
    if (type === "finish") this.#finish(objectIn(finishReason).unified ?? finishReason);
    if (type === "response.incomplete")
      this.problem = stoppedEarly(objectIn(objectIn(response).incomplete_details).reason);
    if (type === "response.failed" || type === "response.error" || type === "error") {
      const cause = objectIn(objectIn(response).error ?? error ?? event);
      this.problem = new Error(`The provider failed: ${cause.message}`, { cause });
    }
  }

  #finish(reason: unknown): void {
    this.#hasFinished = true;
    if (reason === "error" || reason === "unknown") this.problem = cutShort();
    else this.problem = /^(length|content.filter)$/.test(String(reason)) ? stoppedEarly(reason) : undefined;
  }
}

const cutShort = (): Error => new ModelUnavailableError("The model's stream ended before its answer did");
const stoppedEarly = (reason: unknown): Error => new Error(`The model stopped early: ${reason ?? "incomplete"}`);

/** @param name The model's name, for a provider that does not give it. */
export async function streamResponse(
  model: Model,
  request: ModelRequest,
  step: ModelContext,
  name: string,
): Promise<ModelRecord> {
  const provider = new ProviderEvents();
  let response: StreamEventResponseCompleted["response"] | undefined;
  let text = "";
  let itemId: string | undefined;
  for await (const event of model.getStreamedResponse(request)) {
    if (event.type === "response_done") response = event.response;
    if (event.type === "output_text_delta") {
      const chunk = text && event.itemId !== itemId ? `\n\n${event.delta}` : event.delta;
      itemId = event.itemId;
      text += chunk;
      await step.emit(chunk);
    }
    if (event.type === "model") {
      provider.read(event.event);
      // Later versions of the SDK go on to throw an error that has lost the cause.
      if (/^(error|response\.(error|failed|incomplete))$/.test(String(objectIn(event.event).type))) break;
    }
  }
  // The OpenAI client ends a stream quietly when it is aborted.
  request.signal?.throwIfAborted();
  const { inputTokens = 0, outputTokens = 0, totalTokens = 0 } = response?.usage ?? {};
  if (response) step.usage({ model: provider.model ?? name, inputTokens, outputTokens });
  if (provider.problem) throw provider.problem;
  if (!response) throw cutShort();
  const messages = response.output.filter((item) => item.type === "message" || item.type === undefined);
  if (messages.some((item) => "status" in item && item.status === "incomplete")) throw stoppedEarly(undefined);
  for (const item of response.output) await step.reasoning(reasoningIn(item));
  const earlier = typeof request.input === "string" ? [] : request.input;
  const callIds = new Set(earlier.flatMap((item) => (item.type === "function_call" ? item.callId : [])));
  const output = response.output.map((item) =>
    item.type === "function_call" ? { ...item, callId: unusedCallId(item.callId, callIds) } : item,
  );
  return {
    // The items came from JSON, and only lose their undefined fields.
    output: asJson(output) as protocol.OutputModelItem[],
    usage: { inputTokens, outputTokens, totalTokens },
    responseId: response.id,
    text: messages.length > 1 && text ? text : undefined,
  };
}

function reasoningIn(item: protocol.OutputModelItem): string {
  if (item.type !== "reasoning") return "";
  return [...item.content, ...(item.rawContent ?? [])].map(({ text }) => text).join("\n\n");
}
