/** Which of a conversation's earlier turns a model is given. */
import { isObject } from "../protocol/decode.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import type { Message, Part, TaskState } from "../protocol/schema.ts";
import type { EarlierTurn, TaskHandle } from "./task.ts";
import { type ChatTurn, chatTurnOf, saidIn, wordsOf } from "./turn-text.ts";

/** How much of a conversation a model is given. */
export interface ConversationBudget {
  /** How many characters of earlier turns are kept. 100,000 by default. This turn's message does not count. */
  budget?: number;
  /** Reads only the latest `limit` earlier tasks. All by default. */
  limit?: number;
  /**
   * Writes the summary that stands for what is left out. It gets the turns that are newly left out, and the summary so
   * far. The result is kept in `task.memory`. In a durable agent it must run in a step.
   */
  summarize?: (leftOut: ChatTurn[], summary: string | undefined) => string | Promise<string>;
}

/** What `fitConversation` takes. */
export interface FitOptions extends ConversationBudget {
  /** The characters that a model is given for a turn beside its words, such as its tool calls and their results. */
  sizeOf?: (turn: EarlierTurn) => number;
}

/** An earlier turn as a model should read it. If it ended without an answer, its `output` is a note that says so. */
export interface FittedTurn extends EarlierTurn {
  /** The steps that were taken out of `events`, if the turn had to be shortened. */
  stepsLeftOut?: string[];
}

/** A model reads these in order, and then `task.message`. */
export interface FittedConversation {
  opening: FittedTurn[];
  /** Says that turns are left out here, with their summary if there is one. */
  note: string | undefined;
  latest: FittedTurn[];
}

export type Conversing = Pick<TaskHandle<unknown>, "id" | "earlierTurns" | "memory">;

export const BUDGET_OPTIONS: KnownOptions<ConversationBudget> = { budget: true, limit: true, summarize: "function" };

const USUAL_BUDGET = 100_000;
const SUMMARY_KEY = "holdfast:summary";
const CUT = "\n[…]\n";
const LEFT_OUT = "[Some earlier turns of this conversation are left out here.]";
const SUMMARIZED = "[Some earlier turns of this conversation are left out here. This is their summary.]";
const UNDER_WAY = "[This request is still being worked on.]";
const UNANSWERED: Partial<Record<TaskState, string>> = {
  TASK_STATE_FAILED: "[This request failed before it was answered.]",
  TASK_STATE_CANCELED: "[This request was canceled.]",
  TASK_STATE_REJECTED: "[This request was rejected.]",
};

interface Sized {
  readonly turn: FittedTurn;
  readonly size: number;
}

/** What `task.memory` holds: the summary, and the last turn that it covers. */
type Summary = { text: string; through: string };

/**
 * The earlier turns of the conversation, within a budget: all of them, or else the opening and the latest. It is what
 * `chatTurns` and `runAgent` are built on, for a loop of your own that also gives a model its earlier steps.
 */
export async function fitConversation(task: Conversing, options: FitOptions = {}): Promise<FittedConversation> {
  checkOptions("fitConversation", options, { ...BUDGET_OPTIONS, sizeOf: "function" });
  const { budget = USUAL_BUDGET, limit = Infinity, summarize, sizeOf } = options;
  if (typeof budget !== "number" || !(budget > 0)) throw new TypeError("budget must be a number of characters above 0");
  const measure = (turn: FittedTurn): Sized => ({ turn, size: sum(lengthsIn(turn)) + (sizeOf?.(turn) ?? 0) });

  let turns = (await task.earlierTurns({ limit })).map((turn) => measure(withoutHalfAnswer(turn, task.id)));
  if (sum(turns.map(({ size }) => size)) > budget)
    turns = turns.map((each) => (each.size > budget / 2 ? measure(shortened(each.turn, budget / 2)) : each));

  const opening = turns.slice(0, openingLength(turns, budget / 4));
  const room = budget - sum(opening.map(({ size }) => size));
  let summary = summarize && summaryIn(await task.memory.get(SUMMARY_KEY));
  let start = Math.max(opening.length, turns.findIndex(({ turn }) => idOf(turn) === summary?.through) + 1);
  for (const cut of cutsIn(turns, start, room)) {
    const leftOut = turns.slice(start, cut).map(({ turn }) => turn);
    const last = leftOut.at(-1);
    start = cut;
    if (!summarize || !last) continue;
    const text: unknown = await summarize(leftOut.flatMap(saidIn).map(chatTurnOf), summary?.text);
    if (typeof text !== "string") throw new TypeError("summarize must return the summary as a string");
    summary = { text: clipped(text, budget / 4), through: idOf(last) };
    await task.memory.set(SUMMARY_KEY, summary);
  }

  const plainNote = start > opening.length ? LEFT_OUT : undefined;
  return {
    opening: opening.map(({ turn }) => turn),
    note: summary ? `${SUMMARIZED}\n${summary.text}` : plainNote,
    latest: turns.slice(start).map(({ turn }) => turn),
  };
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);
const lengthsIn = (turn: EarlierTurn): number[] => saidIn(turn).map(({ parts }) => wordsOf(parts).length);
const idOf = ({ taskId, message }: EarlierTurn): string => `${taskId}/${message.messageId}`;

