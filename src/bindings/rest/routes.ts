/** The REST paths of the table of operations, read and written. */
import { invalidField } from "../../protocol/errors.ts";
import type { Operation, OperationName } from "../../protocol/operations.ts";

const FIELD = /\{(\w+)\}/g;

export interface RestRoute {
  /** The operation for each HTTP method that this path allows. */
  readonly operations: ReadonlyMap<string, OperationName>;
  /** The request fields that the path holds, still percent-encoded. */
  readonly fields: Readonly<Record<string, string>>;
}

/**
 * Makes the function that says what a percent-encoded path stands for. A path that reads under several of `prefixes`
 * has the first.
 */
export function router(
  table: readonly (readonly [OperationName, Operation])[],
  prefixes: readonly string[],
): (path: string) => RestRoute | undefined {
  // Longest first, so that `/tasks/{id}:cancel` is tried before `/tasks/{id}`, whose id may hold a colon.
  const templates = [...new Set(table.map(([, { path }]) => path))].sort((a, b) => b.length - a.length);
  const patterns = prefixes.flatMap((prefix) =>
    templates.map((template) => ({
      pattern: new RegExp(`^${(prefix + template).replace(FIELD, "(?<$1>[^/]+)")}/?$`),
      operations: new Map(
        table.flatMap(([name, { path, verbs }]) =>
          path === template ? verbs.map((verb) => [verb, name] as const) : [],
        ),
      ),
    })),
  );
  return (path) => {
    for (const { pattern, operations } of patterns) {
      const match = pattern.exec(path);
      if (match) return { operations, fields: match.groups ?? {} };
    }
    return undefined;
  };
}

/** The path of a request, and the fields that are left for its query or its body. */
export function writePath(operation: Operation, request: object): { path: string; rest: Record<string, unknown> } {
  const rest: Record<string, unknown> = { ...request };
  const template = (rest.tenant ? "/{tenant}" : "") + operation.path;
  const path = template.replace(FIELD, (_, field: string) => {
    const value = rest[field];
    rest[field] = undefined;
    if (value === undefined || value === null || value === "") throw invalidField(field, "is required");
    if (typeof value !== "string") throw invalidField(field, "must be a string");
    // URL parsers resolve these in any spelling, which would aim the call at another resource.
    if (value === "." || value === "..") throw invalidField(field, `cannot be "${value}" in a URL's path`);
    if (!value.isWellFormed()) throw invalidField(field, "cannot hold a lone surrogate in a URL's path");
    return encodeURIComponent(value);
  });
  return { path, rest };
}
