/** The messages in a graph's state. */
import { AIMessage, BaseMessage, type ContentBlock, HumanMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import type { Message } from "../../index.ts";
import { isObject, jsonEqual, toBase64 } from "../../protocol/index.ts";
import { type Input, inputsOf } from "../agent-loop/index.ts";
import { fieldOf } from "./difference.ts";
import { copyOf } from "./values.ts";

export function messagesIn(state: unknown): BaseMessage[] {
  const messages = fieldOf(state, "messages");
  return Array.isArray(messages) ? messages.filter((message) => BaseMessage.isInstance(message)) : [];
}

/** The calls of the model's latest message that have no result yet. */
export function openCalls(messages: readonly BaseMessage[]): ToolCall[] {
  const index = messages.findLastIndex((message) => AIMessage.isInstance(message));
  const answered = new Set(messages.slice(index + 1).map(callIdOf));
  return callsOf(messages[index]).filter(({ id }) => id === undefined || !answered.has(id));
}

function callsOf(message: unknown): ToolCall[] {
  return (AIMessage.isInstance(message) && message.tool_calls) || [];
}

/** A reducer that only concatenates leaves a plain object as it is. */
function callIdOf(message: unknown): unknown {
  return isObject(message) ? message.tool_call_id : undefined;
}

/** Whether the model has tried to call tools, and none of the arguments were JSON. */
export function isGarbled(message: unknown): boolean {
  return AIMessage.isInstance(message) && !message.tool_calls?.length && !!message.invalid_tool_calls?.length;
}

/** Tells the model why a call has no result. */
export function noResult({ id = "", name }: Pick<ToolCall, "id" | "name">, content: string): ToolMessage {
  return new ToolMessage({ tool_call_id: id, name, content, status: "error" });
}

/** Puts a result straight after each call, if any has none. A provider would otherwise refuse every later turn. */
export function pairCalls(
  messages: readonly unknown[],
  makeResult: (call: ToolCall, by: BaseMessage) => ToolMessage,
): readonly unknown[] {
  const paired: unknown[][] = [];
  const results = new Map<unknown, unknown>();
  let isBroken = false;
  // From the end, since a provider may use an id again.
  for (const message of messages.toReversed()) {
    const calls = callsOf(message);
    if (callIdOf(message) !== undefined) results.set(callIdOf(message), message);
    else if (!AIMessage.isInstance(message)) paired.push([message]);
    else if (isGarbled(message)) isBroken ||= !message.invalid_tool_calls?.every(({ id }) => results.has(id));
    else {
      isBroken ||= calls.some(({ id }) => !results.has(id));
      paired.push([message, ...calls.map((call) => results.get(call.id) ?? makeResult(call, message))]);
      for (const { id } of calls) results.delete(id);
    }
  }
  return isBroken ? paired.reverse().flat() : messages;
}

/**
 * The caller's messages. In the state, and so in the journal, a file is only its name. Its bytes are put in for each step, so
 * they are not stored again, and a replay fetches nothing.
 */
export class UserMessages {
  readonly #withFiles = new Map<string, Message>();
  readonly #read: (message: Message) => Promise<Input[]>;

  constructor(read: (message: Message) => Promise<Input[]>) {
    this.#read = read;
  }

  add(taskId: string, message: Message): HumanMessage {
    const id = `${taskId}/${message.messageId}`;
    if (message.parts.some(({ raw, url }) => (raw ?? url) !== undefined)) this.#withFiles.set(id, message);
    return new HumanMessage({ id, content: withoutFiles(message) });
  }

  /** Gives a function that copies a part of this state, with the files in it. */
  async filesFor(state: unknown): Promise<<T>(value: T) => T> {
    const contents = new Map<string | undefined, { named: unknown; content: BaseMessage["content"] }>();
    for (const { id = "" } of this.#withFiles.size > 0 ? messagesIn(state) : []) {
      const message = this.#withFiles.get(id);
      if (message) contents.set(id, { named: withoutFiles(message), content: contentOf(await this.#read(message)) });
    }
    function withFiles(message: BaseMessage): BaseMessage {
      const found = contents.get(message.id);
      // A node may have rewritten it, to hide something.
      if (!found || !jsonEqual(found.named, message.content)) return message;
      return new HumanMessage({ ...message, content: found.content });
    }
    return (value) => copyOf(value, withFiles);
  }
}

function withoutFiles(message: Message): BaseMessage["content"] {
  return contentOf(inputsOf(message, new Map()));
}

function contentOf(inputs: readonly Input[]): BaseMessage["content"] {
  const texts = inputs.flatMap((input) => ("text" in input ? input.text : []));
  return texts.length === inputs.length ? texts.join("\n") : inputs.map(blockOf);
}

function blockOf(input: Input): ContentBlock {
  if ("text" in input) return { type: "text", text: input.text };
  const { bytes, mediaType, filename = "file" } = input;
  const type = /^(image|audio)\//.exec(mediaType)?.[1] ?? "file";
  return { type, source_type: "base64", mime_type: mediaType, data: toBase64(bytes), metadata: { filename } };
}
