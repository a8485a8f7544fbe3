import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { defineAgent, textOf } from "holdfast-a2a";
import { connect as portable } from "holdfast-a2a/fetch";
import { expect, test } from "vitest";
import { holdsCredentials } from "../../dist/client/calls/headers.js";
import { BINDINGS, byName, collect, echo, eventually, gate, served } from "../support/served.ts";
import { inSpan, paths, series, spans } from "./sdk.ts";

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT = `00-${TRACE}-00f067aa0ba902b7-01`;
const serverSpan = () => spans().find(({ kind }) => kind === SpanKind.SERVER);

async function post(url: string, params: object, headers = {}) {
  const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text: "hi" }] };
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", "a2a-version": "1.0", ...headers },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message, ...params } }),
  });
  return response.json();
}

test.each(
  BINDINGS.flatMap((binding) => [
    [binding, "1.0"],
    [binding, "0.3"],
  ]),
)("a send over %s %s is one trace, down to the handler's own span", async (binding, version) => {
  const server = await served({ ...echo, run: (task) => inSpan("model", () => task.text) });
  const client = await server.client({ binding, version });
  const task = await inSpan("app", () => client.send("hi", { messageId: "m1" }));
  expect(paths().at(-1)).toBe("app > SendMessage:client > SendMessage:server > task echo > model");
  expect(spans("SendMessage")).toHaveLength(2);
  for (const { attributes } of spans("SendMessage")) {
    expect(attributes).toMatchObject({
      "a2a.method.name": "SendMessage",
      "a2a.protocol.version": version,
      "a2a.message.id": "m1",
      "a2a.task.id": task.id,
      "a2a.task.state": "TASK_STATE_COMPLETED",
      "gen_ai.conversation.id": task.contextId,
      "gen_ai.agent.name": "echo",
    });
  }
});

test("the client of holdfast-a2a/fetch is traced too", async () => {
  const client = await portable((await served(echo)).url);
  await client.send("hi");
  expect(paths().at(-1)).toBe("SendMessage:client > SendMessage:server > task echo");
});

test("a trace context may go where credentials may not", () => {
  expect(holdsCredentials({ traceparent: PARENT, tracestate: "a=1" })).toBe(false);
  expect(holdsCredentials({ "traceparent-key": "secret" })).toBe(true);
});

test.each(BINDINGS)("a stream's spans over %s last until its caller leaves", async (binding) => {
  const { open, opened } = gate();
  const client = await (await served({ ...echo, run: () => opened })).client({ binding });
  const active = async (side) => (await series(`a2a.${side}.operation.active`)).map(({ value }) => value);
  for await (const _ of client.stream("hi")) {
    expect(spans()).toEqual([]);
    expect([await active("client"), await active("server")]).toEqual([[1], [1]]);
    break;
  }
  await eventually(() => expect(spans("SendStreamingMessage")).toHaveLength(2));
  expect([await active("client"), await active("server")]).toEqual([[0], [0]]);
  expect(spans().map(({ status }) => status.code)).not.toContain(SpanStatusCode.ERROR);
  open();
  await eventually(() => expect(spans("task echo")).toHaveLength(1));
});

test("a failure is named by its reason on both sides", async () => {
  const client = await (await served(echo)).client();
  await expect(client.getTask({ id: "nothing" })).rejects.toThrow();
  await expect(collect(client.subscribeToTask({ id: "nothing" }))).rejects.toThrow();
  expect(spans().map(({ attributes, status }) => [attributes["error.type"], status])).toEqual(
    Array(4).fill(["TASK_NOT_FOUND", { code: SpanStatusCode.ERROR }]),
  );
});

test("the header's trace context comes first, then that of metadata.observe", async () => {
  const { url } = await served(echo);
  const other = "1".repeat(32);
  const metadata = { observe: { traceparent: PARENT.replace(TRACE, other) } };
  await post(url, { metadata }, { traceparent: PARENT, tracestate: "vendor=1" });
  await post(url, { metadata });
  const [first, second] = spans("task echo").map((span) => span.spanContext());
  expect([first.traceId, first.traceState.serialize(), second.traceId]).toEqual([TRACE, "vendor=1", other]);
});

