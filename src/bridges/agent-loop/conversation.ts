/** Reads earlier turns back from their steps, so that nothing is stored twice. */
import {
  type DurableTaskHandle,
  type EarlierTurn,
  type FittedConversation,
  type FittedTurn,
  fitConversation,
  type Memory,
  type Message,
  textOf,
} from "../../index.ts";
import { isObject } from "../../protocol/index.ts";
import { wordsOf } from "./content.ts";
import { modelPolicy } from "./model-step.ts";
import type { LoopOptions } from "./options.ts";
import {
  APPROVAL_STEP,
  type CallRecord,
  MODEL_STEP,
  type ModelRecord,
  SUMMARY_STEP,
  TOOL_ERROR_STEP,
  type ToolOutcome,
} from "./records.ts";

/** One call of a model, and what became of the tool calls in its response. */
export interface ModelEntry<Response, Result> {
  readonly role: "model";
  readonly response: Response;
  /** Every call has an outcome, even if its turn ended first. */
  outcomeOf(toolCallId: string, needsApproval?: boolean): ToolOutcome<Result>;
}

/** A piece of the conversation. `assistant` is what other code than the loop has said, or a note about a turn. */
export type Entry<Response, Result> =
  | { readonly role: "user"; readonly message: Message }
  | { readonly role: "assistant"; readonly text: string }
  | ModelEntry<Response, Result>;

/** Changes an earlier turn before a model reads it, or leaves it out. */
export type TurnEditor = (turn: EarlierTurn) => EarlierTurn | undefined;

/** The parts of a response and of a result that a model reads, and that so count towards the budget. All by default. */
export interface Counted<Response, Result> {
  response(response: Response): unknown;
  result(result: Result): unknown;
}

const NOT_APPROVED = "The call was not run, because its turn ended before it was approved.";
const INTERRUPTED = "The turn ended before this call had a result. It may or may not have taken effect.";
/** A turn that ended in any other state has a note as its output. */
const ANSWERED = /_(COMPLETED|REQUIRED)$/;

/** The earlier turns within the budget: as entries, and as they are for `conversationFiles`. */
export async function readConversation<Response, Result>(
  task: DurableTaskHandle<unknown>,
  options: LoopOptions,
  framework: string,
  edit: TurnEditor = (turn) => turn,
  counted: Counted<Response, Result> = { response: (all) => all, result: (all) => all },
): Promise<{ entries: Entry<Response, Result>[]; turns: EarlierTurn[] }> {
  const { budget, summarize } = options;
  const edited = (turn: EarlierTurn): EarlierTurn[] => [edit(turn) ?? []].flat();
  const earlierTurns: typeof task.earlierTurns = async ({ until, ...reading } = {}) => {
    const turns = await task.earlierTurns({ ...reading, until: (turn) => edited(turn).some((each) => until?.(each)) });
    return turns.flatMap(edited);
  };
  function sizeOf(event: TurnEvent): number {
    const model = modelRecord<Response>(event);
    const outcome = callRecord<Result>(event)?.outcome;
    if (model?.framework === framework) return JSON.stringify(counted.response(model.response)).length;
    if (!outcome) return 0;
    return JSON.stringify(outcome.status === "done" ? (counted.result(outcome.result) ?? outcome) : outcome.text)
      .length;
  }
  const fitWith = (memory: Memory, summarize: LoopOptions["summarize"]): Promise<FittedConversation> =>
    fitConversation(
      { id: task.id, memory, earlierTurns },
      { budget, summarize, sizeOf: ({ events }) => events.reduce((sum, event) => sum + sizeOf(event), 0) },
    );

  // However many pieces there are to summarize, it is one step. A replay may find fewer, after retention or a deploy.
  const isSummarized = summarize !== undefined && (await task.patched(SUMMARY_STEP));
  if (isSummarized)
    await task.step(
      SUMMARY_STEP,
      () => fitWith(task.memory, summarize).then(() => {}),
      modelPolicy(options, SUMMARY_STEP),
    );
  const { opening, note, latest } = await (isSummarized
    ? fitWith({ ...task.memory, set: async () => {} }, (_, summary = "") => summary)
    : fitWith(task.memory, undefined));
  const read = (turn: FittedTurn): Entry<Response, Result>[] => entriesOf(turn, framework);
  const gap: Entry<Response, Result>[] = note
    ? [{ role: "user", message: { ...task.message, parts: [{ text: note }] } }]
    : [];
  return { entries: [...opening.flatMap(read), ...gap, ...latest.flatMap(read)], turns: [...opening, ...latest] };
}

