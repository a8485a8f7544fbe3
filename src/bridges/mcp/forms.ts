/** An agent's question as an MCP form, which is one flat object, and the form's content as the answer. */

import {
  type ElicitRequestFormParams,
  type InputRequest,
  inputRequired,
  isSpecType,
} from "@modelcontextprotocol/server";
import { type JsonSchema, type Question, questionOf, type Task } from "../../client/index.ts";
import { type Field, fieldFor } from "../../forms/index.ts";
import { jsonIn, truncate } from "../../protocol/index.ts";

export interface Elicitation {
  /** Tells this question from the task's others, so that a late answer is never given to the next one. */
  readonly key: string;
  readonly question: Question;
  readonly request: InputRequest;
  read(content: Record<string, unknown> | undefined): unknown;
}

/** A form's schema, and how its content becomes the answer. */
type Layout = Pick<Elicitation, "read"> & { schema: object };

const KEYWORDS = /^(title|description|minimum|maximum|(min|max)(Length|Items))$/;
const FORMATS: unknown[] = ["email", "uri", "date", "date-time"];

/** One of the flat properties that MCP allows. What it cannot say, such as a pattern, is left to the agent to check. */
function propertyOf(field: Field, root: JsonSchema): Record<string, unknown> | undefined {
  const type = typeOf(field, root);
  if (!type) return undefined;
  const { format } = field.schema;
  const property = {
    ...Object.fromEntries(Object.entries(field.schema).filter(([key]) => KEYWORDS.test(key))),
    ...(FORMATS.includes(format) && { format }),
    ...(field.initial !== undefined && { default: field.initial }),
    ...type,
  };
  const isAllowed: boolean = isSpecType.PrimitiveSchemaDefinition(property);
  return isAllowed ? property : undefined;
}

function typeOf(field: Field, root: JsonSchema): object | undefined {
  if (field.kind === "string" || field.kind === "number" || field.kind === "integer") return { type: field.kind };
  if (field.kind === "list") {
    const item = fieldFor(root, field.schema.items);
    const values = item.kind === "choice" ? item.options.map(({ value }) => value) : undefined;
    return values && { type: "array", items: { type: "string", enum: values } };
  }
  if (field.kind !== "choice" || field.options.length === 0) return undefined;
  const { options } = field;
  const values = options.map(({ value }) => value);
  if (values.every((value) => typeof value === "boolean")) return { type: "boolean" };
  if (values.every((value) => typeof value === "number")) return { type: "number", enum: values };
  if (!values.every((value) => typeof value === "string")) return undefined;
  if (options.every(({ label, value }) => label === value)) return { type: "string", enum: values };
  return { type: "string", oneOf: options.map(({ label, value }) => ({ const: value, title: label })) };
}

/** A form with one property, for a question whose answer is no object. */
function singleLayout(property: object, parse = (value: unknown): unknown => value): Layout {
  return {
    schema: { type: "object", properties: { answer: property }, required: ["answer"] },
    read: (content) => parse(content?.answer ?? ""),
  };
}

function objectLayout(members: ReadonlyMap<string, Field>, root: JsonSchema): Layout | undefined {
  const properties = new Map<string, object>();
  const required: string[] = [];
  // MCP has no null. A member that must be given, and may be null, is null when it is left empty.
  const nulls = new Map<string, null>();
  for (const [name, member] of members) {
    const property = propertyOf(member, root);
    if (!property) return undefined;
    properties.set(name, property);
    if (member.required && member.nullable) nulls.set(name, null);
    else if (member.required) required.push(name);
  }
  return {
    schema: { type: "object", properties: Object.fromEntries(properties), required },
    read: (content) => ({ ...Object.fromEntries(nulls), ...content }),
  };
}

/** What is not JSON goes to the agent as it is, which asks again and says why. */
const fromJson = (text: unknown): unknown => jsonIn(String(text)) ?? text;

function layoutOf({ schema = { type: "string" }, needsPerson }: Question): Layout | undefined {
  const field = fieldFor(schema);
  const property = propertyOf(field, schema);
  if (property) return singleLayout(property);
  const layout = field.kind === "object" && field.members && objectLayout(field.members, schema);
  if (layout) return layout;
  // A model fills in a nested schema better than a person does, but it may not answer this one.
  if (!needsPerson) return undefined;
  const description = `JSON that fits ${truncate(JSON.stringify(schema), 2000)}`;
  return singleLayout({ type: "string", description }, fromJson);
}

/** The form for the task's open question. A request to sign in has none: MCP forbids asking for secrets in a form. */
export function formOf(task: Task, agentName: string): Elicitation | undefined {
  const { state, message, timestamp } = task.status;
  const question = state === "TASK_STATE_INPUT_REQUIRED" ? questionOf(task) : undefined;
  const layout = question && layoutOf(question);
  if (!question || !layout) return undefined;
  const request = inputRequired.elicit({
    message: `${agentName} asks: ${question.text}`,
    // Each of its fields has passed MCP's own schema.
    requestedSchema: layout.schema as ElicitRequestFormParams["requestedSchema"],
  });
  return { key: `question-${message?.messageId ?? timestamp}`, question, request, read: layout.read };
}
