import type Database from "better-sqlite3";
import { NOT_COMPLETED } from "../sql/columns.ts";
import type { Dialect, Parameter } from "../sql/driver.ts";
import { IN_BATCHES } from "../sql/tallies.ts";

export const DIALECT: Dialect = {
  now: "round(unixepoch('subsec') * 1000)",
  // A write has the whole database to itself.
  lock: "",
  elements: "json_each",
  textsWithWords: `
    SELECT (SELECT json_group_array(rowid) FROM holdfast_words WHERE holdfast_words MATCH json_quote(word.value))
    FROM json_each($1) AS word`,
  tallies: IN_BATCHES,
  // A list of states would need two temporary tables, which double the time of a page.
  underWay: [0, 1, 2].map((state) => `state = ${state} AND ${NOT_COMPLETED}`),
  among: (column, parameter) => `${column} IN (SELECT value FROM json_each(${parameter}))`,
  placed: (columns, table, column, parameter) =>
    `SELECT list.key, ${columns} FROM json_each(${parameter}) AS list CROSS JOIN ${table} ON ${column} = list.value`,
  merged: (selects, first) => `${selects.join(" UNION ALL ")} ${first}`,
};

/** Runs the shared queries on a connection, compiling each once. */
export function statementRunner(db: Database.Database): <Row>(sql: string, parameters: readonly Parameter[]) => Row[] {
  const compiled = new Map<string, Database.Statement>();
  return <Row>(sql: string, parameters: readonly Parameter[]) => {
    let statement = compiled.get(sql);
    if (statement === undefined) {
      // SQLite compiles a statement anew for each run if its plan could depend on a value. This hides the values.
      statement = db.prepare(sql.replace(/\$\d+/g, "ifnull($&, NULL)")).raw();
      compiled.set(sql, statement);
    }
    // To SQLite, `$1` is a parameter whose name is "1".
    const named: Record<number, unknown> = {};
    parameters.forEach((value, index) => {
      named[index + 1] = Array.isArray(value) ? JSON.stringify(value) : value;
    });
    return statement.all(named) as Row[];
  };
}
