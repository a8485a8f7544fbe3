import { assistant, type Model } from "@openai/agents";
import { configuredModel, standInWords } from "../no-provider.ts";

const standIn: Model = {
  getResponse: () => Promise.reject(new Error("The stand-in only streams")),
  async *getStreamedResponse({ input }) {
    const words = standInWords(input.length);
    for (const delta of words) yield { type: "output_text_delta", delta };
    const usage = { inputTokens: 0, outputTokens: 0, totalTokens: 0 };
    yield { type: "response_done", response: { id: "stand-in", usage, output: [assistant(words.join(""))] } };
  },
};

export function chooseModel(): Model | string {
  return configuredModel() ?? standIn;
}
