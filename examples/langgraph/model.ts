import type { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import { type BaseChatModel, SimpleChatModel } from "@langchain/core/language_models/chat_models";
import type { BaseMessage } from "@langchain/core/messages";
import { ChatOpenAI } from "@langchain/openai";
import { configuredModel, standInWords } from "../no-provider.ts";

class StandIn extends SimpleChatModel {
  _llmType(): string {
    return "stand-in";
  }

  override bindTools(): this {
    return this;
  }

  async _call(messages: BaseMessage[], _options: unknown, run?: CallbackManagerForLLMRun): Promise<string> {
    const words = standInWords(messages.filter(({ type }) => type !== "system").length);
    for (const word of words) await run?.handleLLMNewToken(word);
    return words.join("");
  }
}

export function chooseModel(): BaseChatModel {
  const model = configuredModel();
  // Holdfast's retries survive a crash, so the model needs none of its own.
  return model ? new ChatOpenAI({ model, maxRetries: 0 }) : new StandIn({});
}
