/** The strict reading of one reply or event. It does no I/O, and needs nothing of Node. */
import { type CardProblem, checkCard } from "../client/cards/check-card.ts";
import { at, checkFields, checkRequired, type ReportProblem } from "../client/cards/strict-fields.ts";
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
  readonly report: ReportProblem;
}

const MAX_VIOLATIONS = 100;
const ANY_ID = { ...WIRE_LIMITS, idLength: Number.POSITIVE_INFINITY };
const LEVELS: Record<CardProblem["severity"], Level> = { error: "MUST", warning: "SHOULD" };

/**
 * What is wrong, by A2A 1.0, with a reply of `operation` or with one event of its stream: the first 100 things. Give it
 * the JSON as it arrived, without JSON-RPC's envelope. With `protobuf`, it came over gRPC, which sends no empty field.
 */
export function violationsOf(operation: OperationName, json: unknown, { protobuf = false } = {}): Violation[] {
  if (operation === "getExtendedAgentCard") return cardViolations(json);
  const found: Violation[] = [];
  const report: ReportProblem = (field, section, problem, fix, severity) => {
    if (found.length < MAX_VIOLATIONS) found.push({ level: LEVELS[severity ?? "error"], field, section, problem, fix });
  };
  // What confirms a deletion is for each agent to say (§3.1.10).
  if (operation !== "deleteTaskPushNotificationConfig")
    visit(OPERATIONS[operation].response, json, "", { protobuf, report });
  return found;
}

export function cardViolations(json: unknown): Violation[] {
  const problems = checkCard(json).slice(0, MAX_VIOLATIONS);
  return problems.map(({ severity, ...rest }) => ({ level: LEVELS[severity], ...rest }));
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
  const { report, protobuf } = walk;
  const given = checkFields(shape, object, {
    path,
    section: "4",
    report,
    fixUnknown: () => "Remove it, or put it in metadata",
    visit: (inner, value, field) => visit(inner, value, field, walk),
  });
  if (shape === ListTaskPushNotificationConfigsResponse) return;
  if (shape !== ListTasksResponse) checkRequired(shape, given, { path, section: "5.7", report });
  else if (!protobuf) {
    for (const { name } of shape.required.filter(({ name }) => !given.has(name))) {
      // ProtoJSON writers leave out what is empty. Only of the token does the specification forbid that in words.
      const severity = name === "nextPageToken" ? undefined : "warning";
      report(at(path, name), "3.1.4", "It is required", "Write it even when it is empty", severity);
    }
  }
}
