import type { InputGuardrail, RunContext, SpanData } from "@openai/agents";
import type { DurableTaskHandle } from "../../index.ts";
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
  #hooks: (() => void)[] = [];

  constructor(settings: Settings, context: RunContext) {
    this.settings = settings;
    this.context = context;
    this.loop = new AgentLoop(settings.task, "openai-agents", settings.shared);
    this.#changes = new ContextChanges(context.context, settings.task.id);
  }

  async model(work: (step: ModelContext) => Promise<ModelRecord>, beforeRetry?: () => unknown): Promise<ModelRecord> {
    const changes = this.#changes.forStep();
    const attempt = (step: ModelContext): Promise<ModelRecord> =>
      changes.record(() => {
        this.#callHooks();
        return work(step);
      });
    const record = await this.loop.model(attempt, undefined, beforeRetry);
    this.#hooks = [];
    changes.replay(record);
    return record;
  }

  async tool(
    call: ToolCall,
    work: (step: ToolContext<unknown>) => Promise<ToolRecord>,
  ): Promise<ToolOutcome<ToolRecord>> {
    const changes = this.#changes.forStep();
    const attempt = (step: ToolContext<unknown>): Promise<ToolRecord> =>
      changes.record(() =>
        this.span(
          { type: "function", name: call.name, input: "", output: "" },
          () => work(step),
          ({ output }) => ({ input: JSON.stringify(call.input), output: JSON.stringify(output) }),
        ),
      );
    const outcome = await this.loop.tool(call, attempt, ({ output }) => output);
    if (outcome.status === "done") changes.replay(outcome.result);
    // A failed step has no result that could hold its changes.
    else await this.callback("run context", () => undefined);
    return outcome;
  }

  /** Runs one of the user's callbacks, such as a guardrail. It may call a model, so it is retried as a model is. */
  async callback<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    const { task, shared } = this.settings;
    const changes = this.#changes.forStep();
    const attempt = (): Promise<unknown> =>
      changes.record(async () => {
        const value = await work();
        return { value: value === undefined ? undefined : asJson(value) };
      });
    // The SDK's callbacks give plain data, which the journal gives back as it was.
    const record = (await task.step(name, attempt, modelPolicy(shared, name))) as {
      value: T;
      changes?: ContextChange[];
    };
    changes.replay(record);
    return record.value;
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
    const { isLive } = this.#changes;
    if (isLive) this.#callHooks();
    return isLive;
  }

  #callHooks(): void {
    for (const call of this.#hooks.splice(0)) call();
  }
}
