import type { UIMessageChunk } from "ai";
import type { ChatTask } from "./chat-task.ts";
import { conversationOf, merge, messagesOf } from "./messages.ts";
import { ReplyStream } from "./reply-stream.ts";
import type { AgentUIMessage, ChatHelpers } from "./types.ts";
import { nextTick, type Turn, View } from "./view.ts";

/**
 * The latest turn's reply goes to `useChat` as a stream, and all else through `setMessages`. When a reply loses something,
 * the view has `useChat` resume, since a resumed stream builds its message from nothing.
 */
export class AttachedView extends View {
  readonly #chat: ChatHelpers;
  readonly #onAbort: () => void;
  #turn: Turn | undefined;
  #stream: ReplyStream | undefined;
  /** Streams that another has replaced. They end with the last one, since any end makes the chat's status "ready". */
  #replaced: ReplyStream[] = [];

  /** @param onAbort Called when `useChat` gives up the turn, on `stop` or an unmount. */
  constructor(chat: ChatHelpers, onAbort: () => void) {
    super();
    this.#chat = chat;
    this.#onAbort = onAbort;
  }

  get turn(): Turn | undefined {
    return this.#turn;
  }

  /** The stream for a turn, in place of any before it. */
  open(turn: Turn, signal: AbortSignal | undefined, base?: AgentUIMessage): ReadableStream<UIMessageChunk> {
    this.#replaceStream();
    const onAbort = (): void => {
      if (this.#stream !== stream) return;
      this.#turn = this.#stream = undefined;
      this.#endReplaced();
      this.#onAbort();
    };
    const stream = new ReplyStream({ base, signal, onAbort });
    this.#turn = turn;
    this.#stream = stream;
    if (turn.task) stream.show(messagesOf(turn.task).reply);
    return stream.readable;
  }

  /** Puts a conversation after the page's own greeting, and before what the user has said while it was loaded. */
  showEarlier(tasks: readonly ChatTask[]): void {
    const fresh = conversationOf(tasks);
    this.#chat.setMessages((shown) => {
      const firstSaid = shown.findIndex(({ role }) => role === "user");
      return merge(shown, fresh, firstSaid < 0 ? shown.length : firstSaid);
    });
  }

  showSettled(_task: ChatTask, failure: Error | undefined): null {
    if (failure) throw failure;
    return null;
  }

  lastTaskId(): string | undefined {
    let shown: AgentUIMessage[] = [];
    this.#chat.setMessages((messages) => (shown = messages));
    return shown.findLast(({ role }) => role === "assistant")?.metadata?.taskId;
  }

  protected async show(task: ChatTask): Promise<void> {
    const { earlier, reply } = messagesOf(task);
    if (this.#turn?.task === task) {
      if (this.#stream?.show(reply) === false) {
        this.#replaceStream();
        void this.#chat.resumeStream();
      }
      await this.#stream?.read;
    }
    // Also for the reply, since AI SDK 6 has no chunk for a file's name or an approval's verdict.
    this.#chat.setMessages((shown) => merge(shown, [...earlier, reply], shown.length));
  }

  /** Draws the turn's task as it stands, and ends the turn unless a later one has begun. */
  async end(turn: Turn, error?: unknown): Promise<void> {
    if (turn.task) await this.draw(turn.task);
    if (this.#turn !== turn) return;
    // The replaced streams end first, so that the last one decides the status.
    if (this.#endReplaced()) await nextTick();
    if (this.#turn !== turn) return;
    const stream = this.#stream;
    this.#turn = this.#stream = undefined;
    if (error === undefined) stream?.finish();
    else stream?.fail(error);
  }

  #replaceStream(): void {
    if (this.#stream) this.#replaced.push(this.#stream);
    this.#stream = undefined;
  }

  #endReplaced(): boolean {
    const replaced = this.#replaced.splice(0);
    for (const stream of replaced) stream.abort();
    return replaced.length > 0;
  }
}
