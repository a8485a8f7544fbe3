import { mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { connect, textOf } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { makeFolder } from "../support/folder.ts";
import { serveCli } from "../support/process.ts";
import { inOrder, startProvider } from "../support/provider.ts";
import { collect, eventually } from "../support/served.ts";
import { calling } from "./support.ts";

const example = fileURLToPath(new URL("../../examples/ai-sdk/agent.ts", import.meta.url));

function serving(env) {
  const folder = makeFolder({});
  onTestFinished(folder.remove);
  return async () => {
    const server = await serveCli([example, "--store", "sqlite:tasks.db"], { cwd: folder.path, env });
    onTestFinished(() => server.kill());
    return { server, client: await connect(server.url) };
  };
}

test("with no provider the example says so, and its stand-in is given the conversation", async () => {
  const { server, client } = await serving({ OPENAI_API_KEY: "" })();
  await server.printed(/No model is configured/, "stderr");
  const chat = client.conversation();
  expect(textOf(await chat.send("Hello"))).toMatch(/^No model is configured.*read: 1\.$/);
  expect(textOf(await chat.send("Again"))).toContain("read: 3.");
});

test("on SQLite it survives kill -9 at its question and in mid-answer, and repeats only the call that was cut", async () => {
  const script = inOrder(
    calling("lookUpOrder", { order: "7" }),
    calling("refund", { order: "7", euros: 49 }),
    "Refunded",
  );
  const provider = await startProvider((request) =>
    provider.requests.length === 3 ? { text: "Half an ", end: "hang" } : script(request),
  );
  const restart = serving({ OPENAI_API_KEY: "test", OPENAI_BASE_URL: provider.url });
  let { server, client } = await restart();
  const task = await client.send("Refund order 7");
  expect(textOf(task)).toMatch(/^Approve refund\?.*49/s);

  await server.kill();
  ({ server, client } = await restart());
  await client.send("yes", { task, returnImmediately: true });
  await eventually(async () => expect(JSON.stringify(await client.getTask({ id: task.id }))).toContain("Half "));

  await server.kill();
  ({ client } = await restart());
  await collect(client.follow(task.id));
  const ended = await client.getTask({ id: task.id });
  expect([ended.status.state, textOf(ended)]).toEqual(["TASK_STATE_COMPLETED", "Refunded"]);
  expect(provider.requests.map(({ responses }) => responses)).toEqual([0, 1, 2, 2]);
  expect(provider.requests[2].transcript.at(-1)).toMatch(/^result refund: Refunded 49 EUR .* reference [\da-f-]{36}/);
  expect(provider.requests[3].transcript).toEqual(provider.requests[2].transcript);
}, 60_000);

test("the command runs an agent with its project's version of the SDK, and not with its own", async () => {
  const provider = await startProvider(() => "Hello");
  const folder = makeFolder({
    "agent.ts": `import { openai } from "openai-provider";
      import { runAgent } from "holdfast-a2a/ai-sdk";
      const run = (task) => runAgent(task, { model: openai("small"), instructions: "Only in version 7." });
      export default { name: "seven", description: "Greets", durable: true, run };`,
  });
  onTestFinished(folder.remove);
  mkdirSync(join(folder.path, "node_modules"));
  for (const [name, source] of Object.entries({ ai: "ai-7", "openai-provider": "ai-sdk-openai-7" }))
    symlinkSync(resolve("node_modules", source), join(folder.path, "node_modules", name), "junction");
  const env = { OPENAI_API_KEY: "test", OPENAI_BASE_URL: provider.url };
  const server = await serveCli([join(folder.path, "agent.ts"), "--store", "memory:"], { env });
  onTestFinished(() => server.kill());
  expect(textOf(await (await connect(server.url)).send("Hi"))).toBe("Hello");
  expect(provider.requests[0].transcript[0]).toBe("system: Only in version 7.");
});
