/** Each check is shown one of our agents through a proxy that has the fault which it looks for. */
import { once } from "node:events";
import { expect, test } from "vitest";
import { CHECKS } from "../../dist/conformance/run.js";
import { checkable, having, idsOf, locked, patientClock, TOKEN } from "./checking.ts";

const agent = {
  durable: true,
  auth: locked,
  extendedCard: {},
  inputModes: ["text/plain"],
  extensions: [{ uri: "urn:test:needed", required: true }],
  run: (task) => (task.text === "ask" ? task.ask("Which?") : task.text),
};

/** A subscription to a waiting task never ends. */
async function firstEvent({ body }) {
  let text = "";
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.includes("\n\n")) break;
  }
  return text.split("\n\n")[0];
}

/** `request` may change a call, and `reply` the list of its answer's JSON or events. */
function proxy({ request: before, reply: after }) {
  return async (url, init) => {
    const call = { url: String(url), headers: new Headers(init.headers), method: init.method };
    try {
      Object.assign(call, JSON.parse(init.body));
    } catch {}
    before?.(call);
    const { id, jsonrpc, method, params } = call;
    const body = params && jsonrpc ? JSON.stringify({ jsonrpc, id, method, params }) : init.body;
    const response = await fetch(url, { ...init, body, headers: call.headers });
    const text = method === "SubscribeToTask" ? await firstEvent(response) : await response.text();
    const isStream = text.startsWith("data:");
    const frames = (isStream ? text.trim().split("\n\n") : [text]).map((each) =>
      JSON.parse(each.replace(/^data:/, "")),
    );
    const head = { status: response.status, headers: new Headers(response.headers) };
    after?.(frames, call, head);
    return new Response(
      frames.map((each) => (isStream ? `data: ${JSON.stringify(each)}\n\n` : JSON.stringify(each))).join(""),
      head,
    );
  };
}

const asking = (fault) => ({ ...fault, how: { message: "ask" } });
const params = (method, change) => ({ request: (call) => call.method === method && change(call.params, call) });
const result = (method, change) => ({
  reply: ([frame], call) => call.method === method && frame.result && change(frame.result),
});
const events = (method, change) => ({
  reply: (frames, call) => call.method === method && frames[0].result && change(frames),
});
const card = (change) => ({ reply: ([json], { url }, head) => url.endsWith(".json") && change(json, head) });
const set = (fields) => (object) => Object.assign(object, fields);
const sent = (change) => params("SendMessage", ({ message }) => change(message));
const configured = (fields) =>
  params("SendMessage", (all) => set({ configuration: { ...all.configuration, ...fields } })(all));
const miscoded = (code, method) => ({
  reply: ([frame], call) =>
    frame.error?.code === code &&
    (method ?? call.method) === call.method &&
    set({ code: -32603, data: [] })(frame.error),
});
const signedIn = (when) => ({ request: (call) => when(call) && call.headers.set("authorization", `Bearer ${TOKEN}`) });

const FAULTS = {
  card: card(set({ version: undefined })),
  "card-caching": card((_, { headers }) => headers.delete("etag")),
  "get-unknown": miscoded(-32001, "GetTask"),
  send: result("SendMessage", set({ task: undefined })),
  get: result("GetTask", set({ id: "another" })),
  "task-ids": (() => {
    let first: string;
    return result("SendMessage", ({ task }) => {
      first ??= task.id;
      task.id = first;
    });
  })(),
  blocking: configured({ returnImmediately: true }),
  context: sent(set({ contextId: undefined })),
  "context-mismatch": asking(sent(set({ contextId: undefined }))),
  "history-length": params("GetTask", set({ historyLength: undefined })),
  "history-on-send": configured({ historyLength: undefined }),
  cancel: asking(result("GetTask", ({ status }) => set({ state: "TASK_STATE_INPUT_REQUIRED" })(status))),
  "cancel-ended": miscoded(-32002),
  "send-ended": miscoded(-32004, "SendMessage"),
  "bindings-agree": { ...result("GetTask", set({ artifacts: undefined })), how: { bindings: ["JSONRPC", "GRPC"] } },
  "stream-start": events("SendStreamingMessage", (frames) => frames.shift()),
  "stream-order": events("SendStreamingMessage", (frames) => frames.push(frames[1])),
  "stream-end": events("SendStreamingMessage", (frames) => frames.pop()),
  subscribe: asking(result("SubscribeToTask", set({ task: undefined }))),
  "subscribe-ended": miscoded(-32004, "SubscribeToTask"),
  "subscribe-unknown": miscoded(-32001, "SubscribeToTask"),
  "no-streaming": card(({ capabilities }) => set({ streaming: false })(capabilities)),
  "list-filter": params("ListTasks", set({ contextId: undefined })),
  "list-order": result("ListTasks", ({ tasks }) => tasks.reverse()),
  "list-artifacts": params("ListTasks", set({ includeArtifacts: true })),
  "list-pages": params("ListTasks", set({ pageToken: undefined })),
  "list-invalid": params("ListTasks", set({ pageSize: 1 })),
  webhook: params("DeleteTaskPushNotificationConfig", set({ id: "another" })),
  "webhook-unknown": miscoded(-32001, "GetTaskPushNotificationConfig"),
  "webhook-unknown-task": miscoded(-32001, "ListTaskPushNotificationConfigs"),
  "no-webhooks": card(({ capabilities }) => set({ pushNotifications: false })(capabilities)),
  "no-parts": sent(set({ parts: [{ text: "a" }] })),
  "empty-part": sent(set({ parts: [{ text: "a" }] })),
  "no-message-id": sent((message) => set({ messageId: message.messageId ?? "m" })(message)),
  "no-role": sent(set({ role: "ROLE_USER" })),
  "send-unknown": sent(set({ taskId: undefined })),
  "cancel-unknown": miscoded(-32001, "CancelTask"),
  "media-type": sent(set({ parts: [{ text: "a" }] })),
  "version-unknown": { request: ({ headers }) => headers.set("a2a-version", "1.0") },
  "version-patch": {
    request: ({ headers }) => headers.get("a2a-version") !== "1.0" && headers.set("a2a-version", "9.9"),
  },
  "extension-required": { request: ({ headers }) => headers.set("a2a-extensions", "urn:test:needed") },
  "extended-card": card(({ capabilities }) => set({ extendedAgentCard: false })(capabilities)),
  "unknown-field": params("CancelTask", (all) => Object.keys(all).length > 1 && set({ id: 1 })(all)),
  "broken-json": miscoded(-32700),
  "not-a-request": miscoded(-32600),
  "unknown-method": miscoded(-32601),
  "auth-missing": signedIn(({ method }) => method === "SendStreamingMessage"),
  "auth-wrong": signedIn(({ headers }) => headers.has("authorization")),
  "auth-status": signedIn(({ method }) => method === "GetTask"),
  "extended-card-private": signedIn(({ method }) => method === "GetExtendedAgentCard"),
  shapes: result("GetTask", ({ status }) => set({ timestamp: "yesterday" })(status)),
  "tidy-shapes": result("GetTask", set({ kind: "task" })),
  "error-form": { reply: ([{ error }]) => error && set({ details: [] })(error), how: { bindings: ["HTTP+JSON"] } },
  envelope: { reply: ([frame]) => frame.jsonrpc && set({ jsonrpc: "1.0" })(frame) },
};

