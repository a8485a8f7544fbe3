import type { UIMessageChunk } from "ai";
import type { ChatTask } from "./chat-task.ts";
import { messagesOf } from "./messages.ts";
import { ReplyStream } from "./reply-stream.ts";
import type { AgentUIMessage, UIPart } from "./types.ts";
import { nextTick, type Turn, View } from "./view.ts";

const TAKEN_BACK =
  "The agent has changed this answer. Call resumeStream() to show it as it is now, or use transport.attach(), which does that.";

interface Request {
  readonly turn: Turn;
  readonly stream: ReplyStream;
  readonly base: AgentUIMessage | undefined;
  /** The chat no longer has its message. It ends with the next request, since any end makes the status "ready". */
  isDropped?: boolean;
}

const unclicked = (part: UIPart): UIPart =>
  "toolCallId" in part && part.state === "approval-responded"
    ? { ...part, state: "approval-requested", approval: { id: part.approval.id } }
    : part;

/** For a chat that is not attached: each request's stream adds to one message, and nothing else can be changed. */
export class StreamView extends View {
  readonly turn = undefined;
  readonly #onAbort: () => void;
  /** Those that are open, oldest first. Of several for one task, the last one shows it. */
  #requests: Request[] = [];
  #lastTaskId: string | undefined;

  /** @param onAbort Called when `useChat` gives up a request, on `stop` or an unmount. */
  constructor(onAbort: () => void) {
    super();
    this.#onAbort = onAbort;
  }

  open(turn: Turn, signal: AbortSignal | undefined, base?: AgentUIMessage): ReadableStream<UIMessageChunk> {
    const onAbort = (): void => {
      for (const { stream } of this.#take(() => true)) stream.abort();
      this.#onAbort();
    };
    const stream = new ReplyStream({ base, signal, onAbort });
    this.#requests.push({ turn, stream, base });
    if (turn.task) void this.draw(turn.task);
    return stream.readable;
  }

  showEarlier(): void {}

  /** The chat may have half of this reply, or none of it. One with the same id takes the place of what it has. */
  showSettled(task: ChatTask, failure: Error | undefined): ReadableStream<UIMessageChunk> | null {
    // It must not seem to answer what the user has said in the meantime.
    if (this.#requests.some(({ turn }) => !turn.task)) return null;
    const turn = { task };
    const stream = this.open(turn, undefined);
    void this.end(turn, failure);
    return stream;
  }

  lastTaskId(): string | undefined {
    return this.#lastTaskId;
  }

  override forget(task: ChatTask): void {
    super.forget(task);
    for (const request of this.#requests) if (request.turn.task === task) request.isDropped = true;
  }

  protected async show(task: ChatTask): Promise<void> {
    const stream = this.#requests.findLast(({ turn }) => turn.task === task)?.stream;
    if (!stream) return;
    this.#lastTaskId = task.fold.id;
    if (!stream.show(messagesOf(task).reply)) await this.end({ task });
  }

  async end(turn: Turn, error?: unknown): Promise<void> {
    const { task } = turn;
    const earlier = this.#take((request) => (task ? request.turn.task === task : request.turn === turn));
    const last = earlier.pop();
    if (!last) return;
    earlier.push(...this.#take(({ isDropped }) => isDropped === true));
    const { stream, base } = last;
    if (task) this.#lastTaskId = task.fold.id;
    // A click that did not reach the agent gets its buttons back.
    const reply = task ? messagesOf(task).reply : base && { ...base, parts: base.parts.map(unclicked) };
    const isShown = !reply || stream.show(reply);
    await stream.read;
    // The earlier streams end first, so that the last one decides the status.
    for (const request of earlier) request.stream.abort();
    if (earlier.length > 0) await nextTick();
    if (error === undefined && isShown) stream.finish();
    else stream.fail(error ?? new Error(TAKEN_BACK));
  }

  #take(isTaken: (request: Request) => boolean): Request[] {
    const taken = this.#requests.filter(isTaken);
    this.#requests = this.#requests.filter((request) => !taken.includes(request));
    return taken;
  }
}
