/** The spans of a handler's run and of its steps. */
import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  INVALID_SPANID,
  type Span,
  trace,
} from "@opentelemetry/api";
import type { TaskState } from "../protocol/schema.ts";
import { usedTokens } from "./metrics.ts";
import type { ModelUsage } from "./model-usage.ts";
import { short } from "./operation.ts";
import { type Carrier, contextOf, endSpan, readCarrier, startSpan, typeOf } from "./spans.ts";

interface RunStart {
  readonly agent: string;
  readonly taskId: string;
  readonly contextId: string;
  readonly skill: string | undefined;
  readonly crashes: number;
  /** Of the request that began the turn, and of the last that answered a question within it. */
  readonly turn: Carrier | undefined;
  readonly answer: Carrier | undefined;
  /** False while the handler goes over what an earlier run has done. */
  readonly isAtFrontier: () => boolean;
}

type TracedAttempt = <T extends { error?: { name: string }; usage?: readonly ModelUsage[] }>(
  attempt: number,
  work: () => Promise<T>,
) => Promise<T>;

/** Under this key of @opentelemetry/core, an SDK makes no spans. */
const SUPPRESS = createContextKey("OpenTelemetry SDK Context Key SUPPRESS_TRACING");

/** A context that suppresses spans for as long as `isReplaying`. A handler keeps its context past that point. */
function mutedWhile(isReplaying: () => boolean, inner: Context): Context {
  const self: Context = {
    getValue: (key) => (key === SUPPRESS && isReplaying() ? true : inner.getValue(key)),
    deleteValue: (key) => mutedWhile(isReplaying, inner.deleteValue(key)),
    setValue(key, value) {
      const next = inner.setValue(key, value);
      // A suppressed span belongs to no trace, so what follows within it stays with the span around it.
      return trace.getSpanContext(next)?.spanId === INVALID_SPANID ? self : mutedWhile(isReplaying, next);
    },
  };
  return self;
}

/** Of a step that has made several calls, the last one's model and the tokens of all. */
function attributesOf(calls: readonly ModelUsage[] = []): Attributes {
  const sum = (kind: "inputTokens" | "outputTokens"): number | undefined =>
    calls.some((call) => call[kind] !== undefined)
      ? calls.reduce((total, call) => total + (call[kind] ?? 0), 0)
      : undefined;
  return {
    "gen_ai.response.model": calls.at(-1)?.model,
    "gen_ai.provider.name": calls.at(-1)?.provider,
    "gen_ai.usage.input_tokens": sum("inputTokens"),
    "gen_ai.usage.output_tokens": sum("outputTokens"),
  };
}

/** One call of an agent's handler, in the trace of its turn, whichever process makes it. */
export class RunTrace {
  readonly #span: Span;
  readonly #context: Context;
  readonly #agent: string;
  readonly #taskId: string;
  #replaying: boolean;
  #ended = false;

  constructor({ agent, taskId, contextId, skill, crashes, turn, answer, isAtFrontier }: RunStart) {
    const parent = contextOf(turn);
    const answered = readCarrier(answer);
    this.#agent = agent;
    this.#taskId = taskId;
    this.#replaying = !isAtFrontier();
    const attributes = {
      "gen_ai.agent.name": agent,
      "a2a.task.id": taskId,
      "gen_ai.conversation.id": contextId,
      "holdfast.skill": skill,
      "holdfast.replay": this.#replaying,
      "holdfast.crashes": crashes,
    };
    this.#span = startSpan(`task ${agent}`, { attributes, links: answered && [{ context: answered }] }, parent);
    const own = trace.setSpan(parent, this.#span);
    this.#context = this.#replaying ? mutedWhile(() => (this.#replaying &&= !isAtFrontier()), own) : own;
  }

  within<T>(work: () => T): T {
    return context.with(this.#context, work);
  }

  /** Call it where the handler calls the step. A recorded attempt is not made again, and so has no second span. */
  step(key: string): TracedAttempt {
    const parent = context.active();
    const name = short(key.replace(/#\d+[^#]*$/, "").replace(":", " ")) ?? key;
    return async (attempt, work) => {
      this.#replaying = false;
      const attributes = { "a2a.task.id": this.#taskId, "holdfast.attempt": attempt };
      const span = startSpan(name, { attributes }, parent);
      const result = await context.with(trace.setSpan(parent, span), work);
      for (const call of result.usage ?? []) usedTokens(this.#agent, call);
      endSpan(span, result.error && typeOf(result.error), attributesOf(result.usage));
      return result;
    };
  }

  /** @param state Left out by a run that lost its task, and so does not know. Only the first call counts. */
  end(state?: TaskState): void {
    if (this.#ended) return;
    this.#ended = true;
    endSpan(this.#span, state === "TASK_STATE_FAILED" ? state : undefined, { "a2a.task.state": state });
  }
}
