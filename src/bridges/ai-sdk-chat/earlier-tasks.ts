import { A2AError, type CallOptions, type Client, type ErrorCode, type Task } from "../../client/index.ts";
import { noteOn } from "./notes.ts";

/** How many of a conversation's latest tasks are loaded. */
const LIMIT = 500;

const hasCode = (error: unknown, ...codes: ErrorCode[]): boolean =>
  error instanceof A2AError && codes.includes(error.code);

async function list(client: Client, contextId: string, call: CallOptions): Promise<Task[]> {
  const tasks: Task[] = [];
  let pageToken: string | undefined;
  do {
    const page = await client.listTasks({ contextId, includeArtifacts: true, pageSize: 100, pageToken }, call);
    tasks.push(...page.tasks);
    pageToken = page.tasks.length > 0 ? page.nextPageToken : undefined;
  } while (pageToken && tasks.length < LIMIT);
  // An agent that ignores the filter must not put other conversations into this one.
  return inOrderOfStart(tasks.filter((task) => task.contextId === contextId));
}

/** A list has the latest status first, so a slow task can be ahead of one that began after it. */
function inOrderOfStart(listed: Task[]): Task[] {
  const unplaced = new Map<unknown, Task>(listed.map((task) => [task.id, task]));
  function withThoseBefore(task: Task | undefined): Task[] {
    if (!task || !unplaced.delete(task.id)) return [];
    return [...withThoseBefore(unplaced.get(noteOn(task.history?.[0])?.after)), task];
  }
  return listed.toReversed().flatMap(withThoseBefore);
}

/** A conversation's tasks, oldest first. From an agent that lists none, only the one that the chat already shows. */
export async function earlierTasks(
  client: Client,
  contextId: string | undefined,
  lastShown: string | undefined,
  call: CallOptions,
): Promise<Task[]> {
  try {
    const tasks = contextId === undefined ? [] : await list(client, contextId, call);
    if (tasks.length > 0) return tasks;
  } catch (error) {
    if (!hasCode(error, "UNSUPPORTED_OPERATION", "METHOD_NOT_FOUND")) throw error;
  }
  try {
    return lastShown === undefined ? [] : [await client.getTask({ id: lastShown }, call)];
  } catch (error) {
    if (!hasCode(error, "TASK_NOT_FOUND")) throw error;
    return [];
  }
}
