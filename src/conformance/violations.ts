/** The strict reading of one reply or event. It does no I/O, and needs nothing of Node. */
import { checkCard } from "../client/check-card.ts";
import { decode, isObject } from "../protocol/decode.ts";
import { WIRE_LIMITS } from "../protocol/limits.ts";
import { OPERATIONS, type OperationName } from "../protocol/operations.ts";
import { ListTaskPushNotificationConfigsResponse, ListTasksResponse } from "../protocol/schema-requests.ts";
import { type MessageShape, message, plain, type Shape } from "../protocol/shape.ts";
import type { Level } from "./report.ts";

/** One thing that is wrong with a reply or an event. */
export interface Violation {
  readonly level: Level;
  /** Such as `task.status.state`. Empty for the whole. */
  readonly field: string;
  readonly section: string;
  readonly problem: string;
  readonly fix: string;
}

interface Walk {
  readonly protobuf: boolean;
  report(field: string, section: string, problem: string, fix: string, level?: Level): void;
}

const MOST = 100;
const ANY_ID = { ...WIRE_LIMITS, idLength: Number.POSITIVE_INFINITY };
const at = (path: string, name: string): string => (path ? `${path}.${name}` : name);

/**
 * What is wrong, by A2A 1.0, with a reply of `operation` or with one event of its stream: the first 100 things. Give it
 * the JSON as it arrived, without JSON-RPC's envelope. With `protobuf`, it came over gRPC, which sends no empty field.
 */
export function violationsOf(operation: OperationName, json: unknown, { protobuf = false } = {}): Violation[] {
  if (operation === "getExtendedAgentCard") return cardViolations(json);
  const found: Violation[] = [];
  const report: Walk["report"] = (field, section, problem, fix, level = "MUST") => {
    if (found.length < MOST) found.push({ level, field, section, problem, fix });
  };
  // What confirms a deletion is for each agent to say (§3.1.10).
  if (operation !== "deleteTaskPushNotificationConfig")
    visit(OPERATIONS[operation].response, json, "", { protobuf, report });
  return found;
}

export function cardViolations(json: unknown): Violation[] {
  const problems = checkCard(json).slice(0, MOST);
  return problems.map(({ severity, ...rest }) => ({ level: severity === "error" ? "MUST" : "SHOULD", ...rest }));
}

function visit(shape: Shape, value: unknown, path: string, walk: Walk): void {
  if (shape.kind === "message" && isObject(value)) visitFields(shape, value, path, walk);
  else if (shape.kind === "list" && Array.isArray(value)) {
    for (const [index, item] of value.entries()) visit(shape.item, item, `${path}[${index}]`, walk);
  } else if (shape.kind === "enum") {
    const names = shape.names.slice(1);
    if (!names.some((name) => name === value))
      walk.report(path, "5.5", "It is not one of the names", `Use one of ${names.join(", ")}`);
  } else {
    try {
      decode(message({ it: plain(1, { kind: "list", item: shape }) }), { it: [value] }, ANY_ID);
      if (shape.kind === "timestamp" && !String(value).endsWith("Z"))
        walk.report(path, "5.6.1", "It is not in UTC", "End it with Z, and give no offset");
    } catch (error) {
      const problem = error instanceof Error ? error.message.replace("it[0]", "It") : String(error);
      walk.report(path, shape.kind === "timestamp" ? "5.6.1" : "4", problem, "Write it as ProtoJSON does");
    }
  }
}

function visitFields(shape: MessageShape, object: Record<string, unknown>, path: string, walk: Walk): void {
  const { report } = walk;
  const given = new Map<string, unknown>();
  for (const [key, value] of Object.entries(object)) {
    const field = shape.byName.get(key);
    if (field === undefined) {
      report(at(path, key), "4", "A2A 1.0 has no such field", "Remove it, or put it in metadata", "SHOULD");
    } else if (value !== undefined && (value !== null || field.shape.kind === "value")) {
      if (key !== field.name) report(at(path, key), "5.5", "It is not in camelCase", `Name it ${field.name}`);
      given.set(field.name, value);
      visit(field.shape, value, at(path, field.name), walk);
    }
  }
  const choices = shape.choices.map(({ name }) => name).filter((name) => given.has(name));
  const hasNullBeside = choices.length === 2 && given.get("data") === null;
  if (shape.choices.length > 0 && choices.length !== 1 && !hasNullBeside)
    report(
      path,
      "4",
      "It does not have exactly one kind",
      `Set one of ${shape.choices.map(({ name }) => name).join(", ")}`,
    );

  const isPage = shape === ListTasksResponse;
  if (shape === ListTaskPushNotificationConfigsResponse || (isPage && walk.protobuf)) return;
  for (const { name } of shape.required) {
    const value = given.get(name);
    const field = at(path, name);
    if (isPage) {
      // ProtoJSON writers leave out what is empty. Only of the token does the specification forbid that in words.
      const level = name === "nextPageToken" ? "MUST" : "SHOULD";
      if (value === undefined) report(field, "3.1.4", "It is required", "Write it even when it is empty", level);
    } else if (value === undefined) report(field, "5.7", "It is required", `Add ${name}`);
    else if (value === "" || (Array.isArray(value) && value.length === 0))
      report(field, "5.7", "It is required, but empty", "Fill it in");
  }
}