function summaryIn(stored: unknown): Summary | undefined {
  const { text, through } = isObject(stored) ? stored : {};
  return typeof text === "string" && typeof through === "string" ? { text, through } : undefined;
}

/** So that a model neither reads half an answer as a whole one, nor takes up a request that was canceled. */
function withoutHalfAnswer(turn: EarlierTurn, currentTaskId: string): EarlierTurn {
  const isUnderWay = turn.state === "TASK_STATE_WORKING" || turn.state === "TASK_STATE_SUBMITTED";
  const note = isUnderWay && turn.taskId !== currentTaskId ? UNDER_WAY : UNANSWERED[turn.state];
  return note ? { ...turn, output: [{ text: note }] } : turn;
}

/** The first turn, and those after it that fit. */
function openingLength(turns: readonly Sized[], room: number): number {
  let size = 0;
  const over = turns.findIndex((turn) => {
    size += turn.size;
    return size > room;
  });
  return over === -1 ? turns.length : Math.max(over, 1);
}

/**
 * Each place to which the start of the latest turns has moved as the conversation grew. Whenever they outgrow their room
 * it jumps so that half is free. So from one turn to the next it mostly stays, and with it the summary and the
 * provider's cache of the prompt.
 */
function cutsIn(turns: readonly Sized[], from: number, room: number): number[] {
  const cuts: number[] = [];
  let start = from;
  let size = 0;
  for (let newest = from; newest < turns.length; newest++) {
    size += turns[newest]?.size ?? 0;
    if (size <= room) continue;
    while (size > room / 2 && start < newest) size -= turns[start++]?.size ?? 0;
    cuts.push(start);
  }
  return cuts;
}

/** The turn without its steps, and with its longest messages cut to one length, so that its words fit. */
function shortened(turn: EarlierTurn, room: number): FittedTurn {
  const length = fairLength(lengthsIn(turn), room);
  const cut = (parts: readonly Part[]): Part[] => {
    const words = wordsOf(parts);
    return words.length > length ? [{ text: clipped(words, length) }] : [...parts];
  };
  const cutMessage = (message: Message): Message => ({ ...message, parts: cut(message.parts) });
  const events = turn.events.flatMap((event): EarlierTurn["events"] => {
    if ("message" in event) return [{ message: cutMessage(event.message) }];
    if ("question" in event) return [{ question: cutMessage(event.question) }];
    return "answer" in event ? [{ answer: cutMessage(event.answer) }] : [];
  });
  const stepsLeftOut = turn.events.flatMap((event) => ("step" in event ? [event.step] : []));
  return { ...turn, message: cutMessage(turn.message), events, output: cut(turn.output), stepsLeftOut };
}

/** The greatest length to which these must be cut, to fit together. */
function fairLength(lengths: readonly number[], room: number): number {
  let left = room;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = left / (lengths.length - index);
    if (length > share) return share;
    left -= length;
  }
  return Infinity;
}

/** Without its middle, if it is too long. */
function clipped(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.floor((length - CUT.length) / 2);
  if (half <= 0) return "";
  return `${text.slice(0, half)}${CUT}${text.slice(-half)}`.toWellFormed();
}
