/** A chat without a page: `Chat` is what `useChat` renders. */
import { Chat } from "@ai-sdk/react";
import { AgentChatTransport } from "holdfast-a2a/ai-sdk/chat";

export function chatWith(url, id, init) {
  const transport = new AgentChatTransport(url);
  const chat = new Chat({ id, transport, ...init });
  function setMessages(update) {
    chat.messages = update(chat.messages);
  }
  transport.attach({ id, stop: chat.stop, resumeStream: chat.resumeStream, setMessages });
  return chat;
}

const wordsOf = ({ text, type, state }) => text ?? (state ? `${type} ${state}` : type);

export const linesOf = ({ messages, error }) => [
  ...messages.map(({ role, parts }) => `${role}: ${parts.map(wordsOf).join(" | ")}`),
  ...(error ? [error] : []),
];
