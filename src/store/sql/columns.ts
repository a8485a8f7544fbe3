import { createHash } from "node:crypto";
import { TaskState } from "../../protocol/schema.ts";
import type { Head, Owner, Topic } from "../ports/index.ts";

/** A state is stored as its index here: its number in the protocol, which cannot change. */
export const STATES: readonly TaskState[] = TaskState.names;

export const TERMINAL_STATES: readonly number[] = [3, 4, 5, 7];

// SQLite uses a partial index only for a query that repeats its condition, so each condition has one spelling.
export const TERMINAL = `state IN (${TERMINAL_STATES.join(", ")})`;
export const NOT_COMPLETED = "state <> 3";
export const UNDER_WAY = `state IN (0, 1, 2) AND ${NOT_COMPLETED}`;
export const OPEN = `state IN (0, 1, 2, 6, 8) AND ${NOT_COMPLETED}`;
/** What the index of sole tasks holds. */
export const SOLE = "sole = 1 AND state NOT IN (3, 4, 5, 7)";
/** Spelled so that PostgreSQL cannot deduce it from a caller's name, and scan by owner where another index is meant. */
export const HAS_CALLER = "length(caller) > 0";
/** What the index by owner holds. A write to it costs a page for each caller, so a task joins only when it stops. */
export const SETTLED = `state >= 3 AND ${HAS_CALLER}`;

/** A topic is stored as its number here, which cannot change. */
const TOPICS: Readonly<Record<Topic, number>> = { message: 1, artifact: 2, metadata: 3, link: 4 };
export const MESSAGE_TOPIC = TOPICS.message;
/** The `replaced_at` of a row that has not been replaced. */
export const NOT_REPLACED = 2 ** 31 - 1;

export function topicNumber(topic: Topic): number;
export function topicNumber(topic: Topic | undefined): number | null;
export function topicNumber(topic: Topic | undefined): number | null {
  return topic === undefined ? null : TOPICS[topic];
}

export function stateNumber(state: TaskState): number {
  return STATES.indexOf(state);
}

/**
 * What stands for a string in an indexed column: itself, or a digest if it is too long for an index entry or has
 * characters that a database would refuse or change.
 */
export function keyOf(text: string): string {
  if (text.length <= 128 && !/^#|[\0\ud800-\udfff]/.test(text)) return text;
  return `#${createHash("sha256").update(text, "utf16le").digest("base64url")}`;
}

/** What a `spelling` column holds: the strings behind a row's keys, if any key is a digest. */
export function spellingOf(...texts: string[]): string | undefined {
  return texts.every((text) => keyOf(text) === text) ? undefined : JSON.stringify(texts);
}

/** Each begins with the one before. A query leaves out what it has asked for, since every value costs time on its way. */
export const STANDING = "position, id, state, status_at, fence, leased, status_row, start, size";
export const IN_CONTEXT = `${STANDING}, context, spelling`;
export const HEAD = `${IN_CONTEXT}, agent, tenant, caller`;

export type StandingRow = [
  position: number,
  id: string,
  state: number,
  statusAt: number,
  fence: number,
  leased: number,
  statusRow: number,
  start: number,
  size: number | string,
];
export type InContextRow = [...StandingRow, context: string, spelling: string | null];
export type HeadRow = [...InContextRow, agent: string, tenant: string, caller: string];

export function toHead(row: HeadRow): Head {
  const [tenant, caller]: [string, string] = row[10] ? JSON.parse(row[10]) : [row[12], row[13]];
  return headOf(row, { agent: row[11], tenant, caller }, contextOf(row));
}

export function contextOf(row: InContextRow | HeadRow): string {
  return row[10] ? JSON.parse(row[10])[2] : row[9];
}

export function headOf(row: [...StandingRow, ...unknown[]], { agent, tenant, caller }: Owner, contextId: string): Head {
  const [position, id, number, statusAt, fence, leased, statusRow, start, size] = row;
  const state = STATES[number];
  if (state === undefined) throw new Error(`The store is damaged: task ${id} has the unknown state ${number}.`);
  return {
    id,
    agent,
    tenant,
    caller,
    contextId,
    state,
    statusAt,
    statusRow,
    position,
    start,
    size: Number(size),
    fence,
    leased: leased === 1,
  };
}
