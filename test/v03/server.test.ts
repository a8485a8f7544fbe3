import { AgentCard, verifyAgentCardSignature } from "@a2a-js/sdk";
import { generateKey, publicKey, verifyCard, webhookReceiver as verifyingReceiver } from "holdfast-a2a";
import { importJWK } from "jose";
import { describe, expect, test, vi } from "vitest";
import { webhookReceiver } from "../interop/contract.ts";
import { listening } from "../signatures/support.ts";
import { BINDINGS, byName, collect, echo, eventually, served } from "../support/served.ts";

const CARD = "/.well-known/agent-card.json";
const get = async (url, headers = {}) => (await fetch(url, { headers })).json();
const post = (url, body, headers = {}) =>
  fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
const rpc = async (url, method, params) => (await post(url, { jsonrpc: "2.0", id: 1, method, params })).json();
const message = (fields = {}) => ({
  messageId: crypto.randomUUID(),
  role: "user",
  parts: [{ kind: "text", text: "hi" }],
  ...fields,
});
const protoMessage = () => ({ message_id: crypto.randomUUID(), role: 1, content: [{ text: "hi" }] });
const asking = { ...echo, run: (task) => (task.history.length > 1 ? "Done" : task.needInput("Which?")) };

describe("the card", () => {
  test("has the old fields for a caller that names no version, at both paths", async () => {
    const { url } = await served({ ...echo, auth: byName });
    const response = await fetch(url + CARD);
    const card = await response.json();
    expect(card).toMatchObject({
      url,
      protocolVersion: "0.3.0",
      preferredTransport: "JSONRPC",
      securitySchemes: { bearer: { type: "http", scheme: expect.stringMatching(/^bearer$/i) } },
      security: [{ bearer: [] }],
    });
    expect(response.headers.get("vary")).toContain("a2a-version");
    expect(await get(`${url}/.well-known/agent.json`)).toEqual(card);
    expect(await get(url + CARD, { "a2a-version": "1.0" })).not.toHaveProperty("url");
  });

  test("verifies in both forms, here and with the official SDK, and its old address is covered", async () => {
    const key = await generateKey();
    const { url, client } = await served(echo, { cardKeys: [key] });
    const keys = [publicKey(key)];
    const official = verifyAgentCardSignature(() => importJWK(keys[0]));
    vi.spyOn(console, "debug").mockImplementation(() => {});
    for (const headers of [{}, { "a2a-version": "1.0" }]) {
      const card = await get(url + CARD, headers);
      expect((await verifyCard(card, { keys })).status).toBe("verified");
      await official(AgentCard.fromJSON(card));
      expect((await verifyCard({ ...card, url: "http://127.0.0.1:1" }, { keys })).status).toBe("unverifiable");
    }
    expect((await client({ version: "0.3", trust: { keys } })).signature.status).toBe("verified");
  });

  test("of one among several agents leads to its own path, and not to the shared gRPC address", async () => {
    const { url } = await served([echo, { ...echo, name: "other", run: () => "other" }]);
    const card = await get(`${url}/other${CARD}`);
    expect(card.additionalInterfaces.map((each) => each.transport)).toEqual(["JSONRPC", "HTTP+JSON"]);
    expect((await rpc(card.url, "message/send", { message: message() })).result.artifacts[0].parts[0].text).toBe(
      "other",
    );
    expect((await rpc(url, "message/send", { message: message() })).error.message).toContain("Several agents");
  });
});

describe("a server limited to 1.0", () => {
  test("serves no old card", async () => {
    const { url, client } = await served(echo, { versions: ["1.0"] });
    expect(await get(url + CARD)).not.toHaveProperty("url");
    expect((await fetch(`${url}/.well-known/agent.json`)).status).toBe(404);
    await expect(client({ version: "0.3" })).rejects.toMatchObject({ code: "VERSION_NOT_SUPPORTED" });
  });

  test.each(BINDINGS)("refuses a 0.3 call over %s, and runs nothing", async (preferredTransport) => {
    const run = vi.fn();
    const { url, client } = await served({ ...echo, run }, { versions: ["1.0"] });
    const old = await client({}, { name: "echo", url, preferredTransport, protocolVersion: "0.3.0" });
    await expect(old.send("hi")).rejects.toMatchObject({
      code: "VERSION_NOT_SUPPORTED",
      message: expect.stringContaining("0.3"),
    });
    expect(run).not.toHaveBeenCalled();
  });
});

test("a send blocks unless it says otherwise, which in the proto a configuration without blocking does", async () => {
  const { url } = await served(echo);
  const state = async (configuration) =>
    (await rpc(url, "message/send", { message: message(), configuration })).result.status.state;
  expect([await state(), await state({}), await state({ blocking: false })]).toEqual([
    "completed",
    "completed",
    "working",
  ]);
  const restState = async (configuration) =>
    (await (await post(`${url}/v1/message:send`, { message: protoMessage(), configuration })).json()).task.status.state;
  expect([await restState(), await restState({})]).toEqual(["TASK_STATE_COMPLETED", "TASK_STATE_WORKING"]);
});

