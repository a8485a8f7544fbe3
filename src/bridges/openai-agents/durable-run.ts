import {
  type AgentInputItem,
  type FunctionCallItem,
  type InputGuardrail,
  type Model,
  type ModelProvider,
  type ModelRequest,
  type ModelResponse,
  type ModelSettings,
  type RunConfig,
  type RunContext,
  Runner,
  Usage,
} from "@openai/agents";
import type { Message } from "../../index.ts";
import type { ModelContext } from "../agent-loop/index.ts";
import { Conversation } from "./conversation.ts";
import { inputGuardrailStep, outputGuardrailStep } from "./guardrails.ts";
import { streamResponse } from "./model-stream.ts";
import type { ModelRecord } from "./records.ts";
import { type AnyAgent, variantOf } from "./sdk.ts";
import { type Settings, Steps } from "./steps.ts";
import type { ToolRunContext } from "./tool-call.ts";
import { checkTools, durableHandoffs, durableTools, type ToolHost } from "./tools.ts";

const DEFAULT_MAX_TURNS = 10;

/** Ends the SDK's run before a call of the model, so that another can begin with the user's new messages. */
class NewMessages extends Error {
  readonly input: string | AgentInputItem[];
  readonly messages: Message[];

  constructor(input: string | AgentInputItem[], messages: Message[]) {
    super("The user has said more");
    this.input = input;
    this.messages = messages;
  }
}

/** One run of an agent. The SDK's runner drives private variants of the user's agents, in which all work is done in steps. */
export class DurableRun implements ToolHost {
  readonly steps: Steps;
  readonly conversation: Conversation;
  readonly #variants = new Map<AnyAgent, AnyAgent>();
  /** The user's agent whose model is called next, unless the SDK's `asTool` runs agents that cannot be seen from here. */
  #current: AnyAgent | undefined;
  #last: ModelRecord | undefined;
  #turns = 0;
  #checkRequest: ((request: ModelRequest) => void) | undefined;

  constructor(settings: Settings, context: RunContext) {
    this.steps = new Steps(settings, context);
    this.conversation = new Conversation(this.steps.loop);
  }

  get calls(): FunctionCallItem[] {
    return this.#last?.output.filter((item) => item.type === "function_call") ?? [];
  }

