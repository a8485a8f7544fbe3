import type { StandardSchemaV1 } from "@standard-schema/spec";
import {
  type AskOptions,
  type Content,
  type DurableTaskHandle,
  type Part,
  TimeoutError,
  withJsonSchema,
} from "../../index.ts";
import { isObject, jsonIn, yesOrNo } from "../../protocol/index.ts";
import { approvalFor, type LoopOptions, type ToolCall } from "./options.ts";
import { APPROVAL_STEP, type CallRecord } from "./records.ts";
import { asJson } from "./tool-step.ts";

/** A string is free text, which is neither yes nor no. */
type Verdict = { approved: boolean; reason?: string } | string;

const JSON_SCHEMA = {
  type: "object",
  properties: { approved: { type: "boolean" }, reason: { type: "string" } },
  required: ["approved"],
};

function verdictSchema(takesFreeText: boolean): StandardSchemaV1<unknown, Verdict> {
  function validate(value: unknown): StandardSchemaV1.Result<Verdict> {
    if (takesFreeText && typeof value === "string" && yesOrNo(value) === undefined && !isObject(jsonIn(value.trim())))
      return { value };
    const { approved, reason } = isObject(value) ? value : {};
    if (typeof approved !== "boolean") return { issues: [{ path: ["approved"], message: "expected yes or no" }] };
    if (reason === undefined || typeof reason === "string") return { value: { approved, reason } };
    return { issues: [{ path: ["reason"], message: "expected text" }] };
  }
  return withJsonSchema({ "~standard": { version: 1, vendor: "holdfast", validate } }, JSON_SCHEMA);
}

/** Characters that a person cannot see, or that reorder the text around them. JSON escapes the other controls itself. */
const INVISIBLE = /[\p{Cf}\p{Zl}\p{Zp}\u007f-\u009f]/gu;

function escaped(character: string): string {
  const units = character.split("").map((unit) => unit.charCodeAt(0));
  return units.map((unit) => `\\u${unit.toString(16).padStart(4, "0")}`).join("");
}

const visible = (text: string): string => text.replace(INVISIBLE, escaped);

/** The model wrote the arguments, so they stand as JSON, with nothing hidden. */
function argumentsOf({ id, name, input }: ToolCall, state: string): Part {
  const json = asJson(input);
  const text = visible(JSON.stringify(json, undefined, 2));
  return { text, metadata: { toolCall: { id, name, state, input: json } } };
}

/** A question that shows a call's arguments. */
export function questionAbout(call: ToolCall, words: string, state: string): Content {
  const part = argumentsOf(call, state);
  return { ...part, text: `${visible(words)}\n${part.text}` };
}

/** How the approver is asked about a call. The owner is not shown the arguments of one that a guest decides on. */
export function askingAbout(
  options: LoopOptions,
  call: ToolCall,
  words: string,
  state: string,
): AskOptions & { question: Content } {
  const { question, ...how } = approvalFor(options, call);
  if (question !== undefined) return { question, ...how };
  if (!how.to || options.show?.arguments) return { question: questionAbout(call, words, state), ...how };
  return { question: visible(words), confidential: argumentsOf(call, state), ...how };
}

const SUPERSEDED = "The call was not run, because the user wrote a message in place of approving it.";

function declined(call: ToolCall, text: string): CallRecord<never> {
  return { toolCallId: call.id, outcome: { status: "declined", text } };
}

/** Asks in a step of its own, so that later turns can read the verdict. A superseded call is declined without a question. */
export async function approvalStep(
  task: DurableTaskHandle<unknown>,
  options: LoopOptions,
  call: ToolCall,
  isSuperseded: boolean,
): Promise<CallRecord<never>> {
  async function attempt(): Promise<unknown> {
    if (isSuperseded) return declined(call, SUPERSEDED);
    const { question, ...how } = askingAbout(options, call, `Approve ${call.name}?`, "approval");
    const schema = verdictSchema(task.conversational && !how.to);
    try {
      const { value, message, caller } = await task.ask(question, schema, { ...how, details: true });
      // A guest may answer the owner's question too, but does not speak for the owner.
      if (typeof value === "string" && Object(caller).id === Object(task.caller).id)
        return { ...declined(call, SUPERSEDED), message };
      const { approved, reason } = typeof value === "string" ? { approved: false, reason: value } : value;
      if (approved) return { toolCallId: call.id };
      return declined(call, `The call was declined, and was not run.${reason ? ` Reason: ${reason}` : ""}`);
    } catch (error) {
      if (error instanceof TimeoutError) return declined(call, "The call was not approved in time, and was not run.");
      throw error;
    }
  }
  // The journal gives these plain values back as they were.
  const record = (await task.step(APPROVAL_STEP, attempt, { nested: true })) as CallRecord<never>;
  if (record.toolCallId !== call.id) throw new Error(`The recorded approval of ${call.name} belongs to another call`);
  return record;
}
