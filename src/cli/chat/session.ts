import {
  type Client,
  type Content,
  isInterrupted,
  isTerminal,
  isTransient,
  type StreamResponse,
  type Task,
} from "../../client/node.ts";
import { sameQuestion, waitsForOthers } from "../../protocol/index.ts";
import { backoffDelay, pause } from "../../toolkit/index.ts";
import type { CallSettings } from "../calling/with-agent.ts";
import { messageOf } from "../errors.ts";

/** The least and the most time between two looks at a task that waits for someone else. */
const POLL_BACKOFF = { initial: 100, max: 2000, factor: 1.25 };

/** The context and the task of a chat, carried from turn to turn, and the canceling of that task. */
export class ChatSession {
  contextId: string | undefined;
  /** The latest task's ids and status. */
  task: Task | undefined;
  readonly #client: Client;
  readonly #call: CallSettings;
  /** Is told when the running turn has a task. */
  #onTask: (() => void) | undefined;
  #leaving: AbortController | undefined;

  constructor(client: Client, call: CallSettings, { contextId, task }: { contextId?: string; task?: Task }) {
    this.#client = client;
    this.#call = call;
    this.contextId = contextId ?? task?.contextId;
    this.task = task;
  }

  /** The task, if it waits for an answer. */
  get waiting(): Task | undefined {
    return this.task && isInterrupted(this.task.status.state) ? this.task : undefined;
  }

  /** Whether the task waits for an answer that this caller cannot give. */
  async waitsForOthers(): Promise<boolean> {
    const task = this.waiting;
    return task !== undefined && waitsForOthers(task, (request) => this.#client.listTasks(request, this.#call));
  }

  /** Polls until the task has left its question, which may take days. `signal` ends the wait, and throws its reason. */
  async untilAnswered(signal?: AbortSignal): Promise<void> {
    const asking = this.waiting;
    const call = { ...this.#call, signal: AbortSignal.any([this.#call.signal, ...(signal ? [signal] : [])]) };
    // A cancel replaces the task.
    for (let polls = 0; asking && this.task === asking; polls++) {
      await pause(backoffDelay(POLL_BACKOFF, polls), call.signal);
      const { status } = await this.#client.getTask({ id: asking.id, historyLength: 0 }, call).catch((error) => {
        if (call.signal.aborted || !isTransient(error)) throw error;
        return asking;
      });
      if (!sameQuestion(status, asking.status)) return;
    }
  }

  /** Says something or, without content, follows the task that waits, until it ends or asks. */
  async take(content: Content | undefined, show: (event: StreamResponse) => void): Promise<void> {
    const task = this.waiting;
    // It was canceled meanwhile.
    if (content === undefined && !task) return;
    this.task = task;
    const leaving = new AbortController();
    this.#leaving = leaving;
    const call = { ...this.#call, signal: AbortSignal.any([this.#call.signal, leaving.signal]) };
    const events =
      content === undefined && task
        ? this.#client.follow(task.id, { ...call, stopAtAnyQuestion: true })
        : this.#client.stream(content ?? "", { ...call, task, contextId: this.contextId });
    try {
      for await (const event of events) {
        const { task: whole, statusUpdate: update, message } = event;
        if (whole) this.task = whole;
        else if (update) this.task = { id: update.taskId, contextId: update.contextId, status: update.status };
        this.contextId = (whole ?? update ?? message)?.contextId || this.contextId;
        show(event);
        if (this.task) this.#onTask?.();
        // A stream may stay open while its task waits for an authorization.
        if (update && isInterrupted(update.status.state)) break;
      }
    } catch (error) {
      if (!leaving.signal.aborted) throw error;
    } finally {
      this.#leaving = undefined;
      this.#onTask?.();
    }
  }

  /** Cancels the task, as soon as its id is known, and ends the turn. Gives why not, if the agent refuses. */
  async cancel(): Promise<string | undefined> {
    const leaving = this.#leaving;
    if (!this.task && leaving) {
      await new Promise<void>((known) => {
        this.#onTask = known;
      });
    }
    if (!this.task || isTerminal(this.task.status.state)) return undefined;
    try {
      const task = await this.#client.cancelTask({ id: this.task.id }, this.#call);
      if (task.id === this.task?.id) this.task = task;
      if (isTerminal(task.status.state)) leaving?.abort();
      return undefined;
    } catch (error) {
      return `Cannot cancel the task: ${messageOf(error)}`;
    }
  }

  /** After an error, learns whether the task still waits. If the agent is out of reach, it is taken to. */
  async refresh(): Promise<void> {
    const task = this.waiting;
    if (!task) return;
    this.task = await this.#client
      .getTask({ id: task.id }, { ...this.#call, retry: false })
      .catch((error) => (error?.code === "TASK_NOT_FOUND" ? undefined : task));
  }
}
