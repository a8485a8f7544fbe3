import type { Owner } from "./log.ts";

/** What a conversation has beside its tasks. */
export interface ContextStore {
  /** The id of the context's task that was made with `sole` and is not terminal, if there is one. */
  soleTask(context: Context): Promise<string | undefined>;
  /** A value that the context's tasks share. A key may hold any UTF-16. */
  contextValue(context: Context, key: string): Promise<string | undefined>;
  /**
   * Sets a value of this task's context, or deletes it, if the task has this fence. Says whether it had. A context's values
   * are deleted with its last task.
   */
  setContextValue(task: { id: string; fence: number }, key: string, value: string | undefined): Promise<boolean>;
}

/** One owner's conversation. */
export interface Context extends Owner {
  readonly contextId: string;
}
