import {
  type AgentInputItem,
  assistant,
  type InputGuardrail,
  MaxTurnsExceededError,
  type RunContext,
  type RunErrorData,
  type RunItem,
  Runner,
  Usage,
} from "@openai/agents";
import { Conversation } from "./conversation.ts";
import { inputGuardrailStep, outputGuardrailStep } from "./guardrails.ts";
import { ModelCalls } from "./model-calls.ts";
import type { ModelRecord } from "./records.ts";
import { type AnyAgent, scripted, variantOf } from "./sdk.ts";
import { type Settings, Steps } from "./steps.ts";
import { checkTools, durableHandoffs, Tools } from "./tools.ts";

const DEFAULT_MAX_TURNS = 10;

/** What the SDK's runner had when it would have called the model again. */
type Continuation = RunErrorData<unknown, AnyAgent>;

/**
 * One run of an agent. For each call of the model, one of the SDK's runners makes the request, inside the step. Another acts on the
 * recorded response. That one gets no transcript, which it would copy, so a replay takes time in proportion to the calls.
 */
export class DurableRun {
  readonly steps: Steps;
  readonly conversation: Conversation;
  readonly #models: ModelCalls;
  readonly #tools: Tools;
  /** The model reads `#input` and then `#output`. Only a handoff's filter tells them apart, and gets the latter as `#items`. */
  #input: AgentInputItem[] = [];
  #output: AgentInputItem[] = [];
  #items: RunItem[] = [];

  constructor(settings: Settings, context: RunContext) {
    this.steps = new Steps(settings, context);
    this.conversation = new Conversation(this.steps.loop);
    this.#tools = new Tools(this.steps, (inner) => new DurableRun(settings, inner).#models.configForAsTool(inner));
    this.#models = new ModelCalls(this.steps, this.conversation, this.#tools);
  }

  /** Gives the final output. */
  async run(first: AnyAgent, input: AgentInputItem[], guardrails: readonly InputGuardrail[]): Promise<unknown> {
    checkTools(first);
    const { settings } = this.steps;
    const { maxTurns = DEFAULT_MAX_TURNS } = settings.sdk;
    this.#input = input;
    await this.#checkInput(first, guardrails);
    const takeChecked = async (): Promise<void> => {
      while (await this.#takeMessages())
        await this.#checkInput(first, [...new Set([...settings.inputGuardrails, ...guardrails])]);
    };
    const haveUsedTools = new Set<AnyAgent>();
    let agent = first;
    let isStarting = true;
    for (let turns = 0; maxTurns === null || turns < maxTurns; turns++) {
      await takeChecked();
      const turn = { agent, isStarting, hasUsedTools: haveUsedTools.has(agent), input: () => this.#transcript() };
      const record = await this.#models.call(turn, takeChecked);
      const outcome = await this.#actOn(record, agent);
      if ("finalOutput" in outcome) return outcome.finalOutput;
      if (outcome.items.some(({ type }) => type.endsWith("call_item"))) haveUsedTools.add(agent);
      isStarting = outcome.target !== undefined;
      agent = outcome.target ?? agent;
    }
    throw new MaxTurnsExceededError(`Max turns (${maxTurns}) exceeded`);
  }

  #transcript(): AgentInputItem[] {
    return [...this.#input, ...this.#output];
  }

  /** Gives whether the user has said more. */
  async #takeMessages(): Promise<boolean> {
    const messages = await this.steps.loop.messages();
    if (messages.length === 0) return false;
    this.#input = this.#transcript();
    this.#output = [];
    this.#items = [];
    for (const message of messages) this.#input.push(await this.conversation.itemOf(message));
    return true;
  }

  async #checkInput(agent: AnyAgent, guardrails: readonly InputGuardrail[]): Promise<void> {
    if (guardrails.length === 0) return;
    const { steps } = this;
    const inputGuardrails = guardrails.map((each) => inputGuardrailStep(steps, this.conversation, agent, each));
    const silent = scripted(agent, { usage: new Usage(), output: [assistant("Checked")] }, { inputGuardrails });
    await new Runner({ tracingDisabled: true }).run(silent, this.#input, { context: steps.context });
  }

  /** Runs the response's tools or its handoff, or checks its answer. */
  async #actOn(
    record: ModelRecord,
    agent: AnyAgent,
  ): Promise<{ finalOutput: unknown } | { items: RunItem[]; target?: AnyAgent }> {
    const { context, settings } = this.steps;
    const { toolNotFoundBehavior, reasoningItemIdPolicy } = settings.sdk;
    const runner = new Runner({ tracingDisabled: true, toolNotFoundBehavior, reasoningItemIdPolicy });
    const actor = this.#actorFor(record, agent);
    let next: Continuation | undefined;
    const errorHandlers = {
      maxTurns({ runData }: { runData: Continuation }): void {
        next = runData;
      },
    };
    try {
      const { finalOutput } = await runner.run(actor, [], { context, maxTurns: 1, errorHandlers });
      if (finalOutput === undefined) throw new Error("The agent's run ended with no answer");
      const isStreamed = this.#models.streams(agent) && !record.output.some(({ type }) => type === "function_call");
      return { finalOutput: (isStreamed ? record.text : undefined) ?? finalOutput };
    } catch (error) {
      if (!next) throw error;
    }
    this.#add(next, record);
    return { items: next.newItems, target: next.lastAgent === actor ? undefined : next.lastAgent };
  }

