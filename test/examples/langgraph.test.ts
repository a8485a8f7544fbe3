import "./offline.ts";
import { join } from "node:path";
import { FakeListChatModel } from "@langchain/core/utils/testing";
import { MemorySaver } from "@langchain/langgraph";
import { connect, textOf } from "holdfast-a2a";
import { testAgent } from "holdfast-a2a/testing";
import { expect, onTestFinished, test } from "vitest";
import { writer } from "../../examples/langgraph/agent.ts";
import { makeFolder } from "../support/folder.ts";
import { serveCli } from "../support/process.ts";
import { example } from "./offline.ts";

function start(checkpointer = new MemorySaver()) {
  const model = new FakeListChatModel({ responses: ["A long draft", "Short"] });
  const agent = testAgent(writer(model, checkpointer));
  onTestFinished(agent.close);
  return { agent, model, chat: agent.conversation() };
}

test("each interrupt is a question, a new draft replaces the old, and the end removes the checkpoints", async () => {
  const checkpointer = new MemorySaver();
  const { chat } = start(checkpointer);
  const asked = await chat.send("Write a note");
  expect([asked.status.state, textOf(asked)]).toEqual(["TASK_STATE_INPUT_REQUIRED", expect.stringMatching(/^Is this/)]);
  expect(asked.artifacts.map(textOf)).toEqual(["A long draft"]);
  expect((await chat.send("Yes, but shorter")).status.state).toBe("TASK_STATE_INPUT_REQUIRED");
  const done = await chat.send("Yes.");
  expect([done.status.state, textOf(done)]).toEqual(["TASK_STATE_COMPLETED", "Short"]);
  expect(Object.keys(checkpointer.storage)).toEqual([]);
});

test("an answer whose checkpoint was lost fails the task, and says why", async () => {
  const { agent, model, chat } = start();
  await chat.send("Write a note");
  await agent.crash(writer(model, new MemorySaver()));
  const task = await chat.send("yes");
  expect([task.status.state, textOf(task)]).toEqual(["TASK_STATE_FAILED", expect.stringContaining("checkpoint")]);
});

test("a question survives kill -9", async () => {
  const { path, remove } = makeFolder();
  onTestFinished(remove);
  async function send(text, task?) {
    const args = [example("langgraph/agent.ts"), "--store", `sqlite:${join(path, "tasks.db")}`];
    const server = await serveCli(args, { cwd: path, env: { CHECKPOINTS: "" } });
    return (await connect(server.url)).send(text, { task }).finally(() => server.kill());
  }
  const revised = await send("Shorter", await send("Write a note"));
  expect(revised.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
  expect(revised.artifacts.map(textOf)).toEqual([expect.stringContaining("read: 3.")]);
});
