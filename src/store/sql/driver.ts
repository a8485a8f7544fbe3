import type { Applied, Head, Page, Range, Row } from "../ports/index.ts";
import type { FlatChange } from "./changes.ts";

export type Parameter = string | number | null | readonly (string | number)[];

/** The few things that the two databases spell or do differently. */
export interface SqlDialect {
  /** The database's clock, in milliseconds. */
  readonly now: string;
  /** Ends a SELECT whose rows must not change before the statement does. */
  readonly lock: string;
  /** The function that turns a JSON array into rows with a `value`. */
  readonly elements: string;
  /** For each word in the list `$1`, a row with the ids of the registry's texts that have a form of it, as JSON. */
  readonly textsWithWords: string;
  /** The condition that a task is under way, as the alternatives that are quickest to merge. */
  readonly underWay: readonly string[];
  /** The condition that `column` is in the list that `parameter` is bound to. */
  among(column: string, parameter: string): string;
  /** The rows of several SELECTs under one ORDER BY and LIMIT, spelled so that none is read further than needed. */
  merged(selects: readonly string[], first: string): string;
}

/** A database, as the shared queries see it. Parameters are `$1`, `$2` and so on, and a row is an array. */
export interface Queries extends SqlDialect {
  read<Values extends unknown[]>(sql: string, parameters: readonly Parameter[]): Promise<Values[]>;
  /** Runs one statement, which ends in a RETURNING clause, as a transaction. */
  write<Values extends unknown[]>(sql: string, parameters: readonly Parameter[]): Promise<Values[]>;
}

/** A database, with the three operations on the log that each does in its own way. */
export interface Driver extends Queries {
  readonly location: string;
  commit(changes: readonly FlatChange[]): Promise<(Applied | undefined)[]>;
  page(id: string, range: Range): Promise<Page | undefined>;
  /** As `LogStore.select`, but each task's rows come in any order. */
  select(
    heads: readonly Pick<Head, "id" | "position" | "statusRow">[],
    topics: readonly number[],
    lastMessages: number,
  ): Promise<Row[][]>;
  /** Waits for writes under way, then frees everything. */
  close(): Promise<void>;
}

/** A LIMIT clause. */
export function limitTo(parameter: string): string {
  return `LIMIT CAST(${parameter} AS bigint)`;
}

/** The number that a query of one row and one column gives. */
export async function readNumber(db: Queries, sql: string, parameters: readonly Parameter[]): Promise<number> {
  const [row] = await db.read<[number | string]>(sql, parameters);
  return Number(row?.[0]);
}
