import type { UIMessageChunk } from "ai";
import type { ChatTask } from "./chat-task.ts";
import type { AgentUIMessage } from "./types.ts";

/** Events that come within this many milliseconds are drawn together, so a fast agent costs one render a frame. */
const FRAME = 16;

/** What the user is waiting for. Its task is known from the agent's first event. */
export interface Turn {
  task?: ChatTask;
}

export const nextTick = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));

/** Shows tasks in one chat of `useChat`. */
export abstract class View {
  readonly #changed = new Set<ChatTask>();
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** The turn that a resume goes on with, and that hears of every error. Unset if each request stands alone. */
  abstract readonly turn: Turn | undefined;

  /** The stream for a turn. @param base The message that `useChat` goes on with, if it does not begin a new one. */
  abstract open(turn: Turn, signal: AbortSignal | undefined, base?: AgentUIMessage): ReadableStream<UIMessageChunk>;

  /** Draws the turn's task as it stands, and ends the turn. */
  abstract end(turn: Turn, error?: unknown): Promise<void>;

  /** Takes a conversation that has been loaded. */
  abstract showEarlier(tasks: readonly ChatTask[]): void;

  /** What a resume gives if the latest task has ended or asks the user. */
  abstract showSettled(task: ChatTask, failure: Error | undefined): ReadableStream<UIMessageChunk> | null;

  /** The task of the chat's last reply. */
  abstract lastTaskId(): string | undefined;

  protected abstract show(task: ChatTask): Promise<void>;

  changed(task: ChatTask): void {
    this.#changed.add(task);
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      for (const each of this.#changed) void this.draw(each);
    }, FRAME);
  }

  /** For a task whose messages the chat has dropped. */
  forget(task: ChatTask): void {
    this.#changed.delete(task);
  }

  draw(task: ChatTask): Promise<void> {
    this.#changed.delete(task);
    return this.show(task);
  }
}
