import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { publish, serveOfficial } from "../support/official-server.ts";
import { byName, eventually, gate, served } from "../support/served.ts";
import { chatWith, linesOf } from "./plain-chat.ts";

const painter = (more) => ({
  async execute({ taskId, contextId, task }, bus) {
    function status(state, text) {
      const message = { messageId: randomUUID(), role: "ROLE_AGENT", taskId, contextId, parts: [{ text }] };
      publish(bus, { statusUpdate: { taskId, contextId, status: { state: `TASK_STATE_${state}`, message } } });
    }
    const chunk = (text, append) =>
      publish(bus, { artifactUpdate: { taskId, contextId, append, artifact: { artifactId: "a", parts: [{ text }] } } });
    publish(bus, { task: { id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } } });
    status("WORKING", "Thinking");
    if (task) {
      chunk("Pink");
      await more.opened;
      chunk("Red");
      chunk(" hat", true);
      status("COMPLETED", "Enjoy");
    } else status("INPUT_REQUIRED", "Which colour?");
    bus.finished();
  },
  cancelTask: async () => {},
});

test.for([
  ["1.0", { version: "1.0" }],
  ["1.0 without streaming", { version: "1.0", card: { capabilities: {} } }],
  ["0.3", { version: "0.3" }],
])("an agent of the official SDK in A2A %s asks, answers, and is resumed", async ([, options]) => {
  const more = gate();
  const { url, close } = await serveOfficial(painter(more), options);
  onTestFinished(close);
  const chat = chatWith(url, randomUUID());
  await chat.sendMessage({ text: "A hat" });
  const asked = ["user: A hat", "assistant: Which colour?"];
  expect(linesOf(chat)).toEqual(asked);

  const saved = options.version === "0.3" ? structuredClone(chat.messages) : undefined;
  const reloaded = chatWith(url, chat.id, { messages: saved });
  await reloaded.resumeStream();
  expect(linesOf(reloaded)).toEqual(asked);
  const answered = reloaded.sendMessage({ text: "Red" });
  if (!options.card) await eventually(() => expect(linesOf(reloaded).at(-1)).toBe("assistant: Pink"));
  more.open();
  await answered;
  await eventually(() => expect(reloaded.status).toBe("ready"));
  expect(linesOf(reloaded)).toEqual([...asked, "user: Red", "assistant: Red hat | Enjoy"]);
});

test("a request's headers and body, and a message's metadata, reach the agent", async () => {
  const run = (task) => `${task.caller.id} ${task.metadata.plan} ${task.message.metadata.page}`;
  const { url } = await served({ name: "mirror", description: "Tells what it got", auth: byName, run });
  const chat = chatWith(url, randomUUID());
  const request = { headers: new Headers({ authorization: "Bearer ann" }), body: { plan: "pro" } };
  await chat.sendMessage({ text: "Hi", metadata: { page: "orders" } }, request);
  expect(linesOf(chat)).toEqual(["user: Hi", "assistant: ann pro orders"]);
});

test("however artifacts grow and are replaced, the chat ends with each of them once", { timeout: 60_000 }, async () => {
  const { url } = await served({
    name: "scribe",
    description: "Writes what it is told to",
    async run(task) {
      for (const { text, artifactId, append, pauses } of JSON.parse(task.text)) {
        await task.artifact(text, { artifactId, append });
        // For longer than a frame, so that the chat usually draws what it must take back.
        if (pauses) await new Promise((resolve) => setTimeout(resolve, 25));
      }
    },
  });
  const edit = fc.record({
    text: fc.constantFrom("a", "ab", "b"),
    artifactId: fc.constantFrom("x", "y", "z"),
    append: fc.boolean(),
    pauses: fc.boolean(),
  });
  const endsRight = fc.asyncProperty(fc.array(edit, { minLength: 4, maxLength: 10 }), async (edits) => {
    const texts = new Map();
    for (const { text, artifactId, append } of edits)
      texts.set(artifactId, ((append && texts.get(artifactId)) || "") + text);
    const finished = [];
    const chat = chatWith(url, randomUUID(), { onFinish: ({ message, isAbort }) => isAbort || finished.push(message) });
    await chat.sendMessage({ text: JSON.stringify(edits) });
    await eventually(() => expect(finished).toHaveLength(1));
    const expected = [`assistant: ${[...texts.values()].join(" | ")}`];
    expect([linesOf(chat).slice(1), linesOf({ messages: finished })]).toEqual([expected, expected]);
    expect(chat.status).toBe("ready");
  });
  await fc.assert(endsRight, { seed: 1, numRuns: 25 });
});
