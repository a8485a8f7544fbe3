/** An `interrupt` as a question. */
import type { Interrupt } from "@langchain/langgraph";
import { jsonSchema, textOf } from "../../index.ts";
import { isObject, jsonEqual } from "../../protocol/index.ts";
import { approvalFor, asJson, askingAbout, type ToolCall } from "../agent-loop/index.ts";
import type { GraphRun } from "./graph-run.ts";
import { messagesIn, openCalls } from "./messages.ts";

/** What `humanInTheLoopMiddleware` asks about all the calls of one message. */
interface Review {
  actionRequests: { name: string; args: unknown }[];
  reviewConfigs: { allowedDecisions: string[] }[];
}

function isReview(value: unknown): value is Review {
  return isObject(value) && Array.isArray(value.actionRequests) && Array.isArray(value.reviewConfigs);
}

/**
 * Gives what `interrupt` is to return, and whether that is just what was answered to a question.
 * @param source The node or the tool call that has paused.
 */
export async function answerInterrupt(
  run: GraphRun,
  interrupt: Interrupt,
  source: ToolCall,
  state: unknown,
): Promise<{ value: unknown; isVerbatim: boolean }> {
  let value = await run.options.onInterrupt?.(interrupt.value);
  if (value === undefined) value = await answerMiddleware(run, interrupt.value, source, state);
  if (value !== undefined) return { value, isVerbatim: false };
  return { value: await ask(run, interrupt, source), isVerbatim: true };
}

async function answerMiddleware(run: GraphRun, value: unknown, source: ToolCall, state: unknown): Promise<unknown> {
  if (isReview(value)) return { decisions: await review(run, value, source, state) };
  if (!isObject(value) || value.type !== "tool_approval" || typeof value.tool_call_id !== "string") return undefined;
  return decide(run, { id: value.tool_call_id, name: String(value.name), input: value.args });
}

async function ask(run: GraphRun, { value, response_schema: schema }: Interrupt, source: ToolCall): Promise<unknown> {
  const shown = typeof value === "string" ? value : { data: asJson(value) };
  const { question = shown, ...how } = approvalFor(run.shared, { ...source, input: value });
  if (schema) return run.task.ask(question, jsonSchema(schema), how);
  const { message } = await run.task.ask(question, undefined, { ...how, details: true });
  const part = message.parts.find(({ data }) => data !== undefined);
  return part ? part.data : textOf(message);
}

async function review(
  run: GraphRun,
  { actionRequests, reviewConfigs }: Review,
  source: ToolCall,
  state: unknown,
): Promise<unknown[]> {
  const calls = openCalls(messagesIn(state));
  const decisions: unknown[] = [];
  for (const [index, { name, args }] of actionRequests.entries()) {
    const position = calls.findIndex((call) => call.name === name && jsonEqual(call.args, args));
    const [{ id = `${source.id}/${index}` } = {}] = position < 0 ? [] : calls.splice(position, 1);
    const allowed = reviewConfigs[index]?.allowedDecisions ?? [];
    const call = { id, name, input: args };
    if (allowed.includes("respond") && !allowed.includes("approve")) decisions.push(await respond(run, call));
    else decisions.push(await decide(run, call, allowed.includes("reject") ? "reject" : "respond"));
  }
  return decisions;
}

async function decide(run: GraphRun, call: ToolCall, refusal = "reject"): Promise<unknown> {
  const declined = await run.approve(call);
  return declined === undefined ? { type: "approve" } : { type: refusal, message: declined };
}

/** The tool only stands for a question to a person, whose answer is its result. */
async function respond(run: GraphRun, call: ToolCall): Promise<unknown> {
  const { question, ...how } = askingAbout(run.shared, call, `What is the result of ${call.name}?`, "result");
  return { type: "respond", message: await run.task.ask(question, undefined, how) };
}
