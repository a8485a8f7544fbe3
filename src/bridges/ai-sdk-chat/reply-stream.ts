/** One assistant's message as the chunks that `useChat` reads. */
import type { UIMessageChunk } from "ai";
import { jsonEqual } from "../../protocol/index.ts";
import type { AgentUIMessage, UIPart } from "./types.ts";

/** The chunks that add a part. Text and tool calls begin empty, and `changes` takes them further. */
function additions(part: UIPart, id: string): UIMessageChunk[] | undefined {
  if (part.type === "text")
    return [{ type: "text-start", id }, ...(changes({ type: "text", text: "", state: "streaming" }, part, id) ?? [])];
  if (part.type === "file" || "data" in part) return [{ ...part }];
  if (!("toolCallId" in part) || part.type === "dynamic-tool") return undefined;
  const { type, toolCallId, input, providerExecuted } = part;
  return [
    { type: "tool-input-available", toolName: type.slice("tool-".length), toolCallId, input, providerExecuted },
    { type: "tool-approval-request", toolCallId, approvalId: toolCallId },
    ...(part.state === "approval-requested" ? [] : stateOf(part)),
  ];
}

function stateOf(part: Extract<UIPart, { toolCallId: string }>): UIMessageChunk[] {
  const { toolCallId } = part;
  if (part.state === "approval-requested")
    return [{ type: "tool-approval-request", toolCallId, approvalId: toolCallId }];
  if (part.state === "output-available") return [{ type: "tool-output-available", toolCallId, output: part.output }];
  return part.state === "output-denied" ? [{ type: "tool-output-denied", toolCallId }] : [];
}

/** The chunks that turn one part into another, if any can. */
function changes(from: UIPart, to: UIPart, id: string): UIMessageChunk[] | undefined {
  if (from.type === "text" && to.type === "text") {
    if (from.state !== "streaming") return from.text === to.text ? [] : undefined;
    if (!to.text.startsWith(from.text)) return undefined;
    const delta = to.text.slice(from.text.length);
    const more: UIMessageChunk[] = delta ? [{ type: "text-delta", id, delta }] : [];
    return to.state === "streaming" ? more : [...more, { type: "text-end", id }];
  }
  if ("toolCallId" in from && "toolCallId" in to && from.toolCallId === to.toolCallId)
    return from.state === to.state ? [] : stateOf(to);
  // A chunk of AI SDK 6 has no name for its file.
  if (from.type === "file" && to.type === "file") return from.url === to.url ? [] : undefined;
  return jsonEqual(from, to) ? [] : undefined;
}

interface ReplyStreamOptions {
  /** The message that `useChat` goes on with, if it does not begin a new one. */
  readonly base?: AgentUIMessage;
  readonly signal?: AbortSignal;
  /** `useChat` has stopped reading. */
  readonly onAbort: () => void;
}

export class ReplyStream {
  readonly readable: ReadableStream<UIMessageChunk>;
  /** Unset once the stream has ended. */
  #controller: ReadableStreamDefaultController<UIMessageChunk> | undefined;
  /** The message as `useChat` has it from this stream. */
  #shown: AgentUIMessage | undefined;
  #read = Promise.resolve();
  #onRead: (() => void) | undefined;

  constructor({ base, signal, onAbort }: ReplyStreamOptions) {
    // A new stream cannot add to a text that an earlier one began.
    const parts = base?.parts.map((part) => (part.type === "text" ? { ...part, state: "done" as const } : part));
    this.#shown = base && parts && { ...base, parts };
    const abort = (): void => {
      if (!this.#controller) return;
      this.abort();
      onAbort();
    };
    const start = (controller: ReadableStreamDefaultController<UIMessageChunk>): void => {
      this.#controller = controller;
    };
    // With no buffer to fill, `pull` is called only when the reader wants more than there is.
    this.readable = new ReadableStream({ start, pull: () => this.#onRead?.(), cancel: abort }, { highWaterMark: 0 });
    signal?.addEventListener("abort", abort, { once: true });
  }

  /** Settles when `useChat` has taken every chunk so far, or the stream has ended. */
  get read(): Promise<void> {
    return this.#read;
  }

  /** Sends what the reply has gained. Chunks cannot take anything back: if it has lost something, this gives false. */
  show(reply: AgentUIMessage): boolean {
    const shown = this.#shown;
    if (shown && (shown.id !== reply.id || shown.parts.length > reply.parts.length)) return false;
    const messageMetadata = reply.metadata;
    const chunks: UIMessageChunk[] = [];
    if (!shown) chunks.push({ type: "start", messageId: reply.id, messageMetadata });
    else if (!jsonEqual(shown.metadata, messageMetadata)) chunks.push({ type: "message-metadata", messageMetadata });
    const parts: UIPart[] = [];
    for (const [index, part] of reply.parts.entries()) {
      const before = shown?.parts[index];
      const more = before ? changes(before, part, `${index}`) : additions(part, `${index}`);
      if (!more) return false;
      chunks.push(...more);
      // A text that has ended stays so, though its task goes on.
      parts.push(before?.type === "text" && before.state === "done" ? before : part);
    }
    this.#shown = { ...reply, parts };
    if (chunks.length === 0 || !this.#controller) return true;
    const earlier = this.#onRead;
    this.#read = new Promise((resolve) => {
      this.#onRead = () => {
        this.#onRead = undefined;
        earlier?.();
        resolve();
      };
    });
    for (const chunk of chunks) this.#controller.enqueue(chunk);
    return true;
  }

  finish(): void {
    this.#controller?.enqueue({ type: "finish", finishReason: "stop" });
    this.#controller?.close();
    this.#controller = undefined;
  }

  fail(error: unknown): void {
    this.#controller?.error(error);
    this.#controller = undefined;
    this.#onRead?.();
  }

  /** `useChat` takes this for a request that was given up, and not for an error. */
  abort(): void {
    this.fail(new DOMException("The request was given up", "AbortError"));
  }
}
