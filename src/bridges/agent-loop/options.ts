import type { AskOptions, Content, ConversationBudget, StepOptions } from "../../index.ts";
import { checkOptions, type KnownOptions } from "../../toolkit/index.ts";

/** A model's request to run a tool. */
export interface ToolCall {
  /** The provider's id of the call. */
  readonly id: string;
  readonly name: string;
  readonly input: unknown;
}

/** Who is asked to approve a call, in which words, and for how long. A call that is not approved in time is declined. */
export interface ApprovalOptions extends AskOptions {
  /** What the approver sees in place of the tool's name and arguments. */
  question?: Content;
}

/** What `runAgent` takes in every framework. */
export interface LoopOptions extends Pick<ConversationBudget, "budget" | "summarize"> {
  /** How to ask about a call that needs approval. The task's caller is asked by default. */
  approval?: ApprovalOptions | ((call: ToolCall) => ApprovalOptions);
  /** Retries, timeouts and limits, by the step's name: `model`, or a tool's. */
  steps?: Readonly<Record<string, Omit<StepOptions, "nested" | "beforeRetry">>>;
  /** What the caller sees as progress, beside the name of each tool that is called. */
  show?: { reasoning?: boolean; arguments?: boolean; results?: boolean };
}

const KNOWN = {
  approval: true,
  steps: true,
  budget: true,
  summarize: "function",
  show: { reasoning: "boolean", arguments: "boolean", results: "boolean" },
} satisfies KnownOptions<LoopOptions>;

const APPROVAL = {
  to: true,
  from: true,
  timeout: true,
  question: true,
  confidential: true,
} satisfies KnownOptions<ApprovalOptions>;

/** Takes the shared options out of a framework's own, and checks them. */
export function splitOptions<T extends LoopOptions>(options: T): [LoopOptions, Omit<T, keyof LoopOptions>] {
  const { approval, steps, show, budget, summarize, ...rest } = options;
  const shared = { approval, steps, show, budget, summarize };
  checkOptions("runAgent", shared, KNOWN);
  if (typeof approval !== "function") checkOptions("approval", approval, APPROVAL);
  return [shared, rest];
}

/** A misspelt `to` must not let the task's owner approve. */
export function approvalFor({ approval = {} }: LoopOptions, call: ToolCall): ApprovalOptions {
  const options = typeof approval === "function" ? approval(call) : approval;
  checkOptions("approval", options ?? null, APPROVAL);
  return options;
}

export function stepOptionsFor({ steps = {} }: LoopOptions, name: string): StepOptions {
  const given = Object.hasOwn(steps, name) ? steps[name] : undefined;
  return Object.fromEntries(Object.entries(given ?? {}).filter(([, value]) => value !== undefined));
}
