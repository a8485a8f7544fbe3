import type { Message } from "../../protocol/schema.ts";

/** The message metadata that counts the delegations which led to a task. */
export const DEPTH_KEY = "urn:holdfast:depth";

export function depthOf({ metadata }: Message): number {
  return Math.max(Number(metadata?.[DEPTH_KEY]) || 0, 0);
}
