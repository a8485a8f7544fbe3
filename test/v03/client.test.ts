import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { apiKey, connect, textOf } from "holdfast-a2a";
import { expect, onTestFinished, test } from "vitest";
import { mockAgent } from "../client/mock-agent.ts";
import { BINDINGS, collect, echo, served } from "../support/served.ts";

/** An agent of 0.2, as the Python SDK served one. `answer` gives the results of a call, or cuts its stream after them. */
async function agent02(answer, card = {}) {
  const calls = [];
  const server = createServer(async (request, response) => {
    if (request.url === "/.well-known/agent.json")
      return response.end(JSON.stringify({ name: "old", url, capabilities: { streaming: true }, ...card }));
    if (request.method !== "POST") return response.writeHead(404).end();
    const { id, method, params } = await json(request);
    calls.push({ method, params, headers: request.headers });
    const results = [answer(method)].flat().map((result) => JSON.stringify({ jsonrpc: "2.0", id, result }));
    if (!/stream|resubscribe/.test(method)) return response.end(results[0]);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(results.map((result) => `data: ${result}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const client = await connect(url);
  onTestFinished(() => {
    client.close();
    server.close().closeAllConnections();
  });
  return { client, calls };
}

const text = (text) => ({ kind: "text", text });
const task = (state, ...texts) => ({
  id: "t",
  contextId: "c",
  status: { state },
  artifacts: texts.length > 0 ? [{ artifactId: "a", parts: texts.map(text) }] : null,
});

test("a 0.2 agent is found at agent.json, and called as it expects", async () => {
  const { client, calls } = await agent02(() => task("completed", "hello"));
  const reply = await client.send("hi");
  expect([client.interface.protocolVersion, reply.status.state, textOf(reply)]).toEqual([
    "0.2",
    "TASK_STATE_COMPLETED",
    "hello",
  ]);
  expect(calls).toMatchObject([
    {
      method: "message/send",
      params: {
        message: { kind: "message", role: "user", parts: [text("hi")] },
        configuration: { acceptedOutputModes: [], blocking: true },
      },
    },
  ]);
  expect(calls[0].headers).not.toHaveProperty("a2a-version");
});

test("a stream that is cut goes on with no gap and no repeat", async () => {
  const ids = { taskId: "t", contextId: "c" };
  const chunk = (said, append) => ({
    kind: "artifact-update",
    ...ids,
    append,
    artifact: { artifactId: "a", parts: [text(said)] },
  });
  const end = { kind: "status-update", ...ids, final: true, status: { state: "completed" } };
  const { client } = await agent02((method) =>
    method === "message/stream"
      ? [task("working"), chunk("a", false)]
      : [task("working", "a", "b"), chunk("c", true), end],
  );
  const events = await collect(client.stream("hi"));
  expect(events.flatMap((event) => event.artifactUpdate?.artifact.parts ?? [])).toEqual([
    { text: "a" },
    { text: "b" },
    { text: "c" },
  ]);
  expect(events.at(-1)).toEqual({ statusUpdate: { ...ids, status: { state: "TASK_STATE_COMPLETED" } } });
});

test("an old card's security is shown in the form of 1.0", async () => {
  const clientCredentials = { tokenUrl: "/token", scopes: { read: "Reads" } };
  const { client } = await agent02(() => {}, {
    securitySchemes: {
      key: { type: "apiKey", in: "header", name: "X-Key" },
      oauth: { type: "oauth2", flows: { implicit: { authorizationUrl: "/in", scopes: {} }, clientCredentials } },
    },
    security: [{ key: [] }, { oauth: ["read"] }],
    skills: [{ id: "s", security: [{ oauth: ["read"] }] }],
    supportsAuthenticatedExtendedCard: true,
  });
  const needsRead = { schemes: { oauth: { list: ["read"] } } };
  expect(client.card.securitySchemes).toEqual({
    key: { apiKeySecurityScheme: { location: "header", name: "X-Key" } },
    oauth: { oauth2SecurityScheme: { flows: { clientCredentials } } },
  });
  expect(client.card).toMatchObject({
    securityRequirements: [{ schemes: { key: {} } }, needsRead],
    skills: [{ securityRequirements: [needsRead] }],
    capabilities: { extendedAgentCard: true },
  });
});

test.each(BINDINGS)("a key goes where an old card says, over %s", async (binding) => {
  const auth = apiKey((key) => (key === "secret" ? { id: "ali" } : undefined));
  const { url, client } = await served({ ...echo, auth, run: (task) => task.caller.id });
  const {
    supportedInterfaces: _,
    securityRequirements: __,
    ...old
  } = await (await fetch(`${url}/.well-known/agent.json`)).json();
  const agent = await client({ binding, apiKey: "secret" }, old);
  expect([agent.interface.protocolVersion, textOf(await agent.send("hi"))]).toEqual(["0.3", "ali"]);
});

test("1.0 is chosen where a card offers both, wherever it stands", async () => {
  const { url, client } = await served(echo);
  const supportedInterfaces = ["0.3", "1.0"].map((protocolVersion) => ({
    url,
    protocolBinding: "JSONRPC",
    protocolVersion,
  }));
  const chosen = async (version) =>
    (await client({ version }, { name: "echo", supportedInterfaces })).interface.protocolVersion;
  expect([await chosen(), await chosen("0.3"), await chosen("1.0")]).toEqual(["1.0", "0.3", "1.0"]);
  await expect(chosen("2.0")).rejects.toThrow('version must be "1.0" or "0.3"');
});

test("a cancel that the Python SDK refuses over REST is TASK_NOT_CANCELABLE", async () => {
  const refusal = { message: "Task cannot be canceled - current state: TaskState.completed" };
  const { url } = await mockAgent("HTTP+JSON", ({ json }) => json(refusal, 409), { protocolVersion: "0.3" });
  const client = await connect(url);
  onTestFinished(client.close);
  await expect(client.cancelTask({ id: "t" })).rejects.toMatchObject({ code: "TASK_NOT_CANCELABLE" });
});

test.each(["HTTP+JSON", "GRPC"])(
  "over %s, a file that may be its own encoding is refused, both ways",
  async (binding) => {
    const encoded = Buffer.from(Buffer.from("%PDF-1.7 and so on").toString("base64"));
    const server = await served({ ...echo, run: (task) => (task.text ? encoded : task.message.parts) });
    const client = await server.client({ binding, version: "0.3" });
    const message = expect.stringContaining("Use JSON-RPC");
    await expect(client.send(encoded)).rejects.toMatchObject({ code: "INVALID_PARAMS", message });
    await expect(collect(client.stream(encoded))).rejects.toMatchObject({ code: "INVALID_PARAMS", message });
    await expect(client.send("a file")).rejects.toMatchObject({ code: "INVALID_AGENT_RESPONSE", message });
    for (const bytes of [Buffer.from("abc"), Buffer.alloc(300)])
      await expect(client.send(Buffer.from(bytes.toString("base64")))).rejects.toMatchObject({ message });
    for (const plain of ["", "hello", `${encoded}\n`, "x".repeat(8_000_001)]) {
      const [file] = await client.files(await client.send(Buffer.from(plain)));
      expect(Buffer.from(file.bytes).toString() === plain).toBe(true);
    }
  },
);

test("an old agent is called over JSON-RPC if it offers that at all", async () => {
  const { url, client } = await served(echo);
  const additionalInterfaces = [{ url, transport: "JSONRPC" }];
  const old = await client({}, { name: "echo", url, preferredTransport: "HTTP+JSON", additionalInterfaces });
  expect(old.interface.protocolBinding).toBe("JSONRPC");
});
