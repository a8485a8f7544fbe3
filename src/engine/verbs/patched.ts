import type { PatchOptions } from "../../agent/durable-task.ts";
import type { Replay } from "../run/replay.ts";

export function patched(replay: Replay, name: string, { deprecated = false }: PatchOptions = {}): boolean {
  if (typeof name !== "string" || name === "") throw new TypeError("task.patched takes the name of a change");
  // It throws inside a step. Every call with one name is the same patch.
  replay.keys.next(`patched:${name}`);
  return replay.patched(`patch:${name}#1${replay.keys.path}`, deprecated);
}
