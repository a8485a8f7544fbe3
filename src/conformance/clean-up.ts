import { Task } from "../protocol/schema.ts";
import { ListTasksResponse } from "../protocol/schema-requests.ts";
import { isTerminal } from "../protocol/states.ts";
import { codeOf, isSend, type Probe } from "./probe.ts";
import { type RawClient, tryDecode } from "./raw-client.ts";

/** Deletes our webhooks and cancels our tasks, even after an abort, in three waits at most. Gives what is left. */
export async function cleanUp(
  { exchanges, tasks, webhooks, messageIds, options }: Probe,
  client: RawClient,
): Promise<string[]> {
  const { signal } = new AbortController();
  const left: string[] = [];
  async function findUnanswered(): Promise<void> {
    const unanswered = exchanges.filter(
      ({ name, end, replies }) => isSend(name) && end === "timeout" && !replies.length,
    );
    if (unanswered.length === 0) return;
    const { replies } = await client.call("listTasks", { pageSize: 100, historyLength: 100 }, {}, signal);
    // Only a message of ours shows that a task is ours to cancel.
    const ours = (tryDecode(ListTasksResponse, replies[0])?.tasks ?? []).filter(
      ({ id, history }) => !tasks.has(id) && history?.some(({ messageId }) => messageIds.has(messageId)),
    );
    for (const { id, status } of ours) tasks.set(id, !isTerminal(status.state));
    if (ours.length < unanswered.length) left.push(`Whatever an unanswered message started on ${options.entry.url}`);
  }
  async function remove(webhook: { taskId: string; id: string }): Promise<void> {
    const exchange = await client.call("deleteTaskPushNotificationConfig", webhook, {}, signal);
    if (exchange.replies.length === 0 && codeOf(exchange) !== "TASK_NOT_FOUND")
      left.push(`Webhook ${webhook.id} of task ${webhook.taskId}`);
  }
  async function cancel(id: string): Promise<void> {
    const exchange = await client.call("cancelTask", { id }, {}, signal);
    if (exchange.replies.length > 0 || codeOf(exchange) === "TASK_NOT_FOUND") return;
    const task = tryDecode(Task, (await client.call("getTask", { id }, {}, signal)).replies[0]);
    if (!task || !isTerminal(task.status.state)) left.push(`Task ${id}`);
  }
  await Promise.all([findUnanswered(), ...[...webhooks].map(remove)]);
  await Promise.all([...tasks].flatMap(([id, isRunning]) => (isRunning ? cancel(id) : [])));
  return left;
}
