import type { InputGuardrail, RunContext, SpanData } from "@openai/agents";
import type { DurableTaskHandle } from "../../index.ts";
import { jsonEqual } from "../../protocol/index.ts";
import {
  AgentLoop,
  asJson,
  type LoopOptions,
  type ModelContext,
  modelPolicy,
  type ToolCall,
  type ToolContext,
  type ToolOutcome,
} from "../agent-loop/index.ts";
import { type ContextChange, ContextChanges } from "./context-changes.ts";
import type { SdkOptions } from "./options.ts";
import type { ModelRecord, ToolRecord } from "./records.ts";
import type { Tracing } from "./tracing.ts";

/** What an agent shares with the agents that it uses as tools. */
export interface Settings {
  readonly task: DurableTaskHandle<unknown>;
  readonly shared: LoopOptions;
  readonly sdk: SdkOptions;
  /** The outermost agent's. They check all that the user says, whichever agent reads it. */
  readonly inputGuardrails: readonly InputGuardrail[];
  readonly tracing?: Tracing;
}

/**
 * The steps of one run. The SDK's runner is handler code, and a replay goes through it again. So whatever it calls of the
 * user's goes through here, and so do the user's hooks and the changes to the run context.
 */
export class Steps {
  readonly settings: Settings;
  readonly context: RunContext;
  readonly loop: AgentLoop<ModelRecord, ToolRecord>;
  readonly #changes: ContextChanges;
  /** Whether any step has run here, and not only in the run that this one replays. */
  #hasWorked = false;
  #hooks: (() => void)[] = [];

  constructor(settings: Settings, context: RunContext) {
    this.settings = settings;
    this.context = context;
    this.loop = new AgentLoop(settings.task, "openai-agents", settings.shared);
    this.#changes = new ContextChanges(context.context);
  }

  async model(work: (step: ModelContext) => Promise<ModelRecord>): Promise<ModelRecord> {
    const record = await this.loop.model((step) => {
      this.#hasWorked = true;
      this.#callHooks();
      return work(step);
    });
    this.#hooks = [];
    return record;
  }

  async tool(
    call: ToolCall,
    work: (step: ToolContext<unknown>) => Promise<ToolRecord>,
  ): Promise<ToolOutcome<ToolRecord>> {
    let hasRun = false;
    const attempt = async (step: ToolContext<unknown>): Promise<ToolRecord> => {
      this.#hasWorked = true;
      const record = await this.span(
        { type: "function", name: call.name, input: "", output: "" },
        () => work(step),
        ({ output }) => ({ input: JSON.stringify(call.input), output: JSON.stringify(output) }),
      );
      hasRun = true;
      return { ...record, changes: this.#changes.take() };
    };
    const outcome = await this.loop.tool(call, attempt, ({ output }) => output);
    if (outcome.status === "done" && !hasRun) this.#changes.replay(outcome.result.changes);
    return outcome;
  }

  /** Runs one of the user's callbacks, such as a guardrail. It may call a model, so it is retried as a model is. */
  async callback<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    const { task, shared } = this.settings;
    let hasRun = false;
    const attempt = async (): Promise<unknown> => {
      this.#hasWorked = true;
      const value = await work();
      hasRun = true;
      return { value: value === undefined ? undefined : asJson(value), changes: this.#changes.take() };
    };
    // The SDK's callbacks give plain data, which the journal gives back as it was.
    const record = (await task.step(name, attempt, modelPolicy(shared, name))) as {
      value: T;
      changes?: ContextChange[];
    };
    if (!hasRun) this.#changes.replay(record.changes);
    return record.value;
  }

  /** For a callback that runs before each call of the model. Its result is stored only when it differs from the last. */
  repeated<T>(name: string, work: () => Promise<T>): () => Promise<T> {
    let last: { is: T } | undefined;
    return async () => {
      const changed = await this.callback(name, async () => {
        const now = { is: await work() };
        return last && jsonEqual(asJson(now), asJson(last)) ? undefined : now;
      });
      last = changed ?? last;
      if (!last) throw new Error(`The step ${name} has no recorded result`);
      return last.is;
    };
  }

  span<T>(data: SpanData, work: () => Promise<T>, details?: (result: T) => object): Promise<T> {
    return this.settings.tracing?.span(data, work, details) ?? work();
  }

  /** Calls a hook with the next call of the model or at the end, unless the run that this one replays got that far. */
  hook(call: () => void): void {
    this.#hooks.push(call);
  }

  /** Gives whether this run, and not an earlier one, did the last of the work. */
  end(): boolean {
    if (this.#hasWorked) this.#callHooks();
    return this.#hasWorked;
  }

  #callHooks(): void {
    for (const call of this.#hooks.splice(0)) call();
  }
}