  #add({ input, newItems, output }: Continuation, record: ModelRecord): void {
    // Only a handoff's filter gives the runner an input.
    if (input.length > 0) this.#input = typeof input === "string" ? [{ role: "user", content: input }] : input;
    this.#items.push(...newItems);
    // The SDK drops what belongs to a program of the model's, unless it sees the response that began that program.
    const isInProgram = record.output.some(
      (item) => item.type?.startsWith("program") || ("caller" in item && item.caller?.type === "program"),
    );
    const all = (): AgentInputItem[] =>
      newItems.flatMap((item) => (item.type === "tool_approval_item" ? [] : item.rawItem));
    this.#output.push(...(isInProgram ? all() : output));
  }

  /** The agent with a model that gives the recorded response, and with a step around all that is the user's. */
  #actorFor(record: ModelRecord, agent: AnyAgent): AnyAgent {
    const { steps } = this;
    const { handoffInputFilter, outputGuardrails = [] } = steps.settings.sdk;
    const { outputType, toolUseBehavior } = agent;
    const { output, usage, responseId } = record;
    const handoffs = durableHandoffs(steps, agent, record).map((handoff) => {
      const filter = handoff.inputFilter ?? handoffInputFilter;
      if (!filter) return handoff;
      return variantOf(handoff, {
        inputFilter: (data) => {
          const whole = { ...data, inputHistory: this.#input, preHandoffItems: this.#items };
          [this.#input, this.#output, this.#items] = [[], [], []];
          return filter(whole);
        },
      });
    });
    const actor = scripted(
      agent,
      { output, usage: new Usage(usage), responseId },
      {
        outputType,
        outputGuardrails: [...outputGuardrails, ...agent.outputGuardrails].map((guardrail) =>
          outputGuardrailStep(steps, agent, guardrail, this.#output),
        ),
        getAllTools: async () => this.#tools.durable(agent, record),
        getEnabledHandoffs: async () => handoffs,
        emit: (event, ...args) => {
          // The other hooks are called in the steps of the model and of the tools.
          if (event === "agent_handoff" || event === "agent_end") steps.hook(() => agent.emit(event, ...args));
          return true;
        },
      },
    );
    return variantOf(actor, {
      // The runner reads this once the tools have run.
      get toolUseBehavior(): AnyAgent["toolUseBehavior"] {
        if (steps.loop.hasDeclined) return "run_llm_again";
        if (typeof toolUseBehavior !== "function") return toolUseBehavior;
        return (...args) => steps.callback("toolUseBehavior", () => toolUseBehavior(...args));
      },
    });
  }
}
