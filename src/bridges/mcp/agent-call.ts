/** One `tools/call` from a host, which starts an agent's task or brings the answer to its question. */
import {
  type CallToolResult,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { declaresTasksExtension, type TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { isInterrupted, isTerminal, type StreamResponse } from "../../client/index.ts";
import type { AgentTool, ExecuteOptions, ToolResult } from "../tools/index.ts";
import { type Elicitation, formOf } from "./forms.ts";
import { cancel } from "./task-store.ts";
import { toResult } from "./to-result.ts";

/** Work that takes longer becomes an MCP task, where the host has them. */
const MAX_INLINE_WAIT = 1000;

export interface McpHost {
  readonly context: ServerContext;
  readonly hasForms: boolean;
  readonly tasks: TasksExtension;
}

/** Leaves a tool's stream with the task still running, which an abort would cancel. */
class StillWorking extends Error {
  readonly taskId: string;

  constructor(taskId: string) {
    super("The task is at work");
    this.taskId = taskId;
  }
}

function throwIfWorking({ task, statusUpdate }: StreamResponse): void {
  const id = task?.id ?? statusUpdate?.taskId;
  const state = (task ?? statusUpdate)?.status.state;
  if (id && state && !isTerminal(state) && !isInterrupted(state)) throw new StillWorking(id);
}

async function settlesQuickly({ client }: AgentTool, taskId: string): Promise<boolean> {
  try {
    for await (const _ of client.follow(taskId, { timeout: MAX_INLINE_WAIT, stopAtAnyQuestion: true }));
    return true;
  } catch {
    // If it was more than slow, the host hears of that when it asks for the task.
    return false;
  }
}

function progressTo({ mcpReq }: ServerContext): ExecuteOptions["onProgress"] {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  return (message) => {
    // It has to rise, also across the rounds of one call, which share nothing but the clock.
    const params = { progressToken, progress: performance.now(), message };
    return mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
}

export async function callAgent(
  tool: AgentTool,
  input: unknown,
  { context, hasForms, tasks }: McpHost,
): Promise<CallToolResult | InputRequiredResult> {
  const { signal, inputResponses, envelope } = context.mcpReq;
  // The id of the task that asked. It needs no signature: the host may name any task to the agent's own tool.
  const resume = context.mcpReq.requestState<string>();
  const seen: { form?: Elicitation; answered?: true; refused?: true } = {};
  const options: ExecuteOptions = {
    signal,
    resume,
    onProgress: progressTo(context),
    onQuestion(_, task) {
      const form = hasForms ? formOf(task, tool.client.card.name) : undefined;
      const given = form && resume && !seen.answered ? inputResponse(inputResponses, form.key) : undefined;
      seen.form = form;
      if (!form || !given || given.kind !== "elicit") return undefined;
      seen.answered = true;
      if (given.action === "accept") return { value: form.read(given.content), by: "person" };
      seen.refused = true;
      return undefined;
    },
  };

  let result: ToolResult;
  try {
    const onEvent = declaresTasksExtension(context) ? throwIfWorking : undefined;
    result = await tool.execute(input, { ...options, onEvent });
  } catch (error) {
    if (!(error instanceof StillWorking)) throw error;
    const id = error.taskId;
    const isQuick = await settlesQuickly(tool, id);
    if (!isQuick && !signal.aborted) return tasks.create(context, { context: { tool: tool.name, id } });
    result = await tool.execute(input, { ...options, resume: id });
  }

  const { status, taskId } = result;
  if (status === "waiting" && declaresTasksExtension(context))
    return tasks.create(context, { context: { tool: tool.name, id: taskId } });
  if (status !== "question" || !seen.form || !taskId) return toResult(tool, result);
  if (seen.refused) {
    // Left open, the question that a person turned down could be answered by the model.
    await cancel(tool, taskId);
    return { content: [{ type: "text", text: "The user did not answer, so the task was canceled." }], isError: true };
  }
  // Before 2026-07-28 the call stays open while the form is shown, and may be canceled then.
  if (!envelope) signal.addEventListener("abort", () => void cancel(tool, taskId).catch(() => {}));
  return inputRequired({ inputRequests: { [seen.form.key]: seen.form.request }, requestState: taskId });
}
