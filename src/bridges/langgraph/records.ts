/** The results of a graph's steps. Later turns read them too, so a change here must still read the old form. */
import type { RecordedCommand } from "./commands.ts";
import { type Difference, fieldOf } from "./difference.ts";
import type { Pause } from "./isolated-node.ts";
import type { Place } from "./places.ts";

/** Tells these from the results of the handler's own steps. */
export const MARK = { langgraph: 1 } as const;

export interface Updated {
  readonly commands: RecordedCommand[];
}

/** What a turn's first step records beside the graph's input, since earlier tasks may be deleted before a replay. */
export interface Start {
  readonly threadId: string;
  /** How many earlier turns there were. */
  readonly turns: number;
  /** The state beside what those add up to. Its small values are here in any case. */
  readonly values: [path: string, key: string, value: Difference][];
  /** Whether it has what deleted tasks had added. */
  readonly isRestored?: true;
}

export function startIn(result: unknown): Start | undefined {
  // It was recorded as this type.
  return isUpdated(result) ? (fieldOf(result, "start") as Start | undefined) : undefined;
}

/** How the state at the end of a turn differs from what its updates add up to. */
export interface Corrected {
  readonly correction: Difference;
}

/** `key` is the idempotency key of a node's first step, which its steps after a pause keep. */
export type NodeResult = (Updated | { readonly pause: Pause; readonly key: string }) & {
  readonly place: Place;
  /** Whether a node, and not a tool, has called a model. */
  readonly hasModel?: true;
};

export function isUpdated(result: unknown): result is Updated {
  return fieldOf(result, "langgraph") === MARK.langgraph && fieldOf(result, "commands") !== undefined;
}

export function isCorrected(result: unknown): result is Corrected {
  return fieldOf(result, "langgraph") === MARK.langgraph && fieldOf(result, "correction") !== undefined;
}
