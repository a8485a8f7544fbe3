/** Which of a conversation's earlier turns a model is given. */
import { isObject } from "../protocol/decode.ts";
import { checkOptions, type KnownOptions } from "../protocol/options.ts";
import type { Message, Part, TaskState } from "../protocol/schema.ts";
import { digest } from "../system/ids.ts";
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

/** A turn as it is given if the conversation passes the budget, and as it is otherwise. */
interface Sized {
  readonly turn: FittedTurn;
  readonly size: number;
  readonly whole: EarlierTurn;
  readonly wholeSize: number;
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
  const sizeOfAll = (turn: FittedTurn): number => sum(lengthsIn(turn)) + (sizeOf?.(turn) ?? 0);
  function measure(earlier: EarlierTurn): Sized {
    const whole = withoutHalfAnswer(earlier, task.id);
    const wholeSize = sizeOfAll(whole);
    const turn = wholeSize > budget / 2 ? shortened(whole, budget / 2) : whole;
    return { turn, size: turn === whole ? wholeSize : sizeOfAll(turn), whole, wholeSize };
  }
  function isPast(room: number): (turn: EarlierTurn) => boolean {
    let size = 0;
    return (turn) => {
      size += measure(turn).size;
      return size > room;
    };
  }

  // Only the two ends are read, so that a turn costs the same however long the conversation is.
  const first = (await task.earlierTurns({ limit, oldestFirst: true, until: isPast(budget / 4) })).map(measure);
  const opening = first.slice(0, openingLength(first, budget / 4));
  const room = budget - sum(opening.map(({ size }) => size));
  let summary = summarize && summaryIn(await task.memory.get(SUMMARY_KEY));
  const endOfOpening = opening.map(({ turn }) => idOf(turn)).at(-1);
  const isCovered = (turn: EarlierTurn): boolean => [endOfOpening, summary?.through].includes(idOf(turn));
  const isPastRoom = isPast(summarize ? Infinity : room);
  const last = await task.earlierTurns({ limit, until: (turn) => isCovered(turn) || isPastRoom(turn) });
  const rest = last.filter((turn) => !isCovered(turn)).map(measure);
  const followsOpening = last[0] === undefined || idOf(last[0]) === endOfOpening;

  let start = summarize ? 0 : steadyCut(rest, room);
  for (const cut of summarize ? cutsIn(rest, room) : []) {
    const leftOut = rest.slice(start, cut).map(({ turn }) => turn);
    const through = leftOut.at(-1);
    start = cut;
    if (!through) continue;
    const text: unknown = await summarize?.(leftOut.flatMap(saidIn).map(chatTurnOf), summary?.text);
    if (typeof text !== "string") throw new TypeError("summarize must return the summary as a string");
    summary = { text: clipped(text, budget / 4), through: idOf(through) };
    await task.memory.set(SUMMARY_KEY, summary);
  }

  const hasAll = followsOpening && start === 0;
  const fits = hasAll && sum([...opening, ...rest].map(({ wholeSize }) => wholeSize)) <= budget;
  const given = ({ turn, whole }: Sized): FittedTurn => (fits ? whole : turn);
  const plainNote = hasAll ? undefined : LEFT_OUT;
  return {
    opening: opening.map(given),
    note: summary ? `${SUMMARIZED}\n${summary.text}` : plainNote,
    latest: rest.slice(start).map(given),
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
 * Where the latest turns begin, if they do not all fit. Of the places that would leave the room at least half full, it is the
 * one with the least hash. That needs no state, and stays the same for many turns, so a provider's cache of the prompt works.
 */
function steadyCut(turns: readonly Sized[], room: number): number {
  let size = sum(turns.map((turn) => turn.size));
  if (size <= room) return 0;
  let best: { index: number; hash: string } | undefined;
  for (const [index, each] of turns.entries()) {
    if (best && size <= room / 2) break;
    const hash = digest(idOf(each.turn));
    if (size <= room && (!best || hash < best.hash)) best = { index, hash };
    size -= each.size;
  }
  return best?.index ?? turns.length - 1;
}

/** Where each piece that is to be summarized ends. Whenever the latest turns outgrow their room, half of it is freed. */
function cutsIn(turns: readonly Sized[], room: number): number[] {
  const cuts: number[] = [];
  let start = 0;
  let size = 0;
  for (let newest = 0; newest < turns.length; newest++) {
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