type TurnEvent = EarlierTurn["events"][number];

// Only the loop records results of these shapes.
function modelRecord<Response>(event: TurnEvent): ModelRecord<Response> | undefined {
  const value: unknown = "value" in event && event.step === MODEL_STEP && event.value;
  return isObject(value) && typeof value.framework === "string"
    ? (value as object as ModelRecord<Response>)
    : undefined;
}

function callRecord<Result>(event: TurnEvent): CallRecord<Result> | undefined {
  if (!("value" in event)) return undefined;
  const value: unknown = event.value;
  const isOurs = isObject(value) && "toolCallId" in value && ("outcome" in value || event.step === APPROVAL_STEP);
  return isOurs ? (value as object as CallRecord<Result>) : undefined;
}

function entriesOf<Response, Result>(turn: FittedTurn, framework: string): Entry<Response, Result>[] {
  const entries: Entry<Response, Result>[] = [{ role: "user", message: turn.message }];
  let calls = new Map<string, CallRecord<Result>>();
  let hasModel = false;
  /** The latest questions and answers, while it is not known whose they are. */
  let asked: Entry<Response, Result>[] = [];
  for (const event of turn.events) {
    const model = modelRecord<Response>(event);
    const call = callRecord<Result>(event);
    if (model) {
      calls = new Map();
      entries.push(...asked.splice(0));
    }
    if (model?.framework === framework) {
      entries.push(modelEntry(model.response, calls));
      hasModel = true;
    }
    if ("question" in event) asked.push({ role: "assistant", text: textOf(event.question) });
    if ("answer" in event) asked.push({ role: "user", message: event.answer });
    // They were those of an approval or a tool, of which the model hears through the result.
    if (call) asked = [];
    if (!hasModel) entries.push(...asked.splice(0));
    if (call) calls.set(call.toolCallId, call);
    const message = "message" in event ? event.message : call?.message;
    if (message) entries.push({ role: "user", message });
  }
  const isAnswered = ANSWERED.test(turn.state) && hasModel;
  if (isAnswered) entries.push(...asked);
  const text = [toolsLeftOut(turn), isAnswered ? "" : wordsOf(turn.output)].filter(Boolean).join("\n");
  return text ? [...entries, { role: "assistant", text }] : entries;
}

function modelEntry<Response, Result>(
  response: Response,
  calls: ReadonlyMap<string, CallRecord<Result>>,
): ModelEntry<Response, Result> {
  return {
    role: "model",
    response,
    outcomeOf(id, needsApproval) {
      const call = calls.get(id);
      if (!call && needsApproval) return { status: "declined", text: NOT_APPROVED };
      return call?.outcome ?? { status: "failed", text: INTERRUPTED };
    },
  };
}

function toolsLeftOut({ stepsLeftOut = [] }: FittedTurn): string {
  if (!stepsLeftOut.includes(MODEL_STEP)) return "";
  const names = new Set(
    stepsLeftOut.filter((name) => ![MODEL_STEP, APPROVAL_STEP, SUMMARY_STEP, TOOL_ERROR_STEP].includes(name)),
  );
  return names.size > 0 ? `[These were called, and their results are left out here: ${[...names].join(", ")}]` : "";
}
