/** An ordinary LangGraph graph, which knows nothing of A2A: it drafts a text until a person accepts it. */
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { Command, END, interrupt, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";

const INSTRUCTIONS = { role: "system", content: "Write the text that is asked for, and nothing else." };

export function draftingGraph(model: BaseChatModel) {
  return new StateGraph(MessagesAnnotation)
    .addNode("draft", async ({ messages }, config) => ({
      messages: [await model.invoke([INSTRUCTIONS, ...messages], config)],
    }))
    .addNode(
      "review",
      () => {
        const { text } = interrupt<string, { text: string }>('Is this draft good? Say "yes", or what to change.');
        if (/^\s*yes[\s.!]*$/i.test(text)) return new Command({ goto: END });
        return new Command({ goto: "draft", update: { messages: [{ role: "user", content: text }] } });
      },
      { ends: ["draft", END] },
    )
    .addEdge(START, "draft")
    .addEdge("draft", "review");
}
