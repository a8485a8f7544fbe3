import { connect, serve, textOf } from "holdfast-a2a";
import { afterAll, describe, expect, it } from "vitest";
import agent from "../fixtures/tck-agent.ts";
import { saying } from "./contract.ts";

const server = await serve(agent, { port: 0, store: "memory:" });
const client = await connect(server.url);
afterAll(() => server.close());

const send = (prefix, configuration) => client.sendMessage(saying("hi", { messageId: `${prefix}-1` }, configuration));
const file = { filename: "output.txt", mediaType: "text/plain" };

describe("the agent for the conformance suite", () => {
  it.each([
    ["tck-artifact-text", { text: "Generated text content" }],
    ["tck-artifact-file", { raw: expect.any(String), ...file }],
    ["tck-artifact-file-url", { url: expect.any(String), ...file }],
    ["tck-artifact-data", { data: { key: "value", count: 42 } }],
    ["tck-stream-001", { text: "Stream hello from TCK" }],
  ])("gives an artifact for %s", async (prefix, part) => {
    expect((await send(prefix)).task.artifacts).toMatchObject([{ parts: [part] }]);
  });

  it.each([
    ["tck-input-required", "TASK_STATE_INPUT_REQUIRED"],
    ["tck-reject-task", "TASK_STATE_REJECTED"],
    ["anything-else", "TASK_STATE_COMPLETED"],
  ])("takes %s to %s", async (prefix, state) => {
    expect((await send(prefix)).task.status.state).toBe(state);
  });

  it("has a card with the caching headers that the suite looks for", async () => {
    const { headers } = await fetch(new URL("/.well-known/agent-card.json", server.url), { method: "HEAD" });
    expect(headers.get("cache-control")).toContain("max-age");
    expect(headers.has("etag")).toBe(true);
    expect(Date.parse(headers.get("last-modified"))).toBeLessThanOrEqual(Date.now());
  });

  it("answers with a bare Message", async () => {
    expect(textOf((await send("tck-message-response")).message)).toBe("Direct message response");
  });

  it("starts the long task that the suite subscribes to", async () => {
    const { task } = await send("test-resubscribe-message-id", { returnImmediately: true });
    expect(task.status.state).toMatch(/SUBMITTED|WORKING/);
    // On a stalled machine the task may have ended by now.
    await client.cancelTask({ id: task.id }).catch((error) => expect(error.code).toBe("TASK_NOT_CANCELABLE"));
  });
});
