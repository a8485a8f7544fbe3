import type { Task } from "../../protocol/schema.ts";
import type { GetTaskRequest } from "../../protocol/schema-requests.ts";
import type { Call } from "../../tasks/context.ts";
import { checkHistoryLength } from "../../tasks/request-checks.ts";
import { readerOf, viewFor } from "../access.ts";
import type { Core } from "../core.ts";

export async function getTask(core: Core, { id, historyLength }: GetTaskRequest, call: Call): Promise<Task> {
  checkHistoryLength(historyLength);
  const { head, view } = await viewFor(core, id, call, "read", { historyLength, artifacts: true });
  return view.shownTo(readerOf(call, head, view), historyLength);
}
