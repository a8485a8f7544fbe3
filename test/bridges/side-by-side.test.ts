/** One executor on the official server and on ours, as the official client sees both. */
import { TaskState } from "@a2a-js/sdk";
import { serve } from "holdfast-a2a";
import { fromExecutor } from "holdfast-a2a/official";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectOfficial } from "../support/official-client.ts";
import { serveOfficial } from "../support/official-server.ts";
import { BINDINGS, collect } from "../support/served.ts";
import { executorOf, NAMED } from "./executors.ts";

const ends = (state) => (say) => say.task() ?? say.status("WORKING") ?? say.status(state, "The end");
const asks = (say, context) => {
  say.task({ metadata: { goal: "paint" } });
  say.status("WORKING");
  const { task } = context;
  if (!task) return say.artifact("draft", "one ") ?? say.status("INPUT_REQUIRED", "Which colour?");
  say.artifact("draft", "two", { append: true, lastChunk: true });
  const seen = [TaskState[task.status.state], task.history.length, task.artifacts[0].artifactId, task.metadata.goal];
  say.status("COMPLETED", seen.join());
};

const SCRIPTS = {
  "a bare Message": (say) => say.message("Hello", { metadata: { mood: "good" }, extensions: ["urn:mood"] }),
  "progress, chunks and files": (say) => {
    say.task({ metadata: { goal: "write" } });
    say.status("WORKING");
    say.status("WORKING", "Thinking", { metadata: { step: 1 }, said: { metadata: { at: "noon" } } });
    say.artifact("story", "Once ", { described: { name: "Story", metadata: { draft: true } } });
    say.artifact("cover", { raw: "AAEC", mediaType: "image/png", filename: "cover.png" }, { lastChunk: true });
    say.artifact("story", "upon", { append: true, metadata: { tokens: 2 } });
    say.artifact("story", " a time", { append: true, lastChunk: true });
    say.artifact("cover", { data: { replaced: [1, null] } }, { lastChunk: true });
    say.status("COMPLETED", undefined, { metadata: { step: 2 } });
  },
  "a completion with words": ends("COMPLETED"),
  "a failure": ends("FAILED"),
  "a rejection": ends("REJECTED"),
  "a cancel of its own": ends("CANCELED"),
  "a question": asks,
};
const UNARY_SCRIPTS = {
  "a request for credentials": (say, context) => ends(context.task ? "COMPLETED" : "AUTH_REQUIRED")(say),
  "one finished Task": (say) =>
    say.task({
      status: { state: "TASK_STATE_COMPLETED" },
      artifacts: [{ artifactId: "a", parts: [{ text: "All at once" }] }],
    }),
};

const executor = executorOf((say, context) => {
  const name = (context.task?.history[0] ?? context.userMessage).parts[0].content.value;
  return { ...SCRIPTS, ...UNARY_SCRIPTS }[name](say, context);
});

let servers;
beforeAll(async () => {
  servers = [await serveOfficial(executor), await serve(fromExecutor(executor, NAMED), { port: 0, store: "memory:" })];
});
afterAll(() => Promise.all(servers.map((server) => server.close())));

/** Without what each server makes up, and without history, where Holdfast keeps no progress. */
const comparable = (value) =>
  JSON.parse(JSON.stringify(value), (key, inner) =>
    ["id", "taskId", "contextId", "timestamp", "history"].includes(key) ? undefined : inner,
  );
const request = (text, taskId) => ({
  message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], taskId },
});

describe.each(BINDINGS)("over %s", (binding) => {
  async function compare(converse) {
    const [theirs, ours] = await Promise.all(
      servers.map(async ({ url }) => comparable(await converse(await connectOfficial(url, { binding })))),
    );
    expect(ours).toEqual(theirs);
  }

  test.each(Object.keys({ ...SCRIPTS, ...UNARY_SCRIPTS }))("%s gives the same replies", (name) =>
    compare(async (client) => {
      const first = await client.sendMessage(request(name));
      const { id, status } = first.task ?? {};
      const second = status?.state.endsWith("_REQUIRED") && (await client.sendMessage(request("red", id)));
      return [first, second, id && (await client.getTask({ id }))];
    }),
  );

  test.each(Object.keys(SCRIPTS))("%s gives the same stream", (name) =>
    compare((client) => collect(client.sendStreamingMessage(request(name)))),
  );
});
