import {
  A2AError,
  answerPart,
  ConnectionError,
  type Content,
  DeadlineError,
  type Question,
  SchemaError,
  type SkillContract,
  type SkillOptions,
  type StreamResponse,
  sendAndAnswer,
  textOf,
} from "../../client/node.ts";
import { invalidField, isObject, jsonIn } from "../../protocol/index.ts";
import { unlessAborted } from "../../toolkit/index.ts";
import { failure, isForOthers, questionAt, resultOf, type ToolContext, type ToolResult } from "./result.ts";

/** What one call of a tool takes beside its arguments. */
export interface ExecuteOptions extends Pick<SkillOptions, "onEvent" | "onQuestion" | "resume"> {
  /** Cancels the remote task, and `execute` throws the signal's reason. */
  signal?: AbortSignal;
  /** Told what the agent says while it works, as it says it. */
  onProgress?: (text: string) => unknown;
}

type AnswerOptions = Parameters<typeof sendAndAnswer>[2];

/** After an abort: how long the agent has to name its task, and how long the caller is kept for the cancel. */
const TASK_ID_TIMEOUT = 60_000;
const CANCEL_TIMEOUT = 5000;

/** What a model can act on becomes a result. An abort, and a fault in a callback, are thrown. */
async function execute(
  { client }: ToolContext,
  { signal, resume, onEvent, onProgress, onQuestion }: ExecuteOptions,
  work: (options: AnswerOptions, unlessStopped: (content: Content) => Content) => Promise<ToolResult>,
): Promise<ToolResult> {
  let taskId = resume;
  async function watch(event: StreamResponse): Promise<void> {
    taskId = event.task?.id ?? (event.statusUpdate ?? event.artifactUpdate)?.taskId ?? taskId;
    signal?.throwIfAborted();
    const status = (event.statusUpdate ?? event.task)?.status;
    if (status?.state === "TASK_STATE_WORKING" && textOf(status.message)) await onProgress?.(textOf(status.message));
    await onEvent?.(event);
  }
  const ask: AnswerOptions["onQuestion"] = async (asked, task) => {
    if (!onQuestion || (await isForOthers({ client }, task))) return undefined;
    const question = questionAt(task) ?? asked;
    const answer = await onQuestion(question, task);
    return question.needsPerson && answer?.by !== "person" ? undefined : answer;
  };
  function unlessStopped(content: Content): Content {
    signal?.throwIfAborted();
    return content;
  }
  // The caller's signal would cut the request before the agent has named the task, which could then not be canceled.
  const stop = new AbortController();
  const working = work({ signal: stop.signal, resume, onEvent: watch, onQuestion: ask }, unlessStopped);
  async function cancel(): Promise<void> {
    if (!taskId) await unlessAborted(working, AbortSignal.timeout(TASK_ID_TIMEOUT)).catch(() => {});
    stop.abort();
    if (taskId) await client.cancelTask({ id: taskId }, { timeout: CANCEL_TIMEOUT });
  }
  try {
    return await unlessAborted(working, signal);
  } catch (error) {
    if (signal?.aborted) {
      // The task may have ended meanwhile, and the abort is what the caller has to hear of.
      await unlessAborted(cancel(), AbortSignal.timeout(CANCEL_TIMEOUT)).catch(() => {});
      throw signal.reason;
    }
    const isExpected = [A2AError, ConnectionError, DeadlineError, SchemaError].some((kind) => error instanceof kind);
    if (isExpected && error instanceof Error) return { ...failure(error.message), taskId };
    throw error;
  }
}

export function executeSkill(
  context: ToolContext,
  skill: SkillContract,
  input: unknown,
  given: ExecuteOptions,
): Promise<ToolResult> {
  return execute(context, given, async (options, unlessStopped) => {
    const metadata = { skillId: skill.id };
    const reply = await sendAndAnswer(context.client, () => skill.partsFor(input).then(unlessStopped), {
      ...options,
      metadata,
    });
    const hasOutput = skill.outputSchema && (!("status" in reply) || reply.status.state === "TASK_STATE_COMPLETED");
    return resultOf(reply, context, hasOutput ? await skill.outputOf(reply) : undefined);
  });
}

/** Models write `null` or `""` for what they mean to leave out. */
function field(input: unknown, name: string): string | undefined {
  const value = (isObject(input) ? input[name] : undefined) ?? "";
  if (typeof value !== "string") throw invalidField(name, "must be a string");
  return value || undefined;
}

function modelAnswer(question: Question, text: string): Content {
  if (question.schema === undefined) return text;
  const wantsString = isObject(question.schema) && question.schema.type === "string";
  const value = wantsString && !text.startsWith('"') ? text : jsonIn(text);
  // What is not JSON is the agent's to understand.
  return value === undefined ? text : answerPart(question, value, { by: "agent" });
}

export function executeText(context: ToolContext, input: unknown, given: ExecuteOptions): Promise<ToolResult> {
  const { client } = context;
  return execute(context, given, async (options, unlessStopped) => {
    const converse = async (content: Content, more: AnswerOptions): Promise<ToolResult> =>
      resultOf(await sendAndAnswer(client, async () => unlessStopped(content), { ...options, ...more }), context);
    if (options.resume) return converse("", {});
    const [text, id, contextId] = ["text", "taskId", "contextId"].map((name) => field(input, name));
    if (text === undefined && id !== undefined) return converse("", { resume: id });
    if (text === undefined) throw invalidField("text", "is required");
    if (id === undefined) return converse(text, { contextId });
    // The agent says who may answer, so that nothing rests on what the model passes or on this process's memory.
    const task = await client.getTask({ id, historyLength: 0 }, { signal: options.signal });
    const question = questionAt(task);
    if (question?.needsPerson || (await isForOthers(context, task))) return converse("", { resume: id });
    return converse(question ? modelAnswer(question, text) : text, { task });
  });
}
