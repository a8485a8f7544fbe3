import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessageChunk } from "@langchain/core/messages";
import { FakeStreamingChatModel } from "@langchain/core/utils/testing";
import { ChatOpenAI } from "@langchain/openai";
import { configuredModel, standInWords } from "../no-provider.ts";

class StandIn extends FakeStreamingChatModel {
  override _streamResponseChunks(...[messages, ...rest]: Parameters<FakeStreamingChatModel["_streamResponseChunks"]>) {
    const words = standInWords(messages.filter(({ type }) => type !== "system").length);
    const chunks = words.map((word) => new AIMessageChunk(word));
    return new FakeStreamingChatModel({ chunks })._streamResponseChunks(messages, ...rest);
  }
}

export function chooseModel(): BaseChatModel {
  const model = configuredModel();
  return model ? new ChatOpenAI({ model }) : new StandIn({});
}
