import { fileURLToPath } from "node:url";
import { connect, textOf } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { makeFolder } from "../support/folder.ts";
import { serveCli } from "../support/process.ts";
import { inOrder, startProvider } from "../support/provider.ts";
import { collect, eventually } from "../support/served.ts";
import { calling, stateOf } from "./support.ts";

const example = fileURLToPath(new URL("../../examples/langgraph/agent.ts", import.meta.url));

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

test("on SQLite its graph survives kill -9 at its question and in mid-answer, with no checkpointer", async () => {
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
  expect([stateOf(ended), textOf(ended)]).toEqual(["COMPLETED", "Refunded"]);
  await client.send("Thanks", { contextId: task.contextId });
  const [, , cut, again, next] = provider.requests.map(({ transcript }) => transcript);
  expect([again, next]).toEqual([cut, [...cut, "assistant: Refunded", "user: Thanks"]]);
}, 60_000);
