import type { TaskFold } from "../../protocol/fold.ts";
import { waitsForOthers } from "../../protocol/guest-question.ts";
import type { FollowOptions } from "../calls/options.ts";
import type { Client } from "../client.ts";

/** A task's owner never changes, so it is looked up once for each call of `follow`. */
const owned = new WeakSet<TaskFold>();

/** Whether `follow` goes on past the question to a guest at which its task waits. */
export async function outlastsQuestion(
  client: Client,
  task: TaskFold,
  { stopAtAnyQuestion, ...call }: FollowOptions,
): Promise<boolean> {
  if (stopAtAnyQuestion) return false;
  if (!owned.has(task) && (await waitsForOthers(task, (request) => client.listTasks(request, call)))) owned.add(task);
  call.signal?.throwIfAborted();
  return owned.has(task);
}
