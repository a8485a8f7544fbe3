/**
 * What a client and a server of different makes must achieve together, on any binding. The agent acts on the text of
 * a message: "reply" gives a bare Message, "ask" a question, "chunks" an artifact of three chunks, "fail" a failure,
 * and "hold" works until it is canceled. Anything else completes with an artifact of the message's own parts.
 */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";

export const GAPS_03 = ["listing", "events at webhooks"];
export const BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"];
export const EXTENSION = "urn:example:greeting";
export const MEDIA_TYPES = ["text/plain", "application/json", "application/pdf"];
export const SECRET_SKILL = { id: "secret", name: "secret", description: "For known callers", tags: ["test"] };

export function saying(text, fields = {}, configuration = undefined) {
  return { message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], ...fields }, configuration };
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

const stateOf = (event) => (event.task ?? event.statusUpdate)?.status.state;
const textsOf = (holders = []) => holders.flatMap(({ parts }) => parts.map((part) => part.text));

export async function webhookReceiver() {
  const calls = [];
  const server = createServer(async (request, response) => {
    calls.push({ headers: request.headers, event: await json(request) });
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/hook`, calls };
}

/**
 * `client()` gives the eleven operations in the wire's JSON. `codeOf` gives the reason of one of its errors. `gaps` names
 * what the version in use, or one of the two SDKs, does not have.
 */
export function interoperates(client, codeOf, gaps = []) {
  const given = (feature) => (gaps.includes(feature) ? () => {} : it);
  const start = async (...what) => (await client().sendMessage(saying(...what))).task;
  const refusal = (call) => call.then(() => "no error", codeOf);

  it("sends all four kinds of part, and gets them back", async () => {
    const parts = [
      { text: "Grüße 🙂", metadata: { k: null } },
      { raw: "AAEC/v8=", filename: "a.pdf", mediaType: "application/pdf" },
      { url: "urn:example:b.pdf", mediaType: "application/pdf" },
      { data: { count: 42, list: [1.5, gaps.includes("null") ? 0 : null, false, {}] } },
    ];
    if (gaps.includes("part details"))
      for (const part of parts) for (const key of ["metadata", "filename"]) delete part[key];
    const task = await start("", { parts });
    expect(task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(task.artifacts.map((artifact) => artifact.parts)).toEqual([parts]);
    expect(new Date(task.status.timestamp).toISOString()).toBe(task.status.timestamp);
  });

  it("gets a bare Message, streamed or not", async () => {
    const answer = { message: expect.objectContaining({ role: "ROLE_AGENT", parts: [{ text: "Hello" }] }) };
    expect(await client().sendMessage(saying("reply"))).toEqual(answer);
    expect(await collect(client().sendStreamingMessage(saying("reply")))).toEqual([answer]);
  });

  it("answers a question in a second turn", async () => {
    const asked = await start("ask");
    expect(asked.status).toMatchObject({
      state: "TASK_STATE_INPUT_REQUIRED",
      message: { parts: [{ text: "Which?" }] },
    });
    const done = await start("blue", { taskId: asked.id, contextId: asked.contextId });
    expect(done).toMatchObject({ id: asked.id, status: { state: "TASK_STATE_COMPLETED" } });
    expect(textsOf(done.history)).toEqual(["ask", "Which?", "blue"]);
  });

  it("sees a task fail", async () => {
    expect((await start("fail")).status).toMatchObject({
      state: "TASK_STATE_FAILED",
      message: { parts: [{ text: "No luck" }] },
    });
  });

  given("append")("streams a task, its chunks and its end", async () => {
    const events = await collect(client().sendStreamingMessage(saying("chunks")));
    const chunks = events.flatMap((event) => event.artifactUpdate ?? []);
    expect(events[0]).toHaveProperty("task.id");
    expect(textsOf(chunks.map((chunk) => chunk.artifact)).join("")).toBe("abc");
    expect(chunks.map((chunk) => chunk.append ?? false)).toEqual(chunks.map((_, index) => index > 0));
    expect(chunks.at(-1).lastChunk).toBe(true);
    expect(stateOf(events.at(-1))).toBe("TASK_STATE_COMPLETED");
  });

  given("no history")("gets a task, with as much history as it asks for", async () => {
    const { id } = await start("ask");
    const history = async (historyLength) => textsOf((await client().getTask({ id, historyLength })).history);
    expect([await history(undefined), await history(1), await history(0)]).toEqual([["ask", "Which?"], ["Which?"], []]);
  });

  given("listing")("lists tasks by page and by state", async () => {
    const contextId = randomUUID();
    const ids = [];
    for (const text of ["one", "two", "ask"]) ids.push((await start(text, { contextId })).id);
    const first = await client().listTasks({ contextId, pageSize: 2 });
    const last = await client().listTasks({ contextId, pageSize: 2, pageToken: first.nextPageToken });
    expect([first.totalSize, first.tasks.length, last.nextPageToken ?? ""]).toEqual([3, 2, ""]);
    expect([...first.tasks, ...last.tasks].map((task) => task.id).sort()).toEqual(ids.sort());
    expect(first.tasks.flatMap((task) => task.artifacts ?? [])).toEqual([]);
    const done = await client().listTasks({ contextId, status: "TASK_STATE_COMPLETED", includeArtifacts: true });
    expect(textsOf(done.tasks.flatMap((task) => task.artifacts)).sort()).toEqual(["one", "two"]);
  });

  it("starts a task without waiting, follows it and cancels it", async () => {
    const { id, status } = await start("hold", {}, { returnImmediately: true });
    expect(status.state).toMatch(/SUBMITTED|WORKING/);
    const events = client().subscribeToTask({ id });
    expect((await events.next()).value.task.id).toBe(id);
    const rest = collect(events);
    expect((await client().cancelTask({ id })).status.state).toBe("TASK_STATE_CANCELED");
    expect(stateOf((await rest).at(-1))).toBe("TASK_STATE_CANCELED");
  });

  it("creates, gets, lists and deletes a webhook", async () => {
    const { url } = await webhookReceiver();
    const taskId = (await start("ask")).id;
    const named = { taskId, id: "hook" };
    const webhook = { ...named, url };
    expect(await client().createTaskPushNotificationConfig(webhook)).toMatchObject(webhook);
    expect(await client().getTaskPushNotificationConfig(named)).toMatchObject(webhook);
    expect((await client().listTaskPushNotificationConfigs({ taskId })).configs).toMatchObject([webhook]);
    expect(await client().deleteTaskPushNotificationConfig(named)).toEqual({});
    expect((await client().listTaskPushNotificationConfigs({ taskId })).configs ?? []).toEqual([]);
  });

  it("is told of a task's end at the webhook that it sent along", async () => {
    const { url, calls } = await webhookReceiver();
    const [toldState, ended] = gaps.includes("events at webhooks")
      ? [(task) => task.status.state, "completed"]
      : [stateOf, "TASK_STATE_COMPLETED"];
    await start("hello", {}, { taskPushNotificationConfig: { url, token: "mine" } });
    await vi.waitFor(() => expect(calls.map((call) => toldState(call.event))).toContain(ended), 20_000);
    expect(calls[0].headers["x-a2a-notification-token"]).toBe("mine");
  });

  it("gets the extended card", async () => {
    expect((await client().getExtendedAgentCard()).skills).toContainEqual(SECRET_SKILL);
  });

  given("artifact extensions")("activates an extension", async () => {
    const { task } = await client().sendMessage(saying("hello"), { extensions: [EXTENSION] });
    expect(task.artifacts[0].extensions).toEqual([EXTENSION]);
  });

  given("stream errors")("is told that a task is unknown, by every operation that names one", async () => {
    const id = randomUUID();
    const { url } = await webhookReceiver();
    const calls = [
      client().sendMessage(saying("hello", { taskId: id })),
      collect(client().sendStreamingMessage(saying("hello", { taskId: id }))),
      client().getTask({ id }),
      client().cancelTask({ id }),
      collect(client().subscribeToTask({ id })),
      client().createTaskPushNotificationConfig({ taskId: id, url }),
      client().getTaskPushNotificationConfig({ taskId: id, id: "hook" }),
      client().listTaskPushNotificationConfigs({ taskId: id }),
      client().deleteTaskPushNotificationConfig({ taskId: id, id: "hook" }),
    ];
    expect(await Promise.all(calls.map(refusal))).toEqual(calls.map(() => "TASK_NOT_FOUND"));
  });

  given("refusing the finished")("cannot cancel, follow or continue a finished task", async () => {
    const { id } = await start("hello");
    expect(await refusal(client().cancelTask({ id }))).toBe("TASK_NOT_CANCELABLE");
    expect(await refusal(collect(client().subscribeToTask({ id })))).toBe("UNSUPPORTED_OPERATION");
    expect(await refusal(start("more", { taskId: id }))).toBe("UNSUPPORTED_OPERATION");
  });

  given("listing")("is refused a page that is too large", async () => {
    expect(await refusal(client().listTasks({ pageSize: 101 }))).toBe("INVALID_PARAMS");
  });

  given("media types")("is refused a media type that the agent does not take", async () => {
    const parts = [{ raw: "AAEC", mediaType: "image/png" }];
    expect(await refusal(start("", { parts }))).toBe("CONTENT_TYPE_NOT_SUPPORTED");
  });
}
