/** MCP tasks as a view of A2A tasks. An id says all that is needed, so it outlasts this process and nothing is kept. */
import { type ClientCapabilities, inputResponse } from "@modelcontextprotocol/server";
import type { DetailedTask, Task as McpTask, TaskStore } from "@modelcontextprotocol/server/ext/tasks";
import { A2AError, answerPart, isInterrupted, isTerminal, type Task, textOf } from "../../client/index.ts";
import { WAITS_FOR_OTHERS, waitsForOthers } from "../../protocol/index.ts";
import type { AgentTool } from "../tools/index.ts";
import { formOf } from "./forms.ts";
import { toResult } from "./to-result.ts";

const POLL_INTERVAL = 1000;
const ID = /^(\w+)\.([01])\.(\d{1,14})\.([\w-]+)$/;

interface ResolvedTask {
  readonly tool: AgentTool;
  readonly task: Task;
  readonly hasForms: boolean;
  readonly createdAt: number;
}

/** An empty capability is from before there were modes, and means forms. */
export function showsForms({ elicitation }: ClientCapabilities = {}): boolean {
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

/** Cancels a task, unless it has ended meanwhile. */
export async function cancel({ client }: AgentTool, id: string): Promise<void> {
  await client.cancelTask({ id }, { timeout: "5s" }).catch((error: unknown) => {
    if (!(error instanceof A2AError && error.code === "TASK_NOT_CANCELABLE")) throw error;
  });
}

function working(taskId: string, created: number, lastUpdatedAt?: string): McpTask & { status: "working" } {
  const createdAt = new Date(created).toISOString();
  lastUpdatedAt ??= createdAt;
  return { taskId, status: "working", createdAt, lastUpdatedAt, ttlMs: null, pollIntervalMs: POLL_INTERVAL };
}

async function detailsOf(taskId: string, { tool, task, hasForms, createdAt }: ResolvedTask): Promise<DetailedTask> {
  const { state, message, timestamp } = task.status;
  const head = working(taskId, createdAt, timestamp);
  if (state === "TASK_STATE_CANCELED") return { ...head, status: "cancelled" };
  if (!isTerminal(state) && !isInterrupted(state)) return { ...head, statusMessage: textOf(message) || undefined };
  if (await waitsForOthers(task, (request) => tool.client.listTasks(request)))
    return { ...head, statusMessage: WAITS_FOR_OTHERS };
  const form = hasForms && formOf(task, tool.client.card.name);
  if (form) return { ...head, status: "input_required", inputRequests: { [form.key]: form.request } };
  const result = await tool.execute({}, { resume: task.id });
  // It has come to such a question since it was read.
  if (result.status === "waiting") return { ...head, statusMessage: WAITS_FOR_OTHERS };
  return { ...head, status: "completed", result: toResult(tool, result) };
}

/** A task is created with the `context` `{ tool, id }`: the tool's name and the id of the A2A task. */
export function taskStore(tools: readonly AgentTool[]): TaskStore {
  async function find(taskId: string): Promise<ResolvedTask | undefined> {
    const [, name, forms, createdAt, id = ""] = ID.exec(taskId) ?? [];
    const tool = tools.find((each) => each.name === name);
    if (!tool) return undefined;
    try {
      const task = await tool.client.getTask({ id: Buffer.from(id, "base64url").toString(), historyLength: 0 });
      return { tool, task, hasForms: forms === "1", createdAt: Number(createdAt) };
    } catch (error) {
      if (error instanceof A2AError && error.code === "TASK_NOT_FOUND") return undefined;
      throw error;
    }
  }
  return {
    async create({ context, clientCapabilities }) {
      const now = Date.now();
      const id = Buffer.from(String(context?.id)).toString("base64url");
      return working([context?.tool, Number(showsForms(clientCapabilities)), now, id].join("."), now);
    },
    async get(taskId) {
      const found = await find(taskId);
      return found && detailsOf(taskId, found);
    },
    async update(taskId, responses) {
      const found = await find(taskId);
      if (!found) return false;
      const { tool, task } = found;
      const form = formOf(task, tool.client.card.name);
      const given = form && inputResponse(responses, form.key);
      if (!form || given?.kind !== "elicit") return true;
      if (given.action === "accept") {
        const { question } = form;
        const value = form.read(given.content);
        const answer = question.schema === undefined ? String(value) : answerPart(question, value, { by: "person" });
        await tool.client.send(answer, { task, returnImmediately: true });
      } else await cancel(tool, task.id);
      return true;
    },
    async cancel(taskId) {
      const found = await find(taskId);
      if (found) await cancel(found.tool, found.task.id);
      return found !== undefined;
    },
  };
}
