import { useLayoutEffect, useState } from "preact/hooks";
import {
  type AgentCard,
  type Content,
  isInterrupted,
  isTerminal,
  type Message,
  type StreamResponse,
  sendRequest,
  type Task,
} from "../../../client/index.ts";
import { type ApiCallOptions, type CallTarget, callApi } from "../api.ts";
import { reasonOf } from "../design/index.ts";
import { ConsoleTurn } from "./turn.ts";

/** Between two looks at a task that waits for someone else. */
const PAUSE = 2000;

/** An abort only ends the wait. The call that follows it throws. */
function waitOrAbort(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, signal.aborted ? 0 : ms);
    function end(): void {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    }
    signal.addEventListener("abort", end);
  });
}

/** A conversation with one agent. It lives in the page's memory, and goes on while another view is shown. */
export class Chat {
  card?: AgentCard;
  turns: ConsoleTurn[] = [];
  /** The task at its open question, and the turn that asked. It stays while an answer is on its way. */
  asked?: { task: Task; turn: ConsoleTurn };
  readonly draft: { text: string; files: File[] } = { text: "", files: [] };
  /** What each skill was last run with. */
  readonly inputs = new Map<string, unknown>();
  /** What was last chosen in the view's address. */
  choices: { skill?: string; via?: string } = {};
  onChange?: () => void;
  #isDrawing = false;

  /** Whether it is the agent's turn. */
  get isBusy(): boolean {
    const last = this.turns.at(-1);
    return last?.listening !== undefined && this.asked?.turn !== last;
  }

  /** The last turn that the agent took up. */
  get #answered(): ConsoleTurn | undefined {
    return this.turns.findLast(({ fold, reply }) => fold ?? reply);
  }

  /** The turn whose task has not ended. */
  get unfinished(): ConsoleTurn | undefined {
    const turn = this.#answered;
    return turn?.fold && !isTerminal(turn.fold.status.state) ? turn : undefined;
  }

  /** Answers the open question, or else starts a task in the conversation's context. */
  say(target: CallTarget, parts: Content, skillId?: string): Promise<void> {
    const contextId = (this.#answered?.fold ?? this.#answered?.reply)?.contextId;
    const metadata = skillId === undefined ? undefined : { skillId };
    const options = this.asked ? { task: this.asked.task } : { contextId, metadata };
    return this.send(target, sendRequest(parts, options).message);
  }

  send(target: CallTarget, message: Message): Promise<void> {
    this.turns.at(-1)?.listening?.abort();
    const turn = new ConsoleTurn(message, this.#answered?.fold);
    this.turns.push(turn);
    return this.#listen(target, turn, (options) => callApi("stream", { ...target, request: { message } }, options));
  }

  /** Sends the last message again under the same id or, if it started a task, follows that. */
  retry(target: CallTarget, turn: ConsoleTurn): Promise<void> {
    if (turn.fold) return this.catchUp(target);
    return this.#listen(target, turn, (options) =>
      callApi("stream", { ...target, request: { message: turn.sent } }, options),
    );
  }

  /** A waiting task may have been answered or canceled elsewhere. */
  async catchUp(target: CallTarget): Promise<void> {
    const turn = this.unfinished;
    if (!turn?.fold || this.turns.at(-1)?.listening) return;
    const params = { ...target, taskId: turn.fold.id, background: true };
    await this.#listen(target, turn, (options) => callApi("follow", params, options));
  }

  /** Cancels the task. Before the agent has named one, it can only stop waiting. */
  async cancel(target: CallTarget): Promise<void> {
    const turn = this.unfinished;
    if (!turn?.fold) return this.turns.at(-1)?.listening?.abort();
    try {
      const request = { id: turn.fold.id };
      // The server has checked the reply against the operation's shape.
      const task = (await callApi("call", { ...target, operation: "cancelTask", request })) as Task;
      turn.fold.setStatus(task.status);
      turn.failure = undefined;
      if (isTerminal(task.status.state)) this.turns.at(-1)?.listening?.abort();
      this.#noteQuestion(turn);
    } catch (error) {
      turn.failure = `The task was not canceled. ${reasonOf(error)}`;
    }
    this.changed(turn);
  }

  /** Starts another conversation. A task at work goes on. */
  reset(): void {
    for (const turn of this.turns) turn.listening?.abort();
    this.turns = [];
    this.asked = undefined;
    this.changed();
  }

  /** However many events arrive, the view is drawn once a frame. */
  changed(turn?: ConsoleTurn): void {
    if (turn) turn.revision++;
    if (this.#isDrawing) return;
    this.#isDrawing = true;
    requestAnimationFrame(() => {
      this.#isDrawing = false;
      this.onChange?.();
    });
  }

  async #listen(
    target: CallTarget,
    turn: ConsoleTurn,
    open: (options: ApiCallOptions<"stream">) => Promise<unknown>,
  ): Promise<void> {
    turn.listening?.abort();
    const listening = new AbortController();
    Object.assign(turn, { listening, failure: undefined });
    this.changed(turn);
    const onEvent = (event: StreamResponse): void => {
      turn.apply(event);
      // The first snapshot after an answer may still show the question that was answered.
      const isOpen = event.statusUpdate && isInterrupted(event.statusUpdate.status.state);
      if (isOpen || this.asked?.turn === turn) this.#noteQuestion(turn);
      this.changed(turn);
    };
    try {
      const options = { signal: listening.signal, onEvent };
      await open(options);
      while (turn.fold && turn.waitsForOthers) {
        await waitOrAbort(PAUSE, listening.signal);
        await callApi("follow", { ...target, taskId: turn.fold.id, background: true }, options);
      }
    } catch (error) {
      if (!listening.signal.aborted) turn.failure = reasonOf(error);
      else if (!turn.fold) turn.failure = "You stopped waiting. The agent may have the message.";
    }
    if (turn.listening === listening) turn.listening = undefined;
    if (turn === this.#answered) this.#noteQuestion(turn);
    this.changed(turn);
  }

  #noteQuestion(turn: ConsoleTurn): void {
    const { fold } = turn;
    const isAsking = fold && isInterrupted(fold.status.state) && !turn.waitsForOthers;
    this.asked = isAsking ? { task: fold.snapshot(0), turn } : undefined;
  }
}

const chats = new Map<string, Chat>();

/** The conversation with an agent. The one component that calls this is drawn again when it changes. */
export function useChat(agent: string): Chat {
  const chat = chats.get(agent) ?? new Chat();
  chats.set(agent, chat);
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    chat.onChange = () => redraw({});
    return () => {
      chat.onChange = undefined;
    };
  }, [chat]);
  return chat;
}
