import "./offline.ts";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { connect, textOf } from "holdfast-a2a";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { serveCli } from "../support/process.ts";
import { collect, eventually } from "../support/served.ts";
import { example } from "./offline.ts";

/** Speaks OpenAI's two streaming APIs. After its first word it ends, or does as the last message says. */
async function startProvider() {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { messages, input } = await json(request);
    const turns = (messages ?? input)
      .filter(({ role }) => role === "user" || role === "assistant")
      .map(({ role, content }) => `${role}: ${content[0].text ?? content}`);
    const seen = { turns, closed: false };
    requests.push(seen);
    response.on("close", () => Object.assign(seen, { closed: true })).setHeader("content-type", "text/event-stream");
    const send = (event) => response.write(`data: ${JSON.stringify(event)}\n\n`);
    const chunk = (delta, finish_reason?) => send({ id: "1", choices: [{ index: 0, delta, finish_reason }] });
    const say = (delta) =>
      messages ? chunk({ role: "assistant", content: delta }) : send({ type: "response.output_text.delta", delta });
    say("Hello ");
    if (turns.at(-1) === "user: hang") return;
    if (turns.at(-1) === "user: break") send({ error: { message: "Overloaded", type: "server_error" } });
    else if (turns.at(-1) === "user: run out") {
      const output = [
        {
          type: "message",
          id: "1",
          role: "assistant",
          status: "incomplete",
          content: [{ type: "output_text", text: "Hello " }],
        },
      ];
      const incomplete = { id: "1", status: "incomplete", incomplete_details: { reason: "max_output_tokens" }, output };
      if (messages) chunk({}, "length");
      else send({ type: "response.incomplete", response: incomplete });
    } else if (turns.at(-1) !== "user: hang up") {
      say("Ada");
      const content = [{ type: "output_text", text: "Hello Ada" }];
      const output = [{ type: "message", id: "1", role: "assistant", status: "completed", content }];
      if (messages) chunk({}, "stop");
      else send({ type: "response.completed", response: { id: "1", status: "completed", output } });
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, close: () => server.close() };
}

describe.each(["langgraph"])("the %s example", (name) => {
  const args = [example(`${name}/agent.ts`), "--store", "memory:"];

  /** Takes a task to its end, and gives the words streamed. The graph asks before it ends. */
  async function converse(chat, text) {
    const events = await collect(chat.stream(text));
    if (name === "langgraph") await chat.send("yes");
    expect(chat.last.status.state).toBe("TASK_STATE_COMPLETED");
    return events.flatMap((event) => event.artifactUpdate?.artifact.parts.flatMap(({ text }) => text || []) ?? []);
  }

  test("with no provider says so, and streams from an offline model that is given the conversation", async () => {
    const server = await serveCli(args);
    onTestFinished(() => server.kill());
    await server.printed(/No model is configured/, "stderr");
    const chat = (await connect(server.url)).conversation();
    expect((await converse(chat, "Hello")).length).toBeGreaterThan(10);
    expect(textOf(chat.last)).toMatch(/^No model is configured.*read: 1\.$/);
    await converse(chat, "Again");
    expect(textOf(chat.last)).toContain(`read: ${name === "langgraph" ? 4 : 3}.`);
  });

  describe("with a provider", () => {
    let provider;
    let agent;
    let server;
    beforeAll(async () => {
      provider = await startProvider();
      server = await serveCli(args, { env: { OPENAI_API_KEY: "test", OPENAI_BASE_URL: provider.url } });
      agent = await connect(server.url);
    });
    afterAll(() => server.kill().then(provider.close));

    test("streams its tokens, and remembers this conversation alone", async () => {
      const chat = agent.conversation();
      expect(await converse(chat, "I am Ada")).toEqual(["Hello ", "Ada"]);
      await converse(chat, "Who am I?");
      const { turns } = provider.requests.at(-1);
      expect([turns[0], turns[1].split("\n")[0], turns.at(-1)]).toEqual([
        "user: I am Ada",
        "assistant: Hello Ada",
        "user: Who am I?",
      ]);
      await agent.send("And I?");
      expect(provider.requests.at(-1).turns).toEqual(["user: And I?"]);
    });

    test("shows a token before the answer is whole, and a cancel ends the request to the provider", async () => {
      let last;
      for await (last of agent.stream("hang")) {
        if (last.artifactUpdate) await agent.cancelTask({ id: last.artifactUpdate.taskId });
      }
      expect(last.statusUpdate.status.state).toBe("TASK_STATE_CANCELED");
      await eventually(() => expect(provider.requests.at(-1)).toEqual({ turns: ["user: hang"], closed: true }));
      expect(await converse(agent.conversation(), "Still there?")).toEqual(["Hello ", "Ada"]);
    });

    test.each(["break", "run out", "hang up"])(
      "fails the task when the provider is told to %s in mid-answer",
      async (text) => {
        const task = await agent.send(text);
        expect(task.status.state).toBe("TASK_STATE_FAILED");
        expect(textOf(task)).not.toContain("Overloaded");
      },
    );
  });
});