  /** Gives the final output. */
  async run(
    first: AnyAgent,
    firstInput: AgentInputItem[],
    firstGuardrails: readonly InputGuardrail[],
  ): Promise<unknown> {
    checkTools(first);
    let input = firstInput;
    let guardrails = firstGuardrails;
    for (;;) {
      try {
        return await this.#runUntilMessage(
          this.#current ?? first,
          input,
          guardrails.map((each) => inputGuardrailStep(this.steps, this.conversation, first, each)),
        );
      } catch (error) {
        if (!(error instanceof NewMessages) || typeof error.input === "string") throw error;
        input = [...error.input];
        for (const message of error.messages) input.push(await this.conversation.itemOf(message));
        guardrails = [...new Set([...this.steps.settings.inputGuardrails, ...firstGuardrails])];
      }
    }
  }

  async #runUntilMessage(
    agent: AnyAgent,
    input: AgentInputItem[],
    inputGuardrails: InputGuardrail[],
  ): Promise<unknown> {
    const { context, settings } = this.steps;
    const {
      maxTurns = DEFAULT_MAX_TURNS,
      handoffInputFilter,
      toolNotFoundBehavior,
      reasoningItemIdPolicy,
    } = settings.sdk;
    const runner = new Runner({
      ...this.#modelConfig(),
      tracingDisabled: true,
      inputGuardrails,
      handoffInputFilter,
      toolNotFoundBehavior,
      reasoningItemIdPolicy,
    });
    const options = { context, maxTurns: maxTurns && maxTurns - this.#turns };
    const { finalOutput } = await runner.run(this.durable(agent), input, options);
    if (finalOutput === undefined) throw new Error("The agent's run ended with no answer");
    const isStreamed = this.calls.length === 0 && this.#current && this.#streams(this.#current);
    return (isStreamed ? this.#last?.text : undefined) ?? finalOutput;
  }

  durable(agent: AnyAgent): AnyAgent {
    const variant = this.#variants.get(agent) ?? this.#variantOf(agent);
    this.#variants.set(agent, variant);
    return variant;
  }

  innerConfig(context: ToolRunContext): Partial<RunConfig> {
    const inner = new DurableRun(this.steps.settings, context);
    inner.#checkRequest = ({ tools }) => {
      if (tools.some(({ type }) => type !== "hosted_tool")) context.onInnerCall?.();
    };
    return inner.#modelConfig();
  }

  #variantOf(agent: AnyAgent): AnyAgent {
    const { steps } = this;
    const { context } = steps;
    const { instructions, prompt, toolUseBehavior } = agent;
    const read = <T>(name: string, given: unknown, get: () => Promise<T>) =>
      typeof given === "function" ? steps.repeated(name, get) : get;
    const readInstructions = read("instructions", instructions, () => agent.getSystemPrompt(context));
    return variantOf(agent, {
      model: this.#durableIfObject(agent.model),
      modelSettings: withoutRetries(agent.modelSettings),
      tools: [],
      handoffs: [],
      mcpServers: [],
      inputGuardrails: [],
      outputGuardrails: this.#outputGuardrails(agent).map((guardrail) => outputGuardrailStep(steps, agent, guardrail)),
      getAllTools: durableTools(this, agent),
      getEnabledHandoffs: durableHandoffs(this, agent),
      getPrompt: read("prompt", prompt, () => agent.getPrompt(context)),
      getSystemPrompt: () => {
        this.#current = agent;
        return readInstructions();
      },
      toolUseBehavior:
        typeof toolUseBehavior === "function"
          ? (...args) => steps.callback("toolUseBehavior", () => toolUseBehavior(...args))
          : toolUseBehavior,
      emit: (event, ...args) => {
        // A tool's hooks are called in its own step.
        if (!event.startsWith("agent_tool_")) steps.hook(() => agent.emit(event, ...args));
        return true;
      },
    });
  }

  #outputGuardrails(agent: AnyAgent): AnyAgent["outputGuardrails"] {
    return [...(this.steps.settings.sdk.outputGuardrails ?? []), ...agent.outputGuardrails];
  }

  /** An answer that has yet to be checked or parsed is not shown. */
  #streams(agent: AnyAgent): boolean {
    return agent.outputType === "text" && this.#outputGuardrails(agent).length === 0;
  }

  /** A model's name stays a name, since the SDK picks its default settings by it. */
  #modelConfig(): Partial<RunConfig> {
    const { model, modelSettings, modelProvider } = this.steps.settings.sdk;
    const provider: ModelProvider = modelProvider ?? new Runner().config.modelProvider;
    return {
      model: model && this.#durableIfObject(model),
      modelSettings: modelSettings && withoutRetries(modelSettings),
      modelProvider: { getModel: (name) => this.#durableModel(() => provider.getModel(name), name || "default") },
    };
  }

  #durableIfObject(model: string | Model): string | Model {
    return typeof model === "string" ? model : this.#durableModel(() => model, model.constructor.name);
  }

  /** @param find Is called only inside the step, so a replay needs no API key. */
  #durableModel(find: () => Model | Promise<Model>, name: string): Model {
    const getResponse = async (request: ModelRequest): Promise<ModelResponse & Pick<ModelRecord, "output">> => {
      this.#checkRequest?.(request);
      request.signal?.throwIfAborted();
      const messages = await this.steps.loop.messages();
      if (messages.length > 0) throw new NewMessages(request.input, messages);
      this.#turns++;
      this.#last = await this.steps.model(async (step) => this.#callModel(await find(), name, request, step));
      const { output, usage, responseId } = this.#last;
      return { output, usage: new Usage(usage), responseId };
    };
    return {
      getResponse,
      async *getStreamedResponse(request) {
        const { output, usage, responseId: id = "" } = await getResponse(request);
        yield { type: "response_done", response: { id, usage, output } };
      },
    };
  }

  async #callModel(model: Model, name: string, request: ModelRequest, step: ModelContext): Promise<ModelRecord> {
    const { context, settings } = this.steps;
    const agent = this.#current;
    const modelData = {
      input: await this.conversation.withFiles(request.input),
      instructions: request.systemInstructions,
    };
    const filtered =
      agent && (await settings.sdk.callModelInputFilter?.({ modelData, agent, context: context.context }));
    const { input, instructions = modelData.instructions } = filtered ?? modelData;
    const timeoutMs = timeoutIn({ ...settings.sdk.modelSettings, ...agent?.modelSettings });
    const signal = timeoutMs ? AbortSignal.any([step.signal, AbortSignal.timeout(timeoutMs)]) : step.signal;
    const emit = agent && this.#streams(agent) ? step.emit : async () => {};
    return this.steps.span(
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

/** Later versions of the SDK have this setting. */
function timeoutIn(settings: ModelSettings): number | undefined {
  return "timeoutMs" in settings && typeof settings.timeoutMs === "number" ? settings.timeoutMs : undefined;
}

/** The runner would put its retries and its timer around the step, where a replay cannot follow them. */
function withoutRetries(settings: ModelSettings): ModelSettings {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => key !== "retry" && key !== "timeoutMs"));
}
