import { BaseCallbackHandler, type HandleLLMNewTokenCallbackFields } from "@langchain/core/callbacks/base";
import type { Serialized } from "@langchain/core/load/serializable";
import { AIMessage } from "@langchain/core/messages";
import type { Generation, LLMResult } from "@langchain/core/outputs";
import { mergeConfigs } from "@langchain/core/runnables";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { isObject } from "../../protocol/index.ts";
import { type ModelContext, ModelUnavailableError } from "../agent-loop/index.ts";
import { ToolRuns } from "./tool-runs.ts";

/** LangGraph's own tags for a call whose tokens are not to be streamed. */
const QUIET_TAGS = ["nostream", "langsmith:nostream"];
/** A hook asks a model for its own ends, such as a summary. */
const HOOK_NODE = /\.(before|after)_(agent|model)$|^(pre|post)_model_hook$/;
const LATER_HOOK = /\.after_(agent|model)$|^post_model_hook$/;
/** LangChain's own middleware that looks only at the model's calls. */
const LEAVES_TEXT = /^(HumanInTheLoop|ModelCallLimit|ToolCallLimit|todoList)Middleware[.[]/;
/** These always say why the model stopped, so a stream that does not was cut. LangChain takes it for a whole one. */
const GIVE_A_REASON = ["openai", "azure", "anthropic"];
const REASON_FIELDS = [
  "normalized_finish_reason",
  "finish_reason",
  "finishReason",
  "stop_reason",
  "done_reason",
  "status",
];
const STOPPED_EARLY = /^(length|max_tokens|incomplete|content_filter|safety|recitation|.*context.*exceeded)$/i;

/** Whether this node may be a guardrail, which redacts or replaces what the model has said. */
export function mayCensor(node: string): boolean {
  return LATER_HOOK.test(node) && !LEAVES_TEXT.test(node);
}

interface Call {
  readonly model: string;
  readonly provider: string | undefined;
  readonly needsReason: boolean;
  /** Whether its text belongs in the answer. */
  readonly speaks: boolean;
  hasStreamed: boolean;
  /** Its text so far, while another call's is being shown. */
  held: string;
}

type Output = Pick<ModelContext, "emit" | "usage"> & Partial<Pick<ModelContext, "reasoning">>;

/** Watches the calls of models in one attempt at a step: streams their text, reports their usage, and refuses half answers. */
export class ModelCalls extends BaseCallbackHandler {
  readonly name = "holdfast";
  override raiseError = true;
  override awaitHandlers = true;
  /** Makes `invoke` stream. */
  readonly lc_prefer_streaming: boolean;
  readonly tools = new ToolRuns();
  hasCalled = false;
  readonly #output: Output;
  readonly #speakers: Set<unknown>;
  /** Those that have not ended well, by LangChain's id of the run. */
  readonly #unfinished = new Map<string, Call>();
  #hasSpoken = false;
  #shown: Call | undefined;
  readonly #ready: string[] = [];
  readonly #errors: unknown[] = [];
  #spoiledBy: { error: unknown } | undefined;

  /** @param speakers The attempts in which a model has begun to answer, which this one joins. */
  constructor(output: Output, speaks: boolean, speakers: Set<unknown>) {
    super();
    this.#speakers = speakers;
    this.#output = output;
    this.lc_prefer_streaming = speaks;
  }

  /** A config under which this one sees every call. */
  watch(config: LangGraphRunnableConfig, signal: AbortSignal): LangGraphRunnableConfig {
    const { callbacks } = mergeConfigs({ callbacks: config.callbacks }, { callbacks: [this, this.tools] });
    // LangChain leaves listeners on a signal, and a step's may last as long as its task.
    return { ...config, callbacks, signal: AbortSignal.any([signal]) };
  }

  /** Whether a call has failed or is still going, and so may be why the attempt failed. */
  get hasUnfinished(): boolean {
    return this.#unfinished.size > 0;
  }

  /** A provider's error is not for the caller, but `modelRetryMiddleware` makes it the model's answer. */
  throwIfQuoted(written: readonly unknown[]): void {
    const texts = written.flatMap((value) => (AIMessage.isInstance(value) ? value.text : []));
    for (const error of this.#errors) {
      const message = isObject(error) ? String(error.message ?? "") : "";
      if (message && texts.some((text) => text.includes(message))) throw error;
    }
  }

  /** A node may catch a model's error and go on. But only an attempt that fails has its text taken back. */
  async finish(): Promise<void> {
    if (this.#spoiledBy) throw this.#spoiledBy.error;
    if (this.#shown) throw new Error("A node has left a model's answer half read. Tag that call with nostream.");
    // A parallel node's text comes next, and may have begun with no gap.
    this.#speakers.delete(this);
    if (this.#hasSpoken && this.#speakers.size > 0) await this.#output.emit("\n\n");
  }

  override handleChatModelStart(
    model: Serialized,
    _messages: unknown,
    runId: string,
    parentRunId?: string,
    { options }: Record<string, unknown> = {},
    tags: string[] = [],
    { ls_model_name: name, ls_provider: provider, langgraph_node: node }: Record<string, unknown> = {},
  ): void {
    const isStructured = isObject(options) && options.ls_structured_output_format !== undefined;
    const isInternal = this.tools.isInside(parentRunId) || HOOK_NODE.test(String(node));
    const isTagged = tags.some((tag) => QUIET_TAGS.includes(tag));
    const speaks = this.lc_prefer_streaming && !isStructured && !isInternal && !isTagged;
    if (speaks) this.#speakers.add(this);
    this.hasCalled = true;
    this.#unfinished.set(runId, {
      model: String(name ?? model.id.at(-1)),
      provider: typeof provider === "string" ? provider : undefined,
      needsReason: GIVE_A_REASON.includes(String(provider)),
      speaks,
      hasStreamed: false,
      held: "",
    });
  }

  override async handleLLMNewToken(
    _token: string,
    _index: unknown,
    runId: string,
    _parentRunId?: string,
    _tags?: string[],
    { chunk }: HandleLLMNewTokenCallbackFields = {},
  ): Promise<void> {
    const call = this.#unfinished.get(runId);
    if (!call) return;
    call.hasStreamed = true;
    // A token may be reasoning, and a message's text never is. A model that gives only tokens is shown when it ends.
    const text = chunk && "message" in chunk ? chunk.message.text : "";
    if (!call.speaks || text === "") return;
    if (this.#shown === call) return this.#output.emit(text);
    call.held += text;
    if (this.#shown) return;
    this.#shown = call;
    await this.#begin(call.held);
  }

  override async handleLLMEnd({ generations }: LLMResult, runId: string): Promise<void> {
    const call = this.#unfinished.get(runId);
    const generation = generations[0]?.[0];
    const message = generation && "message" in generation ? generation.message : undefined;
    if (!call || !generation || !AIMessage.isInstance(message)) return void this.#unfinished.delete(runId);
    const { model, provider } = call;
    const { input_tokens: inputTokens, output_tokens: outputTokens } = message.usage_metadata ?? {};
    this.#output.usage({ model, provider, inputTokens, outputTokens });
    const error = errorIn(call, generation, message);
    if (error) {
      this.#fail(call, error);
      throw error;
    }
    this.#unfinished.delete(runId);
    if (!call.speaks) return;
    for (const block of message.contentBlocks)
      if (block.type === "reasoning") await this.#output.reasoning?.(block.reasoning);
    if (this.#shown === call) this.#shown = undefined;
    else if (message.text) this.#ready.push(message.text);
    // All at once, so that no other call's token comes between them.
    if (!this.#shown) await Promise.all(this.#ready.splice(0).map((text) => this.#begin(text)));
  }

  override handleLLMError(error: unknown, runId: string): void {
    const call = this.#unfinished.get(runId);
    if (call) this.#fail(call, error);
  }

  #fail(call: Call, error: unknown): void {
    this.#errors.push(error);
    if (this.#shown === call) this.#spoiledBy ??= { error };
  }

  #begin(text: string): Promise<void> {
    const gap = this.#hasSpoken ? "\n\n" : "";
    this.#hasSpoken = true;
    return this.#output.emit(gap + text);
  }
}

function errorIn(call: Call, { generationInfo }: Generation, message: AIMessage): Error | undefined {
  const fields: Record<string, unknown> = {
    ...message.additional_kwargs,
    ...generationInfo,
    ...message.response_metadata,
  };
  const reasons = REASON_FIELDS.map((name) => fields[name]).filter((reason) => reason && reason !== "in_progress");
  if (reasons.length === 0 && call.needsReason && call.hasStreamed)
    return new ModelUnavailableError("The model's stream ended before its answer did");
  const early = reasons.find((reason) => STOPPED_EARLY.test(String(reason)));
  // A node that asks for a token or two, and keeps them to itself, knows what it does.
  return early && call.speaks ? new Error(`The model stopped early: ${early}`) : undefined;
}
