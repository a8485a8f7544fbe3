import { once } from "node:events";
import { createServer } from "node:http";
import { connect, textOf } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { agentSource, folderWith, listening } from "./support.ts";

async function clientOf(...args) {
  const client = await connect((await listening(folderWith({ "agent.ts": agentSource("() => 1") }), ...args)).url);
  onTestFinished(client.close);
  return client;
}

test("the demo agent has a word for every state and kind of reply", async () => {
  const client = await clientOf("demo-server");
  const states = {
    COMPLETED: ["stream", "progress", "Data", "files", "link", "constructor"],
    INPUT_REQUIRED: ["ask", "form", "approve"],
    AUTH_REQUIRED: ["auth"],
    FAILED: ["fail"],
    REJECTED: ["reject"],
    CANCELED: ["cancel"],
  };
  for (const [state, words] of Object.entries(states)) {
    const replies = await Promise.all(words.map((word) => client.send(word)));
    expect(replies.map(({ status }) => status.state)).toEqual(words.map(() => `TASK_STATE_${state}`));
  }
  expect(await client.send("help")).toMatchObject({ role: "ROLE_AGENT" });
  expect(textOf(await client.send("done", { task: await client.send("auth") }))).toBe("You are signed in.");
  expect(await client.skill("add", { a: 1, b: 2 })).toEqual({ sum: 3 });
});

test.each(["demo-server", "dev agent.ts"])("%s lists every task, and posts to a loopback webhook", async (command) => {
  const client = await clientOf(...command.split(" "));
  const receiver = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
  onTestFinished(() => void receiver.close());
  await once(receiver, "listening");
  const posted = once(receiver, "request");
  const { id } = await client.send("hi", { webhook: `http://localhost:${receiver.address().port}/hook` });
  expect((await posted)[0].url).toBe("/hook");
  expect((await client.listTasks()).tasks).toMatchObject([{ id }]);
});
