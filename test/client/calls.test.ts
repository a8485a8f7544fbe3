import { execFile } from "node:child_process";
import { getEventListeners, once } from "node:events";
import type { ServerResponse } from "node:http";
import { promisify } from "node:util";
import { ConnectionError, connect as connectWithFetch } from "holdfast-a2a/client";
import { describe, expect, test } from "vitest";
import { connect as connectOnNode } from "../../dist/client/platforms/node.js";
import { chunk, collect, mockAgent, mockServer, statusUpdate, taskIn } from "./mock-agent.ts";

describe.each([
  ["JSONRPC", "undici", connectOnNode],
  ["JSONRPC", "fetch", connectWithFetch],
  ["HTTP+JSON", "undici", connectOnNode],
  ["HTTP+JSON", "fetch", connectWithFetch],
])("%s through %s", (binding, _, connect) => {
  const clientOf = async (handle, options?) =>
    connect((await mockAgent(binding, handle)).url, { retry: false, ...options });
  const working = { task: taskIn("WORKING") };
  const notFound = { error: { code: binding === "JSONRPC" ? -32001 : 404, message: "No such task" } };

  test("a streaming call answered with a JSON error and status 200 throws that error", async () => {
    const client = await clientOf(({ json }) => json(notFound));
    await expect(collect(client.stream("hi"))).rejects.toMatchObject({
      code: "TASK_NOT_FOUND",
      message: "No such task",
    });
  });

  test("a streaming call answered with 401 throws it, with the challenge", async () => {
    const client = await clientOf(({ json }) => json({ error: "nope" }, 401, { "www-authenticate": "Bearer" }));
    await expect(collect(client.stream("hi"))).rejects.toMatchObject({ code: "UNAUTHENTICATED", challenge: "Bearer" });
  });

  test("a streaming call answered with one JSON result gives it as the only event", async () => {
    const client = await clientOf(({ reply }) => reply({ task: taskIn("COMPLETED") }));
    expect(await collect(client.stream("hi"))).toEqual([{ task: taskIn("COMPLETED") }]);
  });

  test("an error event is thrown after the events before it", async () => {
    const client = await clientOf(({ emit, response }) => {
      emit(working);
      response.end(`event: error\ndata: ${JSON.stringify(notFound)}\n\n`);
    });
    const events = client.stream("hi");
    expect((await events.next()).value).toEqual(working);
    await expect(events.next()).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
  });

  test.each([
    ["ends while the task is working", [working, chunk("a")], "end", /task "t1" was working/],
    ["ends before any event", [], "end", /before its first event/],
    ["breaks while the task is working", [working], "destroy", /connection to .* failed/],
  ])("a bare stream that %s is an error", async (_, events, stop, message) => {
    const client = await clientOf(({ emit, response }) => emit(...events).then(() => response[stop]()));
    const request = { message: { messageId: "m1", role: "ROLE_USER", parts: [{ text: "hi" }] } };
    const error = await collect(client.sendStreamingMessage(request)).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ConnectionError);
    expect(error.message).toMatch(message);
  });

  test("a stream that breaks after the task's end is a success", async () => {
    let open: ServerResponse;
    const client = await clientOf(({ emit, response }) => {
      open = response;
      emit(statusUpdate("COMPLETED"));
    });
    const events = client.stream("hi");
    await events.next();
    open.destroy();
    expect((await events.next()).done).toBe(true);
  });

  test("a stream may end at a question, and events of an unknown kind are passed over", async () => {
    const client = await clientOf(({ emit, response }) => {
      emit(working, { novelty: {} }, statusUpdate("INPUT_REQUIRED"));
      response.end();
    });
    expect(await collect(client.stream("hi"))).toEqual([working, statusUpdate("INPUT_REQUIRED")]);
  });

  test.each(["keep-alive", "close"])("a slow reader gets every event, with Connection: %s", async (connection) => {
    const events = [...Array(300).fill(chunk("x".repeat(10_000))), statusUpdate("COMPLETED")];
    const client = await clientOf(({ emit, response }) => {
      response.setHeader("connection", connection);
      if (connection === "close") response.removeHeader("transfer-encoding");
      for (const event of events) emit(event);
      response.end();
    });
    let count = 0;
    for await (const _ of client.stream("hi")) {
      count++;
      await new Promise(setImmediate);
    }
    expect(count).toBe(events.length);
  });

  test("leaving a stream early closes its connection", async () => {
    let closed: Promise<unknown>;
    const client = await clientOf(({ emit, response }) => {
      closed = once(response, "close");
      emit(working);
    });
    for await (const _ of client.stream("hi")) break;
    await expect(closed).resolves.toEqual([]);
  });

  test("an abort throws its reason, before a call, during one and during a stream", async () => {
    const reason = new Error("enough");
    const during = new AbortController();
    const silent = await clientOf(() => during.abort(reason));
    await expect(silent.send("hi", { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
    expect(during.signal.aborted).toBe(false);
    await expect(silent.send("hi", { signal: during.signal })).rejects.toBe(reason);

    const later = new AbortController();
    const events = (await clientOf(({ emit }) => emit(working))).stream("hi", { signal: later.signal });
    await events.next();
    const next = events.next();
    later.abort(reason);
    await expect(next).rejects.toBe(reason);
  });

  test.each([
    [429, "RATE_LIMITED"],
    [502, "UNAVAILABLE"],
    [404, "METHOD_NOT_FOUND"],
  ])("a proxy's page with status %i is %s", async (status, code) => {
    const client = await clientOf(({ response }) => response.writeHead(status, { "retry-after": "7" }).end("<html>"));
    await expect(client.getTask({ id: "t1" })).rejects.toMatchObject({
      code,
      message: expect.stringContaining(`HTTP ${status}`),
      ...(status === 429 && { retryAfter: 7 }),
    });
  });

  test.each([
    ["is not JSON", ({ response }) => response.end("<html>")],
    ["is empty", ({ response }) => response.end()],
    ["has a field of the wrong type", ({ reply }) => reply({ task: { id: 7 } })],
    ["nests absurdly", ({ response }) => response.end("[".repeat(1_000_000))],
  ])("a reply that %s is an invalid response", async (_, handle) => {
    await expect((await clientOf(handle)).send("hi")).rejects.toMatchObject({ code: "INVALID_AGENT_RESPONSE" });
  });

  test("a reply past the limit is refused before it ends", async () => {
    const client = await clientOf(({ response }) => response.write("x".repeat(5000)), {
      limits: { messageBytes: 1000 },
    });
    await expect(client.send("hi")).rejects.toMatchObject({ code: "TOO_LARGE" });
  });

  test("an endpoint that speaks 0.3 under a 1.0 card is named as the cause", async () => {
    const unknownMethod = await clientOf(({ json }) =>
      binding === "JSONRPC" ? json({ error: { code: -32601, message: "Method not found" } }) : json({}, 404),
    );
    const oldShapes = await clientOf(({ reply }) => reply({ kind: "task", id: "t1", status: { state: "completed" } }));
    for (const client of [unknownMethod, oldShapes]) {
      await expect(client.send("hi")).rejects.toThrow(/0\.3/);
      await expect(collect(client.stream("hi"))).rejects.toThrow(/0\.3/);
    }
  });

  test("a call follows no redirect", async () => {
    const other = await mockServer(({ json }) => json({}));
    const client = await clientOf(({ json }) => json({}, 307, { location: other.url }), { token: "secret" });
    await expect(client.send("hi")).rejects.toThrow(`redirects to "${other.url}"`);
    expect(other.requests).toEqual([]);
  });

  test("an agent that has gone is a connection error that names its address", async () => {
    const { url, server } = await mockAgent(binding, () => {});
    const client = await connect(url);
    server.close();
    server.closeAllConnections();
    await expect(client.send("hi")).rejects.toMatchObject({
      name: "ConnectionError",
      message: expect.stringContaining(url),
    });
  });

  test("a delete may be answered with nothing", async () => {
    const client = await clientOf(({ reply, response }) =>
      binding === "JSONRPC" ? reply(null) : response.writeHead(204).end(),
    );
    expect(await client.deleteTaskPushNotificationConfig({ taskId: "t1", id: "w1" })).toEqual({});
  });

  test("the interface's tenant is in every request", async () => {
    const agent = await mockAgent(binding, ({ reply }) => reply(taskIn("WORKING")), { tenant: "a/b" });
    await (await connect(agent.url)).getTask({ id: "t 1", historyLength: 0 });
    expect(agent.requests.at(-1)).toMatchObject(
      binding === "JSONRPC" ? { body: { params: { tenant: "a/b" } } } : { path: "/a%2Fb/tasks/t%201?historyLength=0" },
    );
  });
});

describe("on Node", () => {
  const finished = { task: taskIn("COMPLETED", { artifacts: [chunk("done").artifactUpdate.artifact] }) };
  const run = async (script) =>
    (await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script])).stdout;

  test("an idle client lets its process end", async () => {
    const { url, server } = await mockAgent("JSONRPC", ({ reply }) => reply(finished));
    server.keepAliveTimeout = 600_000;
    const script = `import { connect } from "./dist/client/platforms/node.js";
      console.log((await (await connect("${url}")).send("hi")).id);`;
    expect(await run(script)).toBe("t1\n");
  });

  test("calls leave no listener on a signal that they share", async () => {
    const client = await connectOnNode((await mockAgent("JSONRPC", ({ reply }) => reply(finished))).url);
    const { signal } = new AbortController();
    await Promise.all(Array.from({ length: 20 }, () => client.send("hi", { signal })));
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });

  test("closing a client ends its calls, and later ones are refused", async () => {
    const client = await connectOnNode((await mockAgent("JSONRPC", () => client.close())).url);
    await expect(client.send("hi")).rejects.toBeInstanceOf(ConnectionError);
    await expect(client.send("hi")).rejects.toThrow(/closed/);
  });
});