test.each(["nonsense", `${PARENT}-more`, PARENT.replace(/^00/, "ff"), PARENT.replace(TRACE, "0".repeat(32)), 7, null])(
  "the traceparent %s starts a new trace",
  async (traceparent) => {
    const { result } = await post((await served(echo)).url, { metadata: { observe: { traceparent } } });
    expect(textOf(result.task)).toBe("hi");
    expect(serverSpan().parentSpanContext).toBeUndefined();
  },
);

test("a malformed request gets its usual refusal, and a bounded span", async () => {
  const message = { messageId: "x".repeat(10_000), referenceTaskIds: Array(1000).fill({}), taskId: 1 };
  const { error } = await post((await served(echo)).url, { message, configuration: null, metadata: 3 });
  expect(error.code).toBe(-32602);
  expect(JSON.stringify(serverSpan().attributes).length).toBeLessThan(1000);
});

test("no content, credential or error's text is in a span", async () => {
  const agent = defineAgent({
    ...echo,
    auth: byName,
    durable: true,
    run: (task) => task.step("work", () => Promise.reject(new RangeError(task.text))),
  });
  const client = await (await served(agent, { allowHosts: ["127.0.0.1"] })).client({ token: "SECRET" });
  const hook = { url: `${(await served(echo)).url}/SECRET?key=SECRET`, token: "SECRET" };
  const message = { messageId: "m", role: "ROLE_USER", parts: [{ text: "SECRET" }], metadata: { key: "SECRET" } };
  const { task } = await client.sendMessage({ message, configuration: { taskPushNotificationConfig: hook } });
  await eventually(() => expect(spans("webhook")[0]?.attributes["error.type"]).toBe("404"));
  expect(spans("step work")[0].attributes["error.type"]).toBe("RangeError");
  expect(spans("task echo")[0].status.code).toBe(SpanStatusCode.ERROR);
  expect(JSON.stringify(spans().map((s) => [s.name, s.attributes, s.events, s.status]))).not.toContain("SECRET");
  const { configs } = await client.listTaskPushNotificationConfigs({ taskId: task.id });
  expect(JSON.stringify([task, configs])).not.toContain("trace");
});

test("a replay repeats no span, stays in its turn's trace, and links to the answer", async () => {
  const agent = defineAgent({
    ...echo,
    durable: true,
    async run(task) {
      await inSpan("before", () => {});
      await task.step("quote", () => inSpan("supplier", () => 1));
      await inSpan("phase", async () => {
        await task.ask("Sure?");
        await task.step("order", () => inSpan("shop", () => 2));
      });
      await inSpan("after", () => {});
    },
  });
  const client = await (await served(agent)).client();
  const asked = await inSpan("first", () => client.send("buy"));
  await inSpan("second", () => client.send("yes", { task: asked }));
  const prefix = "first > SendMessage:client > SendMessage:server > task echo";
  expect(paths().flatMap((path) => (path.includes("task") ? path.replace(prefix, "") : []))).toEqual([
    "",
    "",
    " > after",
    " > before",
    " > step order",
    " > step order > shop",
    " > step quote",
    " > step quote > supplier",
  ]);
  const [first, second] = spans("task echo");
  expect(first.attributes).toMatchObject({ "holdfast.replay": false, "a2a.task.state": "TASK_STATE_INPUT_REQUIRED" });
  expect(second.attributes).toMatchObject({ "holdfast.replay": true, "a2a.task.state": "TASK_STATE_COMPLETED" });
  expect(second.links.map(({ context }) => context.traceId)).toEqual([spans("second")[0].spanContext().traceId]);
});

test("tasks that waited in the queue each run in their own trace", async () => {
  const { open, opened } = gate();
  const client = await (await served({ ...echo, run: () => opened }, { limits: { running: 1 } })).client();
  for (const name of ["a", "b", "c"]) await inSpan(name, () => client.send(name, { returnImmediately: true }));
  open();
  await eventually(() => expect(spans("task echo")).toHaveLength(3));
  expect(paths().flatMap((path) => (path.endsWith("task echo") ? path[0] : []))).toEqual(["a", "b", "c"]);
});
