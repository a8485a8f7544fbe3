import type { DurableTaskHandle, StepContext, StepOptions } from "../../index.ts";
import { type LoopOptions, stepOptionsFor } from "./options.ts";
import { MODEL_STEP, type ModelRecord } from "./records.ts";
import { isTransient } from "./transient.ts";

/** What one attempt at a call of a model is given. */
export interface ModelContext extends StepContext {
  /** Takes a whole block of reasoning, and shows it if the author has said so. */
  readonly reasoning: (text: string) => Promise<void>;
}

export type ModelWork<Response> = (context: ModelContext) => Promise<Response>;

/** Where a call's text goes: it opens the answer, follows an earlier call's, or is not shown. */
export type Placement = "first" | "later" | "hidden";

/** With the usual backoff, ten retries last for about a quarter of an hour. */
const DEFAULTS: StepOptions = { retries: 10, timeout: "10m", retryIf: isTransient };

/** A step in which the author's code calls models, such as a graph's node. It may use the task's verbs, as a tool may. */
export interface CodeStep {
  readonly name: string;
  /** These go before those of `model`. */
  readonly options: StepOptions;
}

interface ModelSetting extends Pick<StepOptions, "beforeRetry"> {
  readonly framework: string;
  readonly placement: () => Placement;
  readonly code?: CodeStep;
}

/** The options of a step that calls a model. */
export function modelPolicy(options: LoopOptions, name: string): StepOptions {
  return { ...DEFAULTS, ...stepOptionsFor(options, name) };
}

export async function modelStep<Response>(
  task: DurableTaskHandle<unknown>,
  options: LoopOptions,
  { framework, placement, code, beforeRetry }: ModelSetting,
  work: ModelWork<Response>,
): Promise<ModelRecord<Response>> {
  const name = code?.name ?? MODEL_STEP;

  async function attempt(step: StepContext): Promise<unknown> {
    let hasText: true | undefined;
    if (step.attempt > 1) await task.progress(name === MODEL_STEP ? "Trying the model again" : "Trying again");
    const response = await work({
      ...step,
      async emit(chunk) {
        if (placement() === "hidden" || chunk === "") return;
        if (typeof chunk !== "string") return step.emit(chunk);
        const gap = placement() === "later" && !hasText ? "\n\n" : "";
        hasText = true;
        return step.emit(gap + chunk);
      },
      async reasoning(text) {
        if (options.show?.reasoning && text) await task.progress({ text, metadata: { reasoning: true } });
      },
    });
    return { framework, response, hasText } satisfies ModelRecord<Response>;
  }
  const policy = { ...modelPolicy(options, MODEL_STEP), ...code?.options, beforeRetry };
  const recorded = await task.step(name, attempt, { ...policy, nested: code !== undefined && !policy.limit });
  // A response is JSON, so the journal gives it back as it was.
  return recorded as ModelRecord<Response>;
}
