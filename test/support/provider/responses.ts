import { kindOf, lineOf } from "./content.ts";

const usage = {
  input_tokens: 10,
  input_tokens_details: { cached_tokens: 0 },
  output_tokens: 5,
  output_tokens_details: { reasoning_tokens: 0 },
  total_tokens: 15,
};

function itemOf(item) {
  const { type = "message", call_id: id } = item;
  if (type === "message") return { kind: kindOf(item.role), text: lineOf(item.content) };
  if (type === "reasoning") return { kind: "reasoning", text: item.encrypted_content };
  if (type === "function_call") return { kind: "call", id, name: item.name, text: item.arguments };
  if (type === "function_call_output") return { kind: "result", id, text: lineOf(item.output) };
  return { kind: type, text: item.approve ?? item.id };
}

/** The events between the start of an item and its end, and how it looks at its start. */
function partsOf(item, words) {
  if (item.type === "function_call") {
    const events = [
      { type: "response.function_call_arguments.delta", delta: item.arguments },
      { type: "response.function_call_arguments.done", arguments: item.arguments },
    ];
    return { start: { arguments: "", status: "in_progress" }, events };
  }
  if (item.type === "reasoning") {
    const [part] = item.summary;
    const events = [
      { type: "response.reasoning_summary_part.added", part: { ...part, text: "" } },
      { type: "response.reasoning_summary_text.delta", delta: part.text },
      { type: "response.reasoning_summary_text.done", text: part.text },
      { type: "response.reasoning_summary_part.done", part },
    ];
    return { start: { summary: [] }, events: events.map((event) => ({ ...event, summary_index: 0 })) };
  }
  if (item.type !== "message") return { events: [] };
  const [part] = item.content;
  const events = [
    { type: "response.content_part.added", part: { ...part, text: "" } },
    ...words.map((delta) => ({ type: "response.output_text.delta", delta })),
    { type: "response.output_text.done", text: part.text },
    { type: "response.content_part.done", part },
  ];
  return {
    start: { content: [], status: "in_progress" },
    events: events.map((each) => ({ ...each, content_index: 0 })),
  };
}

/** It keeps the items that it has sent, since a request may name one by its id. */
export function responses() {
  const stored = new Map();
  function store(prefix, fields) {
    const item = { id: `${prefix}_${stored.size}`, ...fields };
    stored.set(item.id, item);
    return item;
  }
  return {
    name: "responses",

    read: ({ instructions, input }) => [
      ...(instructions ? [{ kind: "system", text: instructions }] : []),
      ...(typeof input === "string" ? [{ role: "user", content: input }] : input).map((item) =>
        itemOf(item.type === "item_reference" ? (stored.get(item.id) ?? item) : item),
      ),
    ],

    write({ words, reasoning, calls, items = [], end, model }) {
      const status = end === "length" ? "incomplete" : "completed";
      const summary = [{ type: "summary_text", text: reasoning }];
      const content = [{ type: "output_text", text: words.join(""), annotations: [] }];
      const output = [
        reasoning && store("rs", { type: "reasoning", summary, encrypted_content: `signed(${reasoning})` }),
        ...items.map((item) => store("item", item)),
        words.length > 0 && store("msg", { type: "message", role: "assistant", status, content }),
        ...calls.map(({ id, ...call }) => store("fc", { type: "function_call", call_id: id, status, ...call })),
      ].filter(Boolean);
      const head = { id: `resp_${crypto.randomUUID()}`, object: "response", created_at: 1, model };
      const incomplete_details = end === "length" ? { reason: "max_output_tokens" } : null;
      const whole = { ...head, status, incomplete_details, output, usage };
      const events = output.flatMap((item, output_index) => {
        const { start, events } = partsOf(item, words);
        return [
          { type: "response.output_item.added", output_index, item: { ...item, ...start } },
          ...events.map((event) => ({ ...event, output_index, item_id: item.id })),
          { type: "response.output_item.done", output_index, item },
        ];
      });
      events.unshift({ type: "response.created", response: { ...head, status: "in_progress", output: [] } });
      const error = { type: "server_error", code: "server_error", message: "provider-secret overloaded", param: null };
      return {
        whole,
        events: events.map((event, sequence_number) => ({ ...event, sequence_number })),
        last: [{ type: `response.${status}`, response: whole, sequence_number: events.length }],
        failure: { type: "error", error, sequence_number: events.length },
      };
    },
  };
}
