import { fileURLToPath } from "node:url";
import { connect, textOf } from "holdfast-a2a";
import { describe, expect, onTestFinished, test } from "vitest";
import { makeFolder } from "../support/folder.ts";
import { serveCli } from "../support/process.ts";
import { calling, inOrder, startProvider } from "../support/provider.ts";
import { collect, eventually } from "../support/served.ts";

describe.each([
  ["ai-sdk", [calling("lookUpOrder", { order: "7" })]],
  ["langgraph", [calling("lookUpOrder", { order: "7" })]],
  ["openai-agents", [calling("look_up_order", { order: "7" }), calling("transfer_to_billing")]],
])("the example of %s", (name, beforeRefund) => {
  const example = fileURLToPath(new URL(`../../examples/${name}/agent.ts`, import.meta.url));

  function serving(given) {
    const folder = makeFolder({});
    onTestFinished(folder.remove);
    const env = { OPENAI_AGENTS_DISABLE_TRACING: "1", ...given };
    return async () => {
      const server = await serveCli([example, "--store", "sqlite:tasks.db"], { cwd: folder.path, env });
      onTestFinished(() => server.kill());
      return { server, client: await connect(server.url) };
    };
  }

  test("says that it has no provider, and its stand-in is given the conversation", async () => {
    const { server, client } = await serving({ OPENAI_API_KEY: "" })();
    await server.printed(/No model is configured/, "stderr");
    const chat = client.conversation();
    expect(textOf(await chat.send("Hello"))).toMatch(/^No model is configured.*read: 1\.$/);
    expect(textOf(await chat.send("Again"))).toContain("read: 3.");
  });

  test("survives kill -9 at its question and in mid-answer, and repeats only the call that was cut", async () => {
    const replies = [...beforeRefund, calling("refund", { order: "7", euros: 49 }), "Refunded"];
    const script = inOrder(...replies);
    const provider = await startProvider((request) =>
      provider.requests.length === replies.length ? { text: "Half an ", end: "hang" } : script(request),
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
    expect(provider.requests.map(({ responses }) => responses)).toEqual([...replies.keys(), replies.length - 1]);

    await client.send("Thanks", { contextId: task.contextId });
    const [cut, again, next] = provider.requests.slice(-3).map(({ transcript }) => transcript);
    expect(cut.at(-1)).toMatch(/^result refund: Refunded 49 EUR .* reference [\da-f-]{36}/);
    expect(again).toEqual(cut);
    // A new turn begins with the first agent's instructions, whichever agent it had handed off to.
    expect(next.slice(1)).toEqual([...cut.slice(1), "assistant: Refunded", "user: Thanks"]);
  }, 120_000);
});