test.each([
  [{ role: "robot" }, "message.role must be one of user, agent"],
  [{ parts: [{ kind: "file", file: { bytes: "?" } }] }, "message.parts[0].file.bytes must be base64"],
  [{ parts: [{ kind: "video", text: "hi" }] }, "message.parts[0] must have exactly one of text, file.bytes"],
  [{ parts: "hi" }, "message.parts must be an array"],
])("%j is refused in the words of 0.3", async (fields, words) => {
  const { url } = await served(echo);
  const { error } = await rpc(url, "message/send", { message: message(fields) });
  expect(error).toMatchObject({ code: -32602, message: expect.stringContaining(words) });
});

test("errors have their own codes", async () => {
  const { url } = await served(echo);
  const { id } = (await rpc(url, "message/send", { message: message() })).result;
  expect((await rpc(url, "agent/getAuthenticatedExtendedCard")).error.code).toBe(-32007);
  expect((await rpc(url, "tasks/list", {})).error.code).toBe(-32601);
  const refusal = await post(`${url}/v1/tasks/${id}:cancel`, {});
  expect([refusal.status, (await refusal.json()).code]).toEqual([409, -32002]);
});

test("under the header of 1.0, /v1 is a tenant", async () => {
  const { client } = await served(echo);
  const agent = await client({ binding: "HTTP+JSON" });
  const { task } = await agent.sendMessage({ tenant: "v1", message: { ...message(), role: "ROLE_USER" } });
  expect(task.status.state).toBe("TASK_STATE_COMPLETED");
});

test.each(BINDINGS)("extensions are asked for and reported over %s", async (binding) => {
  const uri = "urn:example:needed";
  const agent = await (await served({ ...echo, extensions: [{ uri, required: true }] })).client({
    binding,
    version: "0.3",
  });
  const onExtensions = vi.fn();
  await collect(agent.stream("hi", { extensions: [uri], onExtensions }));
  expect(onExtensions).toHaveBeenCalledWith([uri]);
});

test("a webhook needs no id, and the next one without an id replaces it", async () => {
  const { url } = await served(asking, { allowHosts: ["127.0.0.1"] });
  const receiver = await webhookReceiver();
  const { id } = (await rpc(url, "message/send", { message: message() })).result;
  for (const token of ["first", "second"])
    await rpc(url, "tasks/pushNotificationConfig/set", {
      taskId: id,
      pushNotificationConfig: { url: receiver.url, token },
    });
  expect((await rpc(url, "tasks/pushNotificationConfig/get", { id })).result.pushNotificationConfig.token).toBe(
    "second",
  );
  expect((await rpc(url, "tasks/pushNotificationConfig/list", { id })).result).toHaveLength(1);
});

test("each webhook of one task is called in the version that registered it", async () => {
  const { client } = await served(asking, { allowHosts: ["127.0.0.1"] });
  const [old, current] = [await webhookReceiver(), await webhookReceiver()];
  const agent = await client();
  const task = await agent.send("hi", { webhook: current.url });
  await (await client({ version: "0.3" })).createTaskPushNotificationConfig({
    taskId: task.id,
    id: "old",
    url: old.url,
  });
  await agent.send("blue", { task });
  await eventually(() =>
    expect(old.calls.at(-1)?.event).toMatchObject({ kind: "task", status: { state: "completed" } }),
  );
  await eventually(() => expect(current.calls.at(-1)?.event.statusUpdate?.status.state).toBe("TASK_STATE_COMPLETED"));
  const named = { taskId: task.id, id: "old" };
  expect(await agent.getTaskPushNotificationConfig(named)).toEqual({ ...named, url: old.url });
});

test("a call without an id is answered under the id null", async () => {
  const { url } = await served(echo);
  const answer = await post(url, { jsonrpc: "2.0", method: "message/send", params: { message: message() } });
  expect(await answer.json()).toMatchObject({ id: null, result: { kind: "task" } });
});

test("a receiver of Holdfast's reads a 0.3 call as a 1.0 event", async () => {
  const { url, client } = await served(echo, { allowHosts: ["127.0.0.1"] });
  const events = [];
  const webhook = await listening((request, response) => hook.node(request, response));
  const hook = verifyingReceiver({
    agent: url,
    url: webhook,
    expects: () => true,
    onEvent: (event) => events.push(event),
  });
  await (await client({ version: "0.3" })).send("hi", { webhook });
  const task = { status: { state: "TASK_STATE_COMPLETED" }, artifacts: [{ parts: [{ text: "hi" }] }] };
  await eventually(() => expect(events.at(-1)).toMatchObject({ task }));
});

test("an agent can be limited to 1.0 beside one that is not", async () => {
  const { agents, client } = await served([echo, { ...echo, name: "strict", versions: ["1.0"] }]);
  const [open, strict] = agents.map(({ url }) => url);
  expect((await rpc(open, "message/send", { message: message() })).result.status.state).toBe("completed");
  expect((await rpc(strict, "message/send", { message: message() })).error.message).toContain("0.3");
  expect(await get(strict + CARD)).not.toHaveProperty("url");
  expect((await (await client({}, strict)).send("hi")).status.state).toBe("TASK_STATE_COMPLETED");
  await expect(served({ ...echo, versions: ["0.3"] })).rejects.toThrow("versions must be");
});
