import { A2AError, type ListTasksRequest, type Task, type TaskState } from "../../client/node.ts";
import type { AgentFlags } from "../calling/connection.ts";
import { isOver, pastGuestQuestions, poll, untilSettled } from "../calling/follow.ts";
import { showOutcome } from "../calling/outcome.ts";
import { durationFlag, withAgent } from "../calling/with-agent.ts";
import { orUsageError } from "../errors.ts";
import { printJson } from "../output/json.ts";
import { TaskPrinter } from "../output/task-printer.ts";
import { note } from "../output/terminal.ts";

interface TaskFlags extends AgentFlags {
  history?: number;
  wait?: boolean;
  pollInterval: string;
}

export function getTask(id: string, flags: TaskFlags): Promise<void> {
  const { history } = flags;
  const interval = durationFlag("--poll-interval", flags.pollInterval);
  return showOutcome(flags, { bare: true, history }, async (client, call, emit) => {
    const task = await client.getTask({ id, historyLength: history }, call);
    emit({ task });
    const how = pastGuestQuestions(client, call, interval);
    if (!flags.wait || (await isOver(task, how))) return;
    for await (const event of poll(client, id, { ...how, historyLength: history })) emit(event);
  });
}

export function subscribe(id: string, flags: TaskFlags): Promise<void> {
  const interval = durationFlag("--poll-interval", flags.pollInterval);
  return showOutcome(
    flags,
    { bare: true, live: flags.stream || flags.output === "text" },
    async (client, call, emit) => {
      const how = pastGuestQuestions(client, call, interval);
      const events = client.card.capabilities.streaming
        ? untilSettled(client, client.follow(id, call), how)
        : poll(client, id, how);
      for await (const event of events) emit(event);
    },
  );
}

export function cancel(id: string, flags: AgentFlags): Promise<void> {
  return withAgent(flags, async (client, call) => {
    const task = await client.cancelTask({ id }, call).catch(async (error: unknown) => {
      // Some agents refuse a second cancel, which has nonetheless got what it asked for.
      const isFinal = error instanceof A2AError && error.code === "TASK_NOT_CANCELABLE";
      const ended = isFinal ? await client.getTask({ id }, call) : undefined;
      if (ended?.status.state !== "TASK_STATE_CANCELED") throw error;
      return ended;
    });
    if (flags.output === "json") printJson(task, { compact: flags.stream });
    else new TaskPrinter(flags).show({ task });
  });
}

interface ListFlags extends AgentFlags, Pick<ListTasksRequest, "contextId" | "pageSize" | "pageToken"> {
  status?: TaskState;
  after?: string;
  history?: number;
  artifacts?: boolean;
  all?: boolean;
}

export function list(flags: ListFlags): Promise<void> {
  const { contextId, status, pageSize, after, history, output, stream } = flags;
  const statusTimestampAfter = after === undefined ? undefined : timeOf(after);
  const filter = {
    contextId,
    status,
    pageSize,
    statusTimestampAfter,
    historyLength: history ?? 0,
    includeArtifacts: flags.artifacts,
  };
  return withAgent(flags, async (client, call) => {
    const view = new TaskPrinter({ verbose: flags.verbose, history: history !== undefined });
    const tasks: Task[] = [];
    const tokens = new Set<string>();
    let page = await client.listTasks({ ...filter, pageToken: flags.pageToken }, call);
    for (;;) {
      for (const task of page.tasks) {
        if (output === "text") view.show({ task });
        else if (stream) printJson(task, { compact: true });
        else tasks.push(task);
      }
      const pageToken = page.nextPageToken;
      if (!flags.all || !pageToken) break;
      if (tokens.has(pageToken)) throw new A2AError("INVALID_AGENT_RESPONSE", "The agent's pages go round in a circle");
      tokens.add(pageToken);
      page = await client.listTasks({ ...filter, pageToken }, call);
    }
    if (output === "text") {
      view.out.field("Total", String(page.totalSize));
      view.out.field("Next page", page.nextPageToken);
    } else if (!stream) printJson({ ...page, tasks });
    else if (page.nextPageToken) note("There are more tasks. Add --all for them.");
    if (page.totalSize === 0 && !contextId && !client.card.securityRequirements?.length) {
      note("An agent without authentication may list tasks only within a --context-id.");
    }
  });
}

/** Only ISO 8601, since 01/02/2027 has two meanings. */
function timeOf(text: string): string {
  return orUsageError("--after must be a time such as 2027-01-31T12:00:00Z", () =>
    new Date(/^\d{4}-\d\d-\d\d/.test(text) ? text : "").toISOString(),
  );
}
