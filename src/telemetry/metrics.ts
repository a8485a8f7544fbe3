/** The instruments. No attribute of theirs takes a value that a caller chose. */
import { type Counter, type Histogram, type Meter, metrics, type UpDownCounter } from "@opentelemetry/api";
import type { TaskState } from "../protocol/schema.ts";
import { isTerminal } from "../protocol/states.ts";
import type { ModelUsage } from "./model-usage.ts";
import { SCOPE, typeOf } from "./spans.ts";

export type CallSide = "client" | "server";

interface Instruments extends Record<CallSide, { duration: Histogram; active: UpDownCounter }> {
  readonly ended: Counter;
  readonly recoveries: Counter;
  readonly refusals: Counter;
  readonly tokens: Counter;
}

/** What the gauges read of an agent's part of a store. */
interface Counted {
  /** How many tasks wait for a place, and how many are held. */
  queued(): Promise<{ waiting: number; held: number }>;
  census(): Promise<{ states: ReadonlyMap<TaskState, number>; webhooks: number }>;
}

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300];
const OPEN_STATES = ["SUBMITTED", "WORKING", "INPUT_REQUIRED", "AUTH_REQUIRED"] as const;

const observed = new Set<{ agent: string; store: Counted }>();
const byProvider = new WeakMap<object, Instruments>();

/** The API has no stand-in for a provider of meters that is registered later, so they are looked up each time. */
export function instruments(): Instruments {
  const provider = metrics.getMeterProvider();
  const known = byProvider.get(provider);
  if (known) return known;
  const meter = provider.getMeter(SCOPE);
  const operations = (side: CallSide): Instruments[CallSide] => ({
    duration: meter.createHistogram(`a2a.${side}.operation.duration`, {
      description: `How long the ${side}'s A2A operations took`,
      unit: "s",
      advice: { explicitBucketBoundaries: SECONDS },
    }),
    active: meter.createUpDownCounter(`a2a.${side}.operation.active`, {
      description: `The ${side}'s A2A operations under way`,
      unit: "{operation}",
    }),
  });
  const made = {
    client: operations("client"),
    server: operations("server"),
    ended: meter.createCounter("holdfast.tasks.ended", { description: "Tasks that this process ended" }),
    recoveries: meter.createCounter("holdfast.recoveries", { description: "Tasks found without their process" }),
    refusals: meter.createCounter("holdfast.refusals", { description: "Calls refused before their body was read" }),
    tokens: meter.createCounter("holdfast.model.tokens", {
      description: "Tokens of the model calls that steps have reported",
      unit: "{token}",
    }),
  };
  addGauges(meter);
  byProvider.set(provider, made);
  return made;
}

function addGauges(meter: Meter): void {
  const tasks = meter.createObservableGauge("holdfast.tasks.open", { description: "Unfinished tasks in the store" });
  const queue = meter.createObservableGauge("holdfast.queue.depth", { description: "Due tasks that wait for a place" });
  const held = meter.createObservableGauge("holdfast.tasks.held", {
    description: "Tasks whose journal no running code has matched",
  });
  const backlog = meter.createObservableGauge("holdfast.webhooks.backlog", {
    description: "Webhooks with something to deliver",
  });
  meter.addBatchObservableCallback(
    async (result) => {
      // One store that is away does not hide the others.
      await Promise.allSettled(
        [...observed].map(async ({ agent, store }) => {
          const [{ states, webhooks }, queued] = await Promise.all([store.census(), store.queued()]);
          const of = { "gen_ai.agent.name": agent };
          for (const state of OPEN_STATES.map((name) => `TASK_STATE_${name}` as const))
            result.observe(tasks, states.get(state) ?? 0, { ...of, "a2a.task.state": state });
          result.observe(queue, queued.waiting, of);
          result.observe(held, queued.held, of);
          result.observe(backlog, webhooks, of);
        }),
      );
    },
    [tasks, queue, held, backlog],
  );
}

/** Has the gauges read an agent's part of a store at each collection. Returns the function that stops it. */
export function observe(agent: string, store: Counted): () => void {
  const source = { agent, store };
  const of = { "gen_ai.agent.name": agent };
  // A counter that first appears at 1 shows no increase, so an alert would miss the first failure.
  instruments().ended.add(0, { ...of, "a2a.task.state": "TASK_STATE_FAILED" });
  for (const outcome of ["resumed", "failed"])
    instruments().recoveries.add(0, { ...of, "holdfast.recovery.outcome": outcome });
  observed.add(source);
  return () => void observed.delete(source);
}

/** Counts what one commit did to a task. */
export function committed(agent: string, state: TaskState | undefined, isRecovery: boolean): void {
  const of = { "gen_ai.agent.name": agent };
  const hasEnded = state !== undefined && isTerminal(state);
  if (hasEnded) instruments().ended.add(1, { ...of, "a2a.task.state": state });
  if (isRecovery)
    instruments().recoveries.add(1, { ...of, "holdfast.recovery.outcome": hasEnded ? "failed" : "resumed" });
}

export function usedTokens(agent: string, { model, provider, inputTokens, outputTokens }: ModelUsage): void {
  const of = { "gen_ai.agent.name": agent, "gen_ai.response.model": model, "gen_ai.provider.name": provider };
  if (inputTokens) instruments().tokens.add(inputTokens, { ...of, "gen_ai.token.type": "input" });
  if (outputTokens) instruments().tokens.add(outputTokens, { ...of, "gen_ai.token.type": "output" });
}

export function refused(error: unknown): void {
  instruments().refusals.add(1, { "error.type": typeOf(error) });
}
