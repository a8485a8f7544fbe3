import type { TaskFold } from "../../protocol/fold.ts";
import { jsonEqual } from "../../protocol/json.ts";
import type { Part, StreamResponse, Task } from "../../protocol/schema.ts";
import { isTerminal } from "../../protocol/states.ts";

/** What `all` has after `known`, or `undefined` if it does not begin with it. Some servers join chunks of text. */
function remainder(known: readonly Part[], all: readonly Part[]): Part[] | undefined {
  if (known.every((part, index) => jsonEqual(part, all[index]))) return all.slice(known.length);
  if ([...known, ...all].some((part) => part.text === undefined)) return undefined;
  const [before = "", now = ""] = [known, all].map((parts) => parts.map((part) => part.text).join(""));
  if (!now.startsWith(before)) return undefined;
  return now === before ? [] : [{ text: now.slice(before.length) }];
}

/** The events that take a reader who has seen `seen` to `task`, with no gap and no repeat. */
export function eventsBetween(seen: TaskFold, task: Task): StreamResponse[] {
  const ids = { taskId: task.id, contextId: task.contextId ?? "" };
  const last = isTerminal(task.status.state) && { lastChunk: true };
  const events: StreamResponse[] = [];
  for (const artifact of task.artifacts ?? []) {
    const known = seen.artifacts.get(artifact.artifactId);
    const parts = known && remainder(known.parts, artifact.parts);
    if (!parts) events.push({ artifactUpdate: { ...ids, artifact, ...last } });
    else if (parts.length > 0)
      events.push({ artifactUpdate: { ...ids, artifact: { ...artifact, parts }, append: true, ...last } });
  }
  const { state, message } = task.status;
  if (state !== seen.status.state || !jsonEqual(message, seen.status.message))
    events.push({ statusUpdate: { ...ids, status: task.status } });
  return events;
}
