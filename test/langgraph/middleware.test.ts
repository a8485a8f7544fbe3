import { MemorySaver } from "@langchain/langgraph";
import {
  ClearToolUsesEdit,
  contextEditingMiddleware,
  modelCallLimitMiddleware,
  modelFallbackMiddleware,
  piiMiddleware,
  todoListMiddleware,
  toolCallLimitMiddleware,
  toolRetryMiddleware,
} from "langchain";
import { expect, test } from "vitest";
import { calling, startProvider } from "../support/provider.ts";
import { LOOPS, modelAt, startGraph, stateOf, toolOf } from "./support.ts";

const MIDDLEWARE = {
  todoList: () => todoListMiddleware(),
  toolCallLimit: () => toolCallLimitMiddleware({ threadLimit: 5 }),
  modelCallLimit: () => modelCallLimitMiddleware({ threadLimit: 5, exitBehavior: "end" }),
  pii: () => piiMiddleware("email", { strategy: "redact" }),
  toolRetry: () => toolRetryMiddleware({ initialDelayMs: 0 }),
  contextEditing: () =>
    contextEditingMiddleware({ edits: [new ClearToolUsesEdit({ trigger: { messages: 4 }, keep: { messages: 1 } })] }),
  modelFallback: (provider) => modelFallbackMiddleware(modelAt(provider, { model: "spare" })),
};

test.each(Object.entries(MIDDLEWARE))(
  "with LangChain's %s middleware, the model reads what it would on a thread",
  async (name, make) => {
    function script({ model, tools, transcript }) {
      if (name === "modelFallback" && model === "small") return { status: 500 };
      if (!transcript.at(-1).startsWith("user")) return "Done";
      const todos = tools.includes("write_todos")
        ? calling("write_todos", { todos: [{ content: "Look", status: "pending" }] }).calls
        : [];
      return { calls: [...calling("look", { n: 1 }).calls, ...calling("look", { n: 2 }).calls, ...todos] };
    }
    async function converse(run) {
      const provider = await startProvider(script);
      const tools = [toolOf("look", ({ n }) => `Seen ${n}`)];
      const send = run((checkpointer) =>
        LOOPS.createAgent(modelAt(provider), tools, { middleware: [make(provider)], checkpointer }),
      );
      for (const content of ["I am ada@example.com", "Again", "Once more"]) await send(content);
      return provider.requests.map(({ transcript }) => transcript);
    }
    const expected = await converse((build) => {
      const graph = build(new MemorySaver());
      return (content) => graph.invoke({ messages: [{ role: "user", content }] }, { configurable: { thread_id: "1" } });
    });
    const read = await converse((build) => {
      const chat = startGraph(build()).agent.conversation();
      return async (content) => expect(stateOf(await chat.send(content))).toBe("COMPLETED");
    });
    expect(read.length).toBeGreaterThan(4);
    expect(read).toEqual(expected);
  },
);
