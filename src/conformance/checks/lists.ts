import { isObject } from "../../protocol/decode.ts";
import type { ListTasksResponse } from "../../protocol/schema-requests.ts";
import { failUnless, skipUnless } from "../assertions.ts";
import { type ConformanceCheck, must } from "../check.ts";
import { type Decoded, freshId, type Probe } from "../probe.ts";

async function listed(probe: Probe, request: object): Promise<Decoded<ListTasksResponse>> {
  const seen = await probe.ask("listTasks", { ...request, historyLength: 0 });
  skipUnless(seen.value.tasks.length > 0, "The agent lists no task to this caller");
  return seen;
}

export const LISTS: ConformanceCheck[] = [
  must("list-filter", "3.1.4", "A list has only the tasks that match", "Apply contextId and status", async (probe) => {
    const none = await probe.ask("listTasks", { contextId: freshId() });
    failUnless(none.value.tasks.length === 0, none.exchange, "It lists tasks of other contexts");
    failUnless(!none.value.nextPageToken, none.exchange, "The last page has a nextPageToken");
    const status = "TASK_STATE_REJECTED";
    const { value, exchange } = await probe.ask("listTasks", { status, pageSize: 5, historyLength: 0 });
    failUnless(
      value.tasks.every((task) => task.status.state === status),
      exchange,
      "It lists tasks in other states",
    );
  }),
  must(
    "list-order",
    "3.1.4",
    "A list has the latest status first",
    "Sort by status.timestamp, descending",
    async (probe) => {
      const { value, exchange } = await listed(probe, { pageSize: 10 });
      const times = value.tasks.map(({ status }) => Date.parse(status.timestamp ?? "")).filter(Number.isFinite);
      skipUnless(new Set(times).size > 1, "No two tasks differ in their time");
      failUnless(
        times.every((time, index) => time <= (times[index - 1] ?? time)),
        exchange,
        "An older task comes first",
      );
    },
  ),
  must(
    "list-artifacts",
    "3.1.4",
    "A list has no artifacts unless asked",
    "Leave the field out altogether",
    async (probe) => {
      const { exchange } = await listed(probe, { pageSize: 5 });
      const [page] = exchange.replies;
      const tasks: unknown[] = isObject(page) && Array.isArray(page.tasks) ? page.tasks : [];
      failUnless(
        !tasks.some((task) => isObject(task) && "artifacts" in task),
        exchange,
        "A task has the field artifacts",
      );
    },
  ),
  must(
    "list-pages",
    "3.1.4",
    "Pages keep to their size, and do not repeat",
    "Honour pageSize and pageToken",
    async (probe) => {
      const first = await listed(probe, { pageSize: 1 });
      const { tasks, nextPageToken: pageToken, totalSize } = first.value;
      failUnless(tasks.length === 1, first.exchange, `The page has ${tasks.length} tasks`);
      failUnless(pageToken || totalSize <= 1, first.exchange, "There are more tasks, but no nextPageToken");
      skipUnless(pageToken, "There is only one task");
      const { value, exchange } = await probe.ask("listTasks", { pageSize: 1, pageToken, historyLength: 0 });
      failUnless(value.tasks[0]?.id !== tasks[0]?.id, exchange, "The second page repeats the first");
    },
  ),
  must("list-invalid", "3.3.2", "A page size below zero is refused", "Answer with invalid params", (probe) =>
    probe.refuses(["INVALID_PARAMS"], "listTasks", { pageSize: -1 }),
  ),
];
