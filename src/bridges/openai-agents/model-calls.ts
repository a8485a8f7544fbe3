/** Each call of a model as a step. All that goes into its request is read inside that step, so a replay needs none of it. */
import {
  type AgentInputItem,
  type Model,
  type ModelProvider,
  type ModelRequest,
  type ModelResponse,
  type ModelSettings,
  type RunConfig,
  Runner,
  Usage,
} from "@openai/agents";
import type { ModelContext } from "../agent-loop/index.ts";
import type { Conversation } from "./conversation.ts";
import { streamResponse } from "./model-stream.ts";
import type { ModelRecord } from "./records.ts";
import { type AnyAgent, variantOf } from "./sdk.ts";
import type { Steps } from "./steps.ts";
import { ToolRunContext } from "./tool-call.ts";
import type { Tools } from "./tools.ts";

export interface Turn {
  readonly agent: AnyAgent;
  /** Whether the run has just begun with this agent, or has just been handed to it. */
  readonly isStarting: boolean;
  readonly hasUsedTools: boolean;
  input(): AgentInputItem[];
}

/** A request, and the model that the SDK would send it to. */
interface Prepared {
  readonly request: ModelRequest;
  readonly name: string;
  /** Is called only inside the step, so a replay needs no API key. */
  find(): Model | Promise<Model>;
}

type Send = (prepared: Prepared) => Promise<ModelResponse & Pick<ModelRecord, "output">>;

export class ModelCalls {
  readonly #steps: Steps;
  readonly #conversation: Conversation;
  readonly #tools: Tools;

  constructor(steps: Steps, conversation: Conversation, tools: Tools) {
    this.#steps = steps;
    this.#conversation = conversation;
    this.#tools = tools;
  }

