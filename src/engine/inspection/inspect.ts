import { taskNotFound } from "../../protocol/errors.ts";
import { isUuid } from "../../protocol/repeats.ts";
import type { Head, Store } from "../../store/ports/index.ts";
import { type Entry, toEvent } from "../../tasks/entries.ts";
import { pagesAfter } from "../../tasks/read.ts";
import { decodeRow } from "../../tasks/rows.ts";
import { TaskViews, WHOLE } from "../../tasks/views.ts";
import { partsOfReceiver } from "../../tasks/webhooks/receiver.ts";
import { CALLBACK_PATH } from "../verbs/waits.ts";
import { timelineOf } from "./timeline.ts";
import type { DelegatedTask, TaskInspection } from "./types.ts";

/** How many tasks of one tree are read. */
const MAX_TASKS = 200;
const UUID = "[\\da-f]{8}(?:-[\\da-f]{4}){3}-[\\da-f]{12}";
const CALLBACK = new RegExp(`(${CALLBACK_PATH}${UUID}/)${UUID}`, "g");

/** @param names The names of the agents that may be looked into, by their ids. */
export async function inspect(
  store: Store,
  names: ReadonlyMap<string, string>,
  taskId: string,
): Promise<TaskInspection> {
  const views = new TaskViews(store);
  const seen = new Set<string>();
  const tokens = new Set<string | undefined>();

  async function read(id: string): Promise<TaskInspection | undefined> {
    if (!isUuid(id) || seen.has(id) || seen.size >= MAX_TASKS) return undefined;
    seen.add(id);
    const [head] = await store.heads([id]);
    const agent = head && names.get(head.agent);
    if (!head || agent === undefined) return undefined;
    const [view] = await views.of([head], WHOLE);
    if (!view) return undefined;
    const entries = await entriesOf(store, head);
    for (const entry of entries) if ("wait" in entry) tokens.add(entry.wait.token);
    const webhooks = (await store.webhooks(id)).map(({ id: hook, receiver, position, failures, failingSince }) => ({
      id: hook,
      origin: partsOfReceiver(receiver).origin,
      position,
      pending: entries.filter((entry, index) => index >= position && toEvent(entry, index + 1, id, "")).length,
      failures,
      failingSince: failingSince || undefined,
    }));
    const timeline = timelineOf(entries);
    const delegated: DelegatedTask[] = [];
    for (const event of timeline) {
      if (event.kind === "delegation")
        delegated.push({ url: event.url, taskId: event.taskId, inspection: await read(event.taskId) });
    }
    return { agent, task: view.fold.snapshot(), timeline, webhooks, delegated };
  }

  const inspection = await read(taskId);
  if (!inspection) throw taskNotFound(taskId);
  // A handler may have put a callback's address anywhere, and may have relayed that of an agent elsewhere.
  const text = JSON.stringify(inspection).replace(new RegExp(UUID, "g"), (id) => (tokens.has(id) ? "[hidden]" : id));
  return JSON.parse(text.replace(CALLBACK, "$1[hidden]"));
}

/** A log up to this head, without the contents that a timeline leaves out. */
async function entriesOf(store: Store, { id, position }: Head): Promise<Entry[]> {
  const entries: Entry[] = [];
  for await (const { rows } of pagesAfter(store, id, 0)) {
    for (const row of rows) {
      if (row.position > position) return entries;
      for (const entry of decodeRow(row).entries) entries.push(withoutContents(entry));
    }
  }
  return entries;
}

function withoutContents(entry: Entry): Entry {
  if ("outcome" in entry) return { outcome: { ...entry.outcome, value: undefined } };
  return "artifact" in entry ? { ...entry, artifact: { ...entry.artifact, parts: [] } } : entry;
}
