import type { Content } from "../protocol/content.ts";
import { textOf } from "../protocol/content.ts";
import type { Duration } from "../protocol/duration.ts";
import type { StreamResponse, Task } from "../protocol/schema.ts";
import { stateInWords } from "../protocol/states.ts";

/** What `task.call` takes beside the content. */
export interface DelegationOptions {
  /** Passes the other agent's progress on as this task's. */
  progress?: boolean;
  /** Told each event as it arrives. A replay does not repeat them. */
  onEvent?: (event: StreamResponse) => unknown;
  /**
   * Answers the other agent's question. Without it, or when it gives `undefined`, this task's caller is asked. It is
   * part of the handler: a replay calls it again, and it may use `step` and `ask`.
   */
  onQuestion?: (task: Task) => Content | undefined | Promise<Content | undefined>;
  /** A conversation with that agent to go on with. */
  contextId?: string;
  referenceTaskIds?: string[];
  /** The message's metadata. */
  metadata?: Record<string, unknown>;
  acceptedOutputModes?: string[];
  /** How long one attempt may take, questions included. Then the other task is canceled, with a `TimeoutError` here. */
  timeout?: Duration;
  /** How many more attempts follow if the other task fails or times out, or its agent is out of reach. None by default. */
  retries?: number;
}

/** The other agent's task failed, was rejected or was canceled. */
export class DelegationError extends Error {
  override readonly name: string = "DelegationError";
  readonly task: Task;

  constructor(url: string, task: Task) {
    const why = textOf(task.status.message);
    super(`The task at ${url} ended as ${stateInWords(task.status.state)}${why && `: ${why}`}`);
    this.task = task;
  }
}
