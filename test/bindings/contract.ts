import { randomBytes, randomUUID } from "node:crypto";
import { A2AError, serve, textOf } from "holdfast-a2a";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ERRORS } from "../../dist/protocol/errors.js";
import { collect } from "../client/mock-agent.ts";
import { agent, newGate, OPTIONAL, REQUIRED, strictAgent } from "./contract-agent.ts";

const logger = pino({ enabled: false });
const stateOf = (event) => (event.task ?? event.statusUpdate)?.status.state;
const streamedText = (events) => events.map((event) => (event.artifactUpdate ? textOf(event) : "")).join("");
const streamedParts = (events) => events.flatMap((event) => event.artifactUpdate?.artifact.parts ?? []);

/**
 * What every binding has to carry. `connect(url, options)` makes a client on that binding, and `serveOptions` are
 * whatever the server needs to offer it. `host` stands in for `serve`.
 */
export function bindingContract(connect, serveOptions = {}, host = serve) {
  const start = (served, more = {}) =>
    host(served, { port: 0, store: "memory:", allowHosts: ["127.0.0.1"], logger, ...serveOptions, ...more });
  let server: Awaited<ReturnType<typeof serve>>;
  beforeAll(async () => {
    server = await start(agent);
  });
  afterAll(() => server.close());

  /** A client for a caller who has no tasks yet. */
  async function newCaller(options = {}, url = server.url) {
    const client = await connect(url, {
      retry: false,
      breaker: false,
      token: `user-${randomBytes(4).toString("hex")}`,
      ...options,
    });
    onTestFinished(() => client.close());
    return client;
  }

  async function callerOf(served, more, options) {
    const own = await start(served, more);
    onTestFinished(() => own.close());
    return newCaller(options, own.url);
  }

  describe("operations", () => {
    test("a send gives the finished task, and getTask gives it again", async () => {
      const client = await newCaller();
      const task = await client.send("héllo 🌍");
      expect(task.status.state).toBe("TASK_STATE_COMPLETED");
      expect(textOf(task)).toBe("héllo 🌍");
      expect(await client.getTask({ id: task.id })).toEqual(task);
      expect((await client.getTask({ id: task.id, historyLength: 0 })).history).toBeUndefined();
    });

    test("a bare Message comes back from a send and from a stream", async () => {
      const client = await newCaller();
      const message = { role: "ROLE_AGENT", parts: [{ text: "Hello" }] };
      expect(await client.send("greet")).toMatchObject(message);
      expect(await collect(client.stream("greet"))).toMatchObject([{ message }]);
    });

    test("a question is answered in its task, and the next message starts another in its context", async () => {
      const client = await newCaller();
      const asked = await client.send("ask");
      expect([asked.status.state, textOf(asked)]).toEqual(["TASK_STATE_INPUT_REQUIRED", "Which one?"]);
      const done = await client.send("That one", { task: asked });
      expect([done.id, textOf(done)]).toEqual([asked.id, "That one"]);
      const next = await client.send("More", { task: done });
      expect(next.contextId).toBe(asked.contextId);
      expect(next.id).not.toBe(asked.id);
    });

    test("a stream gives each event as it happens, and closes at the end or at a question", async () => {
      const client = await newCaller();
      const events = [];
      const { metadata, open } = newGate();
      for await (const event of client.stream("hold", { metadata })) {
        events.push(event);
        if (textOf(event) === "Waiting") open();
      }
      expect([streamedText(events), stateOf(events.at(-1))]).toEqual(["abc", "TASK_STATE_COMPLETED"]);
      expect(stateOf((await collect(client.stream("ask"))).at(-1))).toBe("TASK_STATE_INPUT_REQUIRED");
    });

    test("many followers get a snapshot and then everything, though one leaves", async () => {
      const client = await newCaller();
      const { metadata, open } = newGate();
      const { id } = await client.send("hold", { metadata, returnImmediately: true });
      const followers = Array.from({ length: 40 }, () => client.subscribeToTask({ id }));
      for (const { value } of await Promise.all(followers.map((one) => one.next()))) expect(value.task.id).toBe(id);
      await followers.pop().return();
      open();
      for (const events of await Promise.all(followers.map(collect))) {
        expect([streamedText(events), stateOf(events.at(-1))]).toEqual(["abc", "TASK_STATE_COMPLETED"]);
      }
    });

    test("a cancel ends the task and its stream", async () => {
      const client = await newCaller();
      const events = client.stream("hold", { metadata: newGate().metadata });
      const { id } = (await events.next()).value.task;
      expect((await client.cancelTask({ id })).status.state).toBe("TASK_STATE_CANCELED");
      expect(stateOf((await collect(events)).at(-1))).toBe("TASK_STATE_CANCELED");
    });

    test("an aborted call throws its reason, and the task goes on", async () => {
      const client = await newCaller();
      const stop = new AbortController();
      const { metadata, open } = newGate();
      const events = client.stream("hold", { metadata, signal: stop.signal });
      const { id } = (await events.next()).value.task;
      stop.abort("enough");
      await expect(collect(events)).rejects.toBe("enough");
      open();
      await expect.poll(async () => textOf(await client.getTask({ id })), { timeout: 20_000 }).toBe("abc");
    });

    test("listTasks carries every filter, and pages", async () => {
      const client = await newCaller();
      expect(await client.listTasks()).toMatchObject({ tasks: [], nextPageToken: "", totalSize: 0 });
      const contextId = "a b&c=d/é+%";
      for (const text of ["one", "two", "ask"]) await client.send(text, { contextId });
      await client.send("elsewhere");
      const filter = { contextId, status: "TASK_STATE_COMPLETED", pageSize: 1 };
      const first = await client.listTasks({ ...filter, includeArtifacts: true });
      const last = await client.listTasks({ ...filter, includeArtifacts: false, pageToken: first.nextPageToken });
      expect(first).toMatchObject({ totalSize: 2, tasks: [{ artifacts: [{}] }] });
      expect(last).toMatchObject({ nextPageToken: "", tasks: [{ contextId }] });
      expect(last.tasks[0].artifacts).toBeUndefined();
      expect(last.tasks[0].id).not.toBe(first.tasks[0].id);
      expect((await client.listTasks({ statusTimestampAfter: "2999-01-01T00:00:00Z" })).tasks).toEqual([]);
    });

    test("a webhook is created, read, listed and deleted, whatever its id holds", async () => {
      const client = await newCaller();
      const named = { taskId: (await client.send("ask")).id, id: "a/b:cancel?c#d %é" };
      const config = { ...named, url: `${server.url}/hook` };
      expect(await client.createTaskPushNotificationConfig(config)).toMatchObject(config);
      expect(await client.getTaskPushNotificationConfig(named)).toMatchObject(config);
      const list = () => client.listTaskPushNotificationConfigs({ taskId: named.taskId });
      expect(await list()).toMatchObject({ configs: [config] });
      expect(await client.deleteTaskPushNotificationConfig(named)).toEqual({});
      expect((await list()).configs).toEqual([]);
      await expect(client.getTaskPushNotificationConfig(named)).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
    });

    test("the extended card is the caller's own", async () => {
      const client = await newCaller({ token: "ada" });
      expect(await client.getExtendedAgentCard()).toEqual({ ...client.card, description: "As ada sees it" });
    });
  });

  describe("content", () => {
    test("all four kinds of part come back unchanged, with nulls in their JSON", async () => {
      const parts = [
        { text: "line\r\n\ndata: \u2028\0", metadata: { k: null } },
        { text: "" },
        { raw: "AP8+/w==", filename: "a.bin", mediaType: "application/octet-stream" },
        { url: "https://files.test/a.pdf", mediaType: "application/pdf" },
        { data: { list: [1, -0.5, null, "", false, {}, []], snake_case: { k: null } } },
        { data: null },
      ];
      const client = await newCaller();
      const task = await client.send(parts, { metadata: { k: null } });
      expect(task.artifacts[0].parts).toEqual(parts);
      expect(task.history[0].metadata).toEqual({ k: null });
      expect(streamedParts(await collect(client.stream(parts)))).toEqual(parts);
    });

    test("a file of several megabytes goes there and back, streamed and not", async () => {
      const client = await newCaller();
      const file = randomBytes(6 * 1024 * 1024);
      const isFile = ({ raw }) => file.equals(Buffer.from(raw, "base64"));
      expect((await client.send(file)).artifacts[0].parts.map(isFile)).toEqual([true]);
      expect(streamedParts(await collect(client.stream(file))).map(isFile)).toEqual([true]);
    });
  });

  describe("errors", () => {
    /** Both a call and a stream must fail so. */
    async function expectRefusal(client, expected, content = "hi", options = {}) {
      for (const call of [() => client.send(content, options), () => collect(client.stream(content, options))]) {
        const error = await call().catch((thrown) => thrown);
        expect(error).toBeInstanceOf(A2AError);
        expect(error).toMatchObject(expected);
      }
    }

    test.each(Object.keys(ERRORS))("%s keeps its code, message and details", async (code) => {
      await expectRefusal(await newCaller({ token: `throw-${code}` }), {
        code,
        message: expect.stringContaining("Não: 100% “refused”"),
        field: "message.parts[0]",
        metadata: { taskId: "t1" },
      });
    });

    test("an unexpected error is masked, and a rate limit says when to retry", async () => {
      const masked = { code: "INTERNAL", message: expect.not.stringContaining("hunter2") };
      await expectRefusal(await newCaller({ token: "crash" }), masked);
      await expectRefusal(await newCaller({ token: "busy" }), { code: "RATE_LIMITED", retryAfter: 3 });
    });

    test("an unknown task, and another caller's, are not found", async () => {
      const client = await newCaller();
      for (const id of [randomUUID(), (await (await newCaller()).send("ask")).id]) {
        const notFound = { code: "TASK_NOT_FOUND" };
        await expect(client.getTask({ id })).rejects.toMatchObject(notFound);
        await expect(client.cancelTask({ id })).rejects.toMatchObject(notFound);
        await expect(collect(client.subscribeToTask({ id }))).rejects.toMatchObject(notFound);
        await expectRefusal(client, notFound, "hi", { taskId: id });
      }
    });

    test("a finished task can be neither canceled nor followed", async () => {
      const client = await newCaller();
      const { id } = await client.send("hi");
      await expect(client.cancelTask({ id })).rejects.toMatchObject({ code: "TASK_NOT_CANCELABLE" });
      await expect(collect(client.subscribeToTask({ id }))).rejects.toMatchObject({ code: "UNSUPPORTED_OPERATION" });
    });

    test("a bad field is named, and no task starts", async () => {
      const client = await newCaller();
      const invalid = (field) => ({ code: "INVALID_PARAMS", field });
      await expectRefusal(client, invalid("message.parts"), { messageId: "m", role: "ROLE_USER", parts: [] });
      await expectRefusal(client, invalid("message.contextId"), "hi", { contextId: "c".repeat(257) });
      await expect(client.getTask({ id: "" })).rejects.toMatchObject(invalid("id"));
      await expect(client.listTasks({ pageSize: 101 })).rejects.toMatchObject(invalid("pageSize"));
      expect((await client.listTasks()).tasks).toEqual([]);
    });

    test("a request past the server's limit is refused, and the client stays usable", async () => {
      const client = await callerOf(agent, { limits: { messageBytes: 10_000 } });
      await expectRefusal(client, { code: "TOO_LARGE" }, "x".repeat(3_000_000));
      expect(textOf(await client.send("hi"))).toBe("hi");
    });

    test("a reply past the client's limit is refused", async () => {
      const client = await newCaller({ limits: { messageBytes: 10_000 } });
      await expectRefusal(client, { code: "TOO_LARGE" }, "x".repeat(20_000));
    });

    test.each([undefined, "wrong"])("the token %s is refused with a challenge", async (token) => {
      await expectRefusal(await newCaller({ token }), { code: "UNAUTHENTICATED", challenge: "Bearer" });
    });

    test("a version's patch number is ignored, and another version is refused", async () => {
      const client = await newCaller();
      const speaking = (version) => ({ headers: { "A2A-Version": version } });
      expect(textOf(await client.send("hi", speaking("1.0.1")))).toBe("hi");
      await expectRefusal(client, { code: "VERSION_NOT_SUPPORTED" }, "hi", speaking("2.0"));
    });

    test("an agent can insist on an extension and on a media type", async () => {
      const client = await callerOf(strictAgent);
      const extensions = [REQUIRED];
      await expectRefusal(client, { code: "EXTENSION_SUPPORT_REQUIRED" });
      await expectRefusal(client, { code: "CONTENT_TYPE_NOT_SUPPORTED" }, new Uint8Array(1), { extensions });
      await expect(client.getExtendedAgentCard({}, { extensions })).rejects.toMatchObject({
        code: "UNSUPPORTED_OPERATION",
      });
      expect(textOf(await client.send("hi", { extensions }))).toBe("hi");
    });
  });

  test("the extensions that the agent knows are activated and reported", async () => {
    const reported = [];
    const options = { extensions: [OPTIONAL], onExtensions: (uris) => reported.push(uris) };
    const client = await newCaller({ extensions: ["https://extensions.test/unknown/v1"] });
    expect((await client.send("extensions", options)).artifacts[0].parts[0].data).toEqual({ active: [OPTIONAL] });
    await collect(client.stream("extensions", options));
    await client.send("extensions", { ...options, extensions: [] });
    expect(reported).toEqual([[OPTIONAL], [OPTIONAL]]);
  });
}
