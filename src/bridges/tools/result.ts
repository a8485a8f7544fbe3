import {
  type Client,
  containedFileName,
  isInterrupted,
  type Json,
  type Message,
  type Question,
  questionOf,
  type Task,
  textOf,
} from "../../client/node.ts";
import { partsOf, stateInWords, WAITS_FOR_OTHERS, waitsForOthers } from "../../protocol/index.ts";
import { NOTICE, untrusted } from "./untrusted.ts";

/** It has `bytes` or a `url`, which has not been fetched. Its name is the agent's word. */
export interface ToolFile {
  readonly bytes?: Uint8Array;
  readonly url?: string;
  readonly filename?: string;
  readonly mediaType?: string;
}

/** What came of one call of a tool, for your code and for a model. */
export interface ToolResult {
  /**
   * `waiting` is a task whose question is someone else's to answer. `failed` is also a task that was rejected or
   * canceled, wrong arguments, and an agent out of reach.
   */
  readonly status: "completed" | "question" | "waiting" | "failed";
  /** All of this for a model: bounded, with the remote's words marked as untrusted, and how to go on. */
  readonly forModel: string;
  /** The answer, the question or the reason, as the agent gave it. */
  readonly text: string;
  /** A typed skill's checked output. Otherwise the data part, or an array if there are several. */
  readonly data?: Json;
  readonly files: readonly ToolFile[];
  readonly question?: Question;
  readonly taskId?: string;
  readonly contextId?: string;
}

export interface ToolContext {
  readonly client: Client;
  /** The name of the tool that takes an answer. */
  readonly answerTool: string;
  readonly resultLength: number;
}

/** To sign in or to grant access is never a model's to do. */
export function questionAt(task: Task): Question | undefined {
  const question = questionOf(task);
  return question && task.status.state === "TASK_STATE_AUTH_REQUIRED" ? { ...question, needsPerson: true } : question;
}

export function isForOthers({ client }: Pick<ToolContext, "client">, task: Task): Promise<boolean> {
  return waitsForOthers(task, (request) => client.listTasks(request));
}

export function failure(text: string): ToolResult {
  return { status: "failed", text, files: [], forModel: `The call failed. ${NOTICE}\n${untrusted(text, 2000)}` };
}

async function filesIn(client: Client, reply: Task | Message): Promise<ToolFile[]> {
  const holders = "parts" in reply ? [reply] : [...(reply.artifacts ?? []), reply.status.message ?? []].flat();
  const inline = holders
    .filter(({ parts }) => parts.some(({ raw }) => raw !== undefined))
    // A link stays as an empty part, or the bytes before and after it would pass for one file.
    .map((holder) =>
      client.files({ ...holder, parts: holder.parts.map((part) => (part.url === undefined ? part : { text: "" })) }),
    );
  const linked = partsOf(reply).flatMap(({ url, filename, mediaType }) =>
    url ? { url, filename: containedFileName(filename), mediaType } : [],
  );
  return [...(await Promise.all(inline)).flat(), ...linked];
}

function nextStep(question: Question | undefined, answerTool: string): string {
  if (!question)
    return `${WAITS_FOR_OTHERS} Neither you nor the user can. Tell the user. To look again later, call ${answerTool} with this taskId and an empty text.`;
  if (question.needsPerson)
    return "The agent asks a question that only a person may answer. You cannot. Tell the user.";
  const form = question.schema === undefined ? "" : ", written as JSON that fits the schema";
  return `The agent asks a question. To go on, call ${answerTool} with this taskId and the answer as text${form}.`;
}

export async function resultOf(reply: Task | Message, context: ToolContext, output?: Json): Promise<ToolResult> {
  const task = "status" in reply ? reply : undefined;
  const state = task?.status.state ?? "TASK_STATE_COMPLETED";
  const isAsking = isInterrupted(state);
  const question = task && isAsking && !(await isForOthers(context, task)) ? questionAt(task) : undefined;
  const given = isAsking ? [] : partsOf(reply).flatMap(({ data }) => (data === undefined ? [] : [data]));
  const ownData = given.length > 1 ? given : given[0];
  const data = output === undefined ? ownData : output;
  const text = textOf(reply);
  const files = await filesIn(context.client, reply);
  const listed = files.map(({ bytes, ...file }) => ({ ...file, size: bytes?.length }));
  const ids = { taskId: task?.id, contextId: reply.contextId };
  const json = (value: unknown): string => JSON.stringify(value) ?? "";
  const sections: [string, string, number][] = [
    ["Ids", json(ids), 600],
    ["Text", text, context.resultLength],
    ["Data", json(data), context.resultLength],
    ["Schema", json(question?.schema), 4000],
    ["Files", files.length > 0 ? json(listed) : "", 4000],
  ];
  const forModel = [
    `${isAsking ? nextStep(question, context.answerTool) : `The task ended as ${stateInWords(state)}.`} ${NOTICE}`,
    ...sections.flatMap(([label, body, limit]) => (body ? `${label}: ${untrusted(body, limit)}` : [])),
  ].join("\n");
  const ending = state === "TASK_STATE_COMPLETED" ? "completed" : "failed";
  const pausing = question ? "question" : "waiting";
  const status = isAsking ? pausing : ending;
  return { status, forModel, text, data, files, question, ...ids };
}
