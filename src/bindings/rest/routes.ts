/** The REST paths of the table of operations, read and written. */
import { invalidField } from "../../protocol/errors.ts";
import { OPERATION_NAMES, OPERATIONS, type OperationName } from "../../protocol/operations.ts";

const FIELD = /\{(\w+)\}/g;

export interface Route {
  /** The operation for each HTTP method that this path allows. */
  readonly operations: ReadonlyMap<string, OperationName>;
  /** The request fields that the path holds, still percent-encoded. */
  readonly fields: Readonly<Record<string, string>>;
}

// Longest first, so that `/tasks/{id}:cancel` is tried before `/tasks/{id}`, whose id may hold a colon.
const templates = [...new Set(OPERATION_NAMES.map((name) => OPERATIONS[name].path))].sort(
  (a, b) => b.length - a.length,
);

const PATTERNS = ["", "/{tenant}"].flatMap((prefix) =>
  templates.map((template) => ({
    pattern: new RegExp(`^${(prefix + template).replace(FIELD, "(?<$1>[^/]+)")}/?$`),
    operations: new Map<string, OperationName>(
      OPERATION_NAMES.filter((name) => OPERATIONS[name].path === template).flatMap((name) =>
        OPERATIONS[name].verbs.map((verb) => [verb, name] as const),
      ),
    ),
  })),
);

/** What a percent-encoded path stands for. A path that reads both with and without a tenant has none. */
export function findRoute(path: string): Route | undefined {
  for (const { pattern, operations } of PATTERNS) {
    const match = pattern.exec(path);
    if (match) return { operations, fields: match.groups ?? {} };
  }
  return undefined;
}

/** The path of a request, and the fields that are left for its query or its body. */
export function writePath(name: OperationName, request: object): { path: string; rest: Record<string, unknown> } {
  const rest: Record<string, unknown> = { ...request };
  const template = (rest.tenant ? "/{tenant}" : "") + OPERATIONS[name].path;
  const path = template.replace(FIELD, (_, field: string) => {
    const value = rest[field];
    rest[field] = undefined;
    if (value === undefined || value === null || value === "") throw invalidField(field, "is required");
    if (typeof value !== "string") throw invalidField(field, "must be a string");
    // URL parsers resolve these in any spelling, which would aim the call at another resource.
    if (value === "." || value === "..") throw invalidField(field, `cannot be "${value}" in a URL's path`);
    return encodeURIComponent(value);
  });
  return { path, rest };
}