  /** @param beforeRetry May add to what `turn.input` gives. */
  call(turn: Turn, beforeRetry: () => unknown): Promise<ModelRecord> {
    const { agent } = turn;
    let { isStarting } = turn;
    return this.#step(async (step) => {
      const offer = await this.#tools.offer(agent);
      const asked = variantOf(agent, {
        inputGuardrails: [],
        getAllTools: async () => offer.tools,
        getEnabledHandoffs: async () => offer.handoffs,
        getSystemPrompt: (context) => agent.getSystemPrompt(context),
        getPrompt: (context) => agent.getPrompt(context),
        emit(event, ...args) {
          if (!isStarting) return false;
          isStarting = false;
          return agent.emit(event, ...args);
        },
      });
      const prepared = await this.#prepare(asked, turn);
      const record = await this.#send(prepared, step, agent);
      return { ...record, ...(await offer.usedBy(record)) };
    }, beforeRetry);
  }

  /** For an agent that the SDK's `asTool` runs. Only a model that it asks for by name can be seen from here. */
  configForAsTool(context: ToolRunContext): Partial<RunConfig> {
    return this.#config(async (prepared) => {
      const { tools, signal } = prepared.request;
      if (tools.some(({ type }) => type !== "hosted_tool")) context.onInnerCall?.();
      signal?.throwIfAborted();
      const { output, usage, responseId } = await this.#step((step) => this.#send(prepared, step));
      return { output, usage: new Usage(usage), responseId };
    });
  }

  /** An answer that has yet to be checked or parsed is not shown. */
  streams(agent: AnyAgent): boolean {
    const { outputGuardrails = [] } = this.#steps.settings.sdk;
    return agent.outputType === "text" && outputGuardrails.length + agent.outputGuardrails.length === 0;
  }

  async #step(work: (step: ModelContext) => Promise<ModelRecord>, beforeRetry?: () => unknown): Promise<ModelRecord> {
    const { context } = this.#steps;
    try {
      return await this.#steps.model(work, beforeRetry);
    } catch (cause) {
      // Inside a tool, the SDK would tell the outer model of the provider's error, and go on.
      if (context instanceof ToolRunContext)
        context.fail(new Error("The model of an agent inside the tool failed", { cause }));
      throw cause;
    }
  }

  /** Lets the SDK's runner go as far as the call of the model. */
  async #prepare(asked: AnyAgent, turn: Turn): Promise<Prepared> {
    let prepared: Prepared | undefined;
    const stop: Send = async (given) => {
      prepared = given;
      throw new Error("The request is ready");
    };
    const { model, modelSettings, resetToolChoice } = asked;
    const agent = variantOf(asked, { model: intercepted(model, stop), modelSettings: withoutRetries(modelSettings) });
    const runner = new Runner({ ...this.#config(stop), tracingDisabled: true });
    await runner.run(agent, turn.input(), { context: this.#steps.context }).catch((error: unknown) => {
      if (!prepared) throw error;
    });
    if (!prepared) throw new Error("The SDK did not call the model");
    const { request } = prepared;
    // As in the SDK, a forced choice ends with the first use of a tool.
    if (!resetToolChoice || !turn.hasUsedTools || request.modelSettings.toolChoice === "none") return prepared;
    return { ...prepared, request: { ...request, modelSettings: { ...request.modelSettings, toolChoice: undefined } } };
  }

  #config(send: Send): Partial<RunConfig> {
    const { model, modelSettings, modelProvider } = this.#steps.settings.sdk;
    const provider: ModelProvider = modelProvider ?? new Runner().config.modelProvider;
    return {
      model: model && intercepted(model, send),
      modelSettings: modelSettings && withoutRetries(modelSettings),
      modelProvider: { getModel: (name) => modelThat(send, name || "default", () => provider.getModel(name)) },
    };
  }

  /** @param agent The user's agent, unless the SDK's `asTool` hides it. */
  async #send({ request, name, find }: Prepared, step: ModelContext, agent?: AnyAgent): Promise<ModelRecord> {
    const { context, settings } = this.#steps;
    const model = await find();
    const modelData = {
      input: await this.#conversation.withFiles(request.input),
      instructions: request.systemInstructions,
    };
    const filtered =
      agent && (await settings.sdk.callModelInputFilter?.({ modelData, agent, context: context.context }));
    const { input, instructions = modelData.instructions } = filtered ?? modelData;
    const timeoutMs = timeoutIn({ ...settings.sdk.modelSettings, ...agent?.modelSettings });
    const signal = timeoutMs ? AbortSignal.any([step.signal, AbortSignal.timeout(timeoutMs)]) : step.signal;
    const emit = agent && this.streams(agent) ? step.emit : async () => {};
    return this.#steps.span(
      { type: "generation", model: name },
      () =>
        streamResponse(model, { ...request, input, systemInstructions: instructions, signal }, { ...step, emit }, name),
      ({ output, usage }) => ({
        input,
        output,
        usage: { input_tokens: usage.inputTokens, output_tokens: usage.outputTokens },
      }),
    );
  }
}

/** A model's name stays a name, since the SDK picks its default settings by it. */
function intercepted(model: string | Model, send: Send): string | Model {
  return typeof model === "string" ? model : modelThat(send, model.constructor.name, () => model);
}

function modelThat(send: Send, name: string, find: Prepared["find"]): Model {
  return {
    getResponse: (request) => send({ request, name, find }),
    async *getStreamedResponse(request) {
      const { output, usage, responseId: id = "" } = await send({ request, name, find });
      yield { type: "response_done", response: { id, usage, output } };
    },
  };
}

/** Later versions of the SDK have this setting. */
function timeoutIn(settings: ModelSettings): number | undefined {
  return "timeoutMs" in settings && typeof settings.timeoutMs === "number" ? settings.timeoutMs : undefined;
}

/** The step does the retries and keeps the time. */
function withoutRetries(settings: ModelSettings): ModelSettings {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => key !== "retry" && key !== "timeoutMs"));
}
