import { kindOf, lineOf } from "./content.ts";

const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };

export const chatCompletions = {
  name: "chat",

  read: ({ messages }) =>
    messages.flatMap(({ role, content, tool_calls, tool_call_id }) => {
      const text = lineOf(content);
      if (role === "tool") return { kind: "result", id: tool_call_id, text };
      const calls = (tool_calls ?? []).map(({ id, function: { name, arguments: text } }) => ({
        kind: "call",
        id,
        name,
        text,
      }));
      return text || calls.length === 0 ? [{ kind: kindOf(role), text }, ...calls] : calls;
    }),

  write({ words, reasoning, calls, end, model }) {
    const head = { id: `chatcmpl-${crypto.randomUUID()}`, created: 1, model };
    const chunk = (delta, finish_reason = null) => ({
      ...head,
      object: "chat.completion.chunk",
      choices: [{ index: 0, delta, finish_reason }],
    });
    const finish_reason = end === "length" ? "length" : calls.length > 0 ? "tool_calls" : "stop";
    const tool_calls = calls.map(({ id, ...call }) => ({ id, type: "function", function: call }));
    const message = { role: "assistant", content: words.join("") || null, ...(calls.length > 0 && { tool_calls }) };
    return {
      whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage },
      events: [
        chunk({ role: "assistant", content: "" }),
        ...(reasoning ? [chunk({ reasoning, reasoning_content: reasoning })] : []),
        ...words.map((content) => chunk({ content })),
        ...tool_calls.flatMap((call, index) => [
          chunk({ tool_calls: [{ ...call, index, function: { ...call.function, arguments: "" } }] }),
          chunk({ tool_calls: [{ index, function: { arguments: call.function.arguments } }] }),
        ]),
      ],
      last: [chunk({}, finish_reason), { ...chunk({}), choices: [], usage }, "[DONE]"],
      failure: { error: { message: "provider-secret overloaded", type: "server_error" } },
    };
  },
};
