/** Pages of tasks: the agent's own or, where it lists none, those that were started from this console. */

import {
  isTerminal,
  type ListTasksRequest,
  type ListTasksResponse,
  type Message,
  type Task,
  textOf,
} from "../../../client/index.ts";
import { truncate } from "../../../protocol/index.ts";
import { ApiError, type CallTarget, callApi } from "../api.ts";

export interface TaskPage extends Omit<ListTasksResponse, "pageSize"> {
  /** They are the console's, not the agent's. */
  remembered?: boolean;
}

export type TaskQuery = Pick<ListTasksRequest, "status" | "contextId" | "statusTimestampAfter" | "pageToken"> & {
  pageSize: number;
};

const LOCAL_PAGE = "console-";
/** How many of the remembered tasks that have not ended are asked about, each time. */
const REFRESHED = 20;
const UNSUPPORTED = ["UNSUPPORTED_OPERATION", "METHOD_NOT_FOUND"];

export async function getTask(
  target: CallTarget,
  id: string,
  historyLength: number | undefined,
  signal?: AbortSignal,
): Promise<Task> {
  // The console's server has decoded the reply by the operation's schema.
  return (await callApi(
    "call",
    { ...target, operation: "getTask", request: { id, historyLength }, background: true },
    { signal },
  )) as Task;
}

export async function agentsPage(
  target: CallTarget,
  request: ListTasksRequest,
  signal: AbortSignal,
): Promise<TaskPage> {
  return (await callApi(
    "call",
    { ...target, operation: "listTasks", request, background: true },
    { signal },
  )) as TaskPage;
}

async function rememberedPage(target: CallTarget, query: TaskQuery, signal: AbortSignal): Promise<TaskPage> {
  const known = await callApi("remembered", { agent: target.agent }, { signal });
  const open = known.filter((task) => !isTerminal(task.status.state)).slice(0, REFRESHED);
  const fresh = await Promise.all(open.map((task) => getTask(target, task.id, 0, signal).catch(() => task)));
  const matches = known
    .map((task) => fresh[open.indexOf(task)] ?? task)
    .filter(({ status }) => !query.status || status.state === query.status)
    .filter(({ contextId }) => !query.contextId || contextId === query.contextId)
    .filter(({ status }) => !(Date.parse(status.timestamp ?? "") < Date.parse(query.statusTimestampAfter ?? "")));
  const start = Number(query.pageToken?.slice(LOCAL_PAGE.length) ?? 0);
  const end = start + query.pageSize;
  const nextPageToken = end < matches.length ? LOCAL_PAGE + end : "";
  return { tasks: matches.slice(start, end), totalSize: matches.length, nextPageToken, remembered: true };
}

/** Without history or artifacts, so that it is cheap to repeat. */
export async function listTasks(target: CallTarget, query: TaskQuery, signal: AbortSignal): Promise<TaskPage> {
  if (query.pageToken?.startsWith(LOCAL_PAGE)) return rememberedPage(target, query, signal);
  const page = await agentsPage(target, { ...query, historyLength: 0 }, signal).catch((error: unknown) => {
    if (error instanceof ApiError && UNSUPPORTED.includes(error.code)) return undefined;
    throw error;
  });
  if (page && (page.tasks.length > 0 || query.pageToken)) return page;
  // An empty page may mean that nothing matches, or that the agent shows this caller nothing at all.
  const listsAny = page && (await agentsPage(target, { pageSize: 1, historyLength: 0 }, signal)).tasks.length > 0;
  return listsAny ? page : rememberedPage(target, query, signal);
}

/** A message in one short line. */
export function gistOf(message: Message | undefined): string {
  const [part] = message?.parts ?? [];
  const gist = textOf(message) || part?.filename || (part?.data === undefined ? "" : JSON.stringify(part.data));
  return truncate(gist, 200).replace(/\s+/g, " ").trim();
}

/** What a task was first asked to do. */
export const subjectOf = (task: Task): string => gistOf(task.history?.find(({ role }) => role === "ROLE_USER"));

/** The subjects of a page's tasks, by id. History can be large, so it is fetched only if some task is not `known`. */
export async function subjectsOf(
  target: CallTarget,
  { query, page }: { query: TaskQuery; page: TaskPage },
  known: ReadonlyMap<string, string>,
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const subjects = new Map(known);
  const unknown = page.tasks.filter(({ id }) => !known.has(id));
  if (unknown.length > 0) {
    const whole = page.remembered
      ? Promise.all(unknown.map((task) => getTask(target, task.id, undefined, signal).catch(() => task)))
      : agentsPage(target, query, signal).then(
          ({ tasks }) => tasks,
          () => unknown,
        );
    for (const task of await whole) subjects.set(task.id, subjectOf(task));
  }
  const listed = new Set(page.tasks.map(({ id }) => id));
  return new Map([...subjects].filter(([id]) => listed.has(id)));
}
