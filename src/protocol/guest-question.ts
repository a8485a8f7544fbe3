/** A question that the task's owner cannot answer, for whatever shows questions to a caller. */
import type { Task } from "./schema.ts";
import type { ListTasksRequest, ListTasksResponse } from "./schema-requests.ts";
import { asksGuest } from "./states.ts";

/** For the task's owner. */
export const WAITS_FOR_OTHERS = "The task waits for someone else to answer, such as an approver.";
/** For a reader who may be the owner or the guest. */
export const NOT_FOR_OWNER =
  "The task's owner cannot answer this question. It is for someone else, such as an approver.";

/** A peer could give pages without end. */
const PAGES = 10;

type List = (request: ListTasksRequest) => Promise<Pick<ListTasksResponse, "tasks" | "nextPageToken">>;

/**
 * Whether the task waits at a question that this caller cannot answer. A task does not say whose it is, but only its
 * owner finds it in a list. A caller who cannot list, as in A2A 0.3, may try to answer: the agent decides.
 */
export async function waitsForOthers(task: Pick<Task, "id" | "contextId" | "status">, list: List): Promise<boolean> {
  if (!asksGuest(task.status)) return false;
  const request: ListTasksRequest = { contextId: task.contextId, historyLength: 0, pageSize: 100 };
  for (let count = 0; count < PAGES; count++) {
    const page = await list(request).catch(() => undefined);
    if (page?.tasks.some(({ id }) => id === task.id)) return true;
    if (!page?.nextPageToken) break;
    request.pageToken = page.nextPageToken;
  }
  return false;
}
