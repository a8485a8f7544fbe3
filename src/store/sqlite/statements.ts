import type Database from "better-sqlite3";
import { NOT_COMPLETED } from "../sql/columns.ts";
import type { Parameter, SqlDialect } from "../sql/driver.ts";

export const DIALECT: SqlDialect = {
  now: "round(unixepoch('subsec') * 1000)",
  // A write has the whole database to itself.
  lock: "",
  elements: "json_each",
  textsWithWords: `
    SELECT (SELECT json_group_array(rowid) FROM holdfast_words WHERE holdfast_words MATCH json_quote(word.value))
    FROM json_each($1) AS word`,
  // A list of states would need two temporary tables, which double the time of a page.
  underWay: [0, 1, 2].map((state) => `state = ${state} AND ${NOT_COMPLETED}`),
  among: (column, parameter) => `${column} IN (SELECT value FROM json_each(${parameter}))`,
  merged: (selects, first) => `${selects.join(" UNION ALL ")} ${first}`,
};

/** Compiles a statement whose parameters are `$1`, `$2` and so on. */
export function compile<Row>(db: Database.Database, sql: string): Database.Statement<[object], Row> {
  // SQLite compiles a statement anew for each run if its plan could depend on a value. This hides the values.
  return db.prepare(sql.replace(/\$\d+/g, "ifnull($&, NULL)"));
}

/** The values for such a statement. To SQLite, `$1` is a parameter whose name is "1". */
export function bound(parameters: readonly Parameter[]): object {
  const named: Record<number, unknown> = {};
  parameters.forEach((value, index) => {
    named[index + 1] = Array.isArray(value) ? JSON.stringify(value) : value;
  });
  return named;
}

/** Runs the shared queries on a connection, compiling each once. */
export function statementRunner(db: Database.Database): <Row>(sql: string, parameters: readonly Parameter[]) => Row[] {
  const compiled = new Map<string, Database.Statement<[object]>>();
  return <Row>(sql: string, parameters: readonly Parameter[]) => {
    let statement = compiled.get(sql);
    if (statement === undefined) {
      statement = compile(db, sql);
      if (statement.reader) statement.raw();
      compiled.set(sql, statement);
    }
    if (statement.reader) return statement.all(bound(parameters)) as Row[];
    statement.run(bound(parameters));
    return [];
  };
}