async function checkThrough(fault) {
  const { check } = await checkable(agent);
  return check({ token: TOKEN, bindings: ["JSONRPC"], fetch: proxy(fault), ...fault.how });
}

test("every check has a fault here", () => {
  expect(Object.keys(FAULTS)).toEqual(["card", "card-caching", ...CHECKS.map(({ id }) => id)]);
});

test.each([{}, asking({})])("the proxy by itself has no fault, with %j", async (none) => {
  expect(having("failed", await checkThrough(none))).toEqual([]);
});

test.each(Object.entries(FAULTS))("%s finds its fault", async (id, fault) => {
  expect(idsOf("failed", await checkThrough(fault))).toContain(id);
});

test("a broken SHOULD is a warning, and the agent passes", async () => {
  const report = await checkThrough(FAULTS["tidy-shapes"]);
  expect(report).toMatchObject({ verdict: "passed", counts: { failed: 0, warned: 1 } });
});

test("a finding is bounded, and hides a token that the agent repeats", async () => {
  const report = await checkThrough(result("GetTask", set({ id: `${TOKEN} ${"x".repeat(100_000)}` })));
  const [finding] = having("failed", report);
  expect(finding.received).toContain("[hidden]");
  expect(finding.received.length).toBeLessThan(1100);
  expect(JSON.stringify(report)).not.toContain(TOKEN);
});

test("an agent that answers no message does not pass", async () => {
  const { check } = await checkable(agent);
  const mute = (url, init) =>
    init.body?.includes("SendMessage") ? once(init.signal, "abort").then(() => Response.error()) : fetch(url, init);
  patientClock();
  const report = await check({ token: TOKEN, bindings: ["JSONRPC"], fetch: mute, patience: "1s" });
  expect(report).toMatchObject({ verdict: "incomplete", shortfalls: [{ kind: "timeout" }] });
  expect(report.leftBehind).toEqual([expect.stringContaining("unanswered")]);
});

test("a webhook that outlives a failed check is deleted", async () => {
  const subject = await checkable(agent);
  const fetch = proxy(result("GetTaskPushNotificationConfig", set({ url: "another" })));
  const report = await subject.check({ token: TOKEN, bindings: ["JSONRPC"], fetch });
  const [, taskId] = /"taskId":"(.+?)"/.exec(having("failed", report)[0].sent);
  const client = await subject.client({ token: TOKEN, extensions: ["urn:test:needed"] });
  expect((await client.listTaskPushNotificationConfigs({ taskId })).configs).toEqual([]);
});

test("the usual webhook has a name that nobody can own", async () => {
  const hosts = [];
  // The call is spoilt, so that the agent never looks the name up.
  const spy = params(
    "CreateTaskPushNotificationConfig",
    (all) => hosts.push(new URL(all.url).host) && set({ url: "" })(all),
  );
  const report = await checkThrough({ ...spy, how: { webhookUrl: undefined } });
  expect(hosts).toEqual([expect.stringMatching(/\.invalid$/)]);
  expect(idsOf("skipped", report)).toContain("webhook");
});
