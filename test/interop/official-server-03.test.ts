import { randomUUID } from "node:crypto";
import { connect } from "holdfast-a2a";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { serveOfficial03 } from "../support/official-server-03.ts";
import { BINDINGS, collect, EXTENSION, GAPS_03, interoperates, SECRET_SKILL } from "./contract.ts";

const said = (text) => ({ kind: "message", messageId: randomUUID(), role: "agent", parts: [{ kind: "text", text }] });
const held = new Map();

const executor = {
  async execute({ userMessage, taskId, contextId, task, context }, bus) {
    const { text, kind } = userMessage.parts[0];
    if (kind === "text" && text === "reply") return bus.publish({ ...said("Hello"), contextId });
    const ids = { taskId, contextId };
    const end = (state, message) =>
      bus.publish({
        kind: "status-update",
        ...ids,
        final: true,
        status: { state, message, timestamp: new Date().toISOString() },
      });
    const add = (artifact, flags) =>
      bus.publish({ kind: "artifact-update", ...ids, artifact: { artifactId: "a", ...artifact }, ...flags });

    if (!task)
      bus.publish({ kind: "task", id: taskId, contextId, status: { state: "working" }, history: [userMessage] });
    if (text === "ask") return end("input-required", said("Which?"));
    if (text === "fail") return end("failed", said("No luck"));
    if (text === "hold") {
      await new Promise((resolve) => held.set(taskId, resolve));
      return end("canceled");
    }
    if (text === "chunks") {
      for (const text of "abc")
        add({ parts: [{ kind: "text", text }] }, { append: text !== "a", lastChunk: text === "c" });
    } else {
      for (const uri of context.requestedExtensions ?? []) context.addActivatedExtension(uri);
      add({ parts: userMessage.parts, extensions: context.activatedExtensions });
    }
    end("completed");
  },
  cancelTask: async (taskId) => held.get(taskId)(),
};

/** Its proto has no metadata or name on a part. Its codec turns null into 0, and its REST streams fail with -32603. */
const ITS_GAPS = { JSONRPC: [], "HTTP+JSON": ["part details", "stream errors"], GRPC: ["part details", "null"] };

describe.each(BINDINGS)("our client, calling the official 0.3 server over %s", (binding) => {
  let server: Awaited<ReturnType<typeof serveOfficial03>>;
  let client: Awaited<ReturnType<typeof connect>>;

  beforeAll(async () => {
    server = await serveOfficial03(executor, {
      card: { capabilities: { streaming: true, pushNotifications: true, extensions: [{ uri: EXTENSION }] } },
      extendedCard: { skills: [SECRET_SKILL] },
    });
    client = await connect(server.url, { binding });
  });
  afterAll(async () => {
    client.close();
    await server.close();
  });

  interoperates(
    () => client,
    (error) => error.code ?? error,
    [...GAPS_03, "media types", "refusing the finished", ...ITS_GAPS[binding]],
  );

  it("says which version it chose", () => {
    expect(client.interface).toMatchObject({ protocolBinding: binding, protocolVersion: "0.3" });
  });

  it("cannot cancel a finished task, and follows it to its end at once", async () => {
    const { id } = await client.send("hello");
    await expect(client.cancelTask({ id })).rejects.toMatchObject({ code: "TASK_NOT_CANCELABLE" });
    expect(await collect(client.follow(id))).toMatchObject([{ task: { status: { state: "TASK_STATE_COMPLETED" } } }]);
  });

  it("says that 0.3 cannot list tasks", async () => {
    await expect(client.listTasks()).rejects.toMatchObject({ code: "UNSUPPORTED_OPERATION" });
  });

  it("refuses the agent when 1.0 is required", async () => {
    const connecting = connect(server.url, { binding, version: "1.0" });
    await expect(connecting).rejects.toMatchObject({ code: "VERSION_NOT_SUPPORTED" });
  });

  it("names the cause when a card says 1.0 of such an endpoint", async () => {
    const supportedInterfaces = [{ url: server.endpoints[binding], protocolBinding: binding, protocolVersion: "1.0" }];
    const mistaken = await serveOfficial03(executor, { card: { supportedInterfaces } });
    onTestFinished(mistaken.close);
    const other = await connect(mistaken.url, { binding });
    onTestFinished(other.close);
    await expect(other.send("hello")).rejects.toThrow(/card says A2A 1\.0.*0\.3/);
    await expect(collect(other.stream("hello"))).rejects.toThrow(/card says A2A 1\.0.*0\.3/);
  });
});
