import { request } from "node:http";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { answerPart, defineAgent, defineSkill, questionOf, textOf } from "holdfast-a2a";
import { mcpSkills, serveMcp } from "holdfast-a2a/mcp";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { approvals, WAITS } from "../support/approval.ts";
import { CLI, runCli, startCli } from "../support/process.ts";
import { byName, echo, eventually, gate, served } from "../support/served.ts";

const OLD = "2025-11-25";
const NEW = "2026-07-28";

/** With an id, it is written once in a JSON Schema, and referred to. */
const WAY = z.enum(["air", "sea"]).meta({ id: "way" });

async function shop() {
  const dry = gate();
  const ids = [];
  const order = defineSkill({
    id: "order",
    description: "Orders stock",
    durable: true,
    input: z.object({ count: z.number(), slow: z.boolean().optional() }),
    output: z.object({ ordered: z.number() }),
    async run(task) {
      ids.push(task.id);
      await task.progress("Getting a quote");
      if (task.input.slow) await task.step("quote", () => dry.opened);
      const { approved } = await task.ask("Approve?", z.object({ approved: z.boolean() }));
      return approved ? { ordered: task.input.count } : task.fail("Not approved");
    },
  });
  const count = defineSkill({
    id: "count",
    description: "Counts",
    input: z.string(),
    output: z.number(),
    run: (task) => task.input.length,
  });
  const scripts = {
    files: () => [
      { raw: new Uint8Array([1, 2, 3]), mediaType: "image/png" },
      { raw: new Uint8Array([4, 5, 6]), mediaType: "application/pdf", filename: "a b.pdf" },
      { url: "https://files.example.com/c.csv", filename: "c.csv" },
      { url: "file:///notes.txt" },
    ],
    fail: (task) => task.fail("Out of stock"),
    twice: async (task) => `${await task.ask("Colour?")} ${await task.ask("How many?", z.number())}`,
    nested: (task) => task.ask("Where?", z.object({ to: z.object({ city: z.string() }) })),
    personal: (task) => task.ask("Where?", z.object({ to: z.object({ city: z.string() }) }), { from: "person" }),
    flat: (task) => task.ask("How?", z.object({ by: WAY, back: WAY.optional(), note: z.string().nullable() })),
    signIn: (task) => task.needAuth("Your password?"),
  };
  const run = (task) => scripts[task.text](task);
  const server = await served(
    defineAgent({ name: "shop", description: "Sells", durable: true, skills: [order, count], run }),
  );
  const agent = await server.client();
  const state = async () => (await agent.getTask({ id: ids.at(-1) })).status.state;
  return { url: server.url, dry, state };
}

async function overHttp(agent, http = {}) {
  const bridge = await serveMcp([agent], { http: { port: 0, ...http } });
  onTestFinished(bridge.close);
  return bridge;
}

const TRANSPORTS = {
  stdio: (url) =>
    new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp", "-a", url], stderr: "ignore" }),
  HTTP: async (url) => new StreamableHTTPClientTransport(new URL((await overHttp(url)).url)),
};

/** The official client. With `answer`, it can show forms. */
async function host(url, { revision = NEW, over = "HTTP", answer, extensions, transport }) {
  const client = new Client(
    { name: "host", version: "1" },
    {
      capabilities: answer ? { elicitation: {} } : {},
      versionNegotiation: { mode: revision === NEW ? "auto" : "legacy" },
      extensions,
    },
  );
  const forms = [];
  if (answer) client.setRequestHandler("elicitation/create", ({ params }) => answer(params, forms.push(params)));
  await client.connect(transport ?? (await TRANSPORTS[over](url)));
  onTestFinished(() => client.close());
  expect(client.getNegotiatedProtocolVersion()).toBe(revision);
  await client.listTools();
  return { client, forms, call: (name, input, options) => client.callTool({ name, arguments: input }, options) };
}

const accept = (content) => ({ action: "accept", content });
const words = ({ content }) => content[0].text;
const taskIdIn = (result) => /"taskId":"(.+?)"/.exec(words(result))[1];

describe.each([OLD, NEW])("a host of revision %s", (revision) => {
  test.each(["stdio", "HTTP"])("completes a task that asks a question halfway, over %s", async (over) => {
    const { call, forms } = await host((await shop()).url, {
      revision,
      over,
      answer: () => accept({ approved: true }),
    });
    expect((await call("shop_order", { count: 3 })).structuredContent).toEqual({ ordered: 3 });
    expect(forms).toMatchObject([
      { message: "shop asks: Approve?", requestedSchema: { properties: { approved: { type: "boolean" } } } },
    ]);
  });

  test.each(["stdio", "HTTP"])("hears progress and cancels the task, over %s", async (over) => {
    const { url, state } = await shop();
    const { call } = await host(url, { revision, over });
    const stop = new AbortController();
    const onprogress = ({ message }) => stop.abort(new Error(message));
    await expect(call("shop_order", { count: 1, slow: true }, { signal: stop.signal, onprogress })).rejects.toThrow(
      "Getting a quote",
    );
    await eventually(async () => expect(await state()).toBe("TASK_STATE_CANCELED"));
  });

  test("gets files, data of any shape, and failures as errors", async () => {
    const { call } = await host((await shop()).url, { revision });
    expect((await call("shop", { text: "files" })).content.slice(1)).toEqual([
      { type: "image", data: "AQID", mimeType: "image/png" },
      { type: "resource", resource: { uri: "a2a:files/2/a%20b.pdf", mimeType: "application/pdf", blob: "BAUG" } },
      { type: "resource_link", uri: "https://files.example.com/c.csv", name: "c.csv" },
    ]);
    expect((await call("shop_count", { input: "four" })).structuredContent).toEqual(
      revision === NEW ? 4 : { result: 4 },
    );
    const failed = await call("shop", { text: "fail" });
    expect([failed.isError, words(failed)]).toEqual([true, expect.stringContaining("Out of stock")]);
    const wrong = await call("shop_order", { count: "3" });
    expect([wrong.isError, words(wrong)]).toEqual([true, expect.stringContaining("input.count")]);
  });

  test("gives each answer to its own question", async () => {
    const answer = (_, number) => accept({ answer: number === 1 ? "red" : 7 });
    const { call } = await host((await shop()).url, { revision, answer });
    expect(words(await call("shop", { text: "twice" }))).toContain("red 7");
  });

  test("cancels the task when its user declines", async () => {
    const { url, state } = await shop();
    const { call } = await host(url, { revision, answer: () => ({ action: "decline" }) });
    expect([(await call("shop_order", { count: 1 })).isError, await state()]).toEqual([true, "TASK_STATE_CANCELED"]);
  });

  test("without forms is told how to go on", async () => {
    const { call } = await host((await shop()).url, { revision });
    const asked = await call("shop_order", { count: 2 });
    expect(words(asked)).toContain("call shop with this taskId");
    const done = await call("shop", { taskId: taskIdIn(asked), text: '{"approved":true}' });
    expect(done.structuredContent).toEqual({ ordered: 2 });
  });
});

test("a call that is canceled while its form is open cancels the task", async () => {
  const { url, state } = await shop();
  const stop = new AbortController();
  const { call } = await host(url, { revision: OLD, answer: () => new Promise(() => stop.abort()) });
  await expect(call("shop_order", { count: 1 }, { signal: stop.signal })).rejects.toThrow();
  await eventually(async () => expect(await state()).toBe("TASK_STATE_CANCELED"));
});

test("a nested question is a form only if a person must answer it, and a request to sign in never is", async () => {
  const { call, forms } = await host((await shop()).url, {
    answer: () => accept({ answer: '{"to":{"city":"Oslo"}}' }),
  });
  expect(words(await call("shop", { text: "nested" }))).toContain("JSON that fits the schema");
  expect(words(await call("shop", { text: "signIn" }))).toContain("only a person may answer");
  expect(forms).toEqual([]);
  expect((await call("shop", { text: "personal" })).structuredContent).toEqual({ to: { city: "Oslo" } });
});

test("a question with references and a field that may be null is a form", async () => {
  const { call, forms } = await host((await shop()).url, { answer: () => accept({ by: "sea" }) });
  expect((await call("shop", { text: "flat" })).structuredContent).toEqual({ by: "sea", note: null });
  const way = { type: "string", enum: ["air", "sea"] };
  const properties = { by: way, back: way, note: { type: "string" } };
  expect(forms).toMatchObject([{ requestedSchema: { properties, required: ["by"] } }]);
});

describe("a host that has tasks", () => {
  async function withTasks(url, over) {
    const tasks = new TasksClientExtension();
    await host(url, { over, extensions: [tasks], answer: () => accept({ approved: true }) });
    return tasks;
  }
  const slowOrder = { name: "shop_order", arguments: { count: 5, slow: true } };

  test("gets one for long work, and finishes it through another bridge", async () => {
    const { url, dry } = await shop();
    const { taskId } = (await (await withTasks(url, "stdio")).callTool(slowOrder)).task;
    const tasks = await withTasks(url, "HTTP");
    await eventually(async () =>
      expect(await tasks.get(taskId)).toMatchObject({ status: "working", statusMessage: "Getting a quote" }),
    );
    dry.open();
    const onUpdate = ({ inputRequests }) =>
      inputRequests && tasks.update(taskId, { [Object.keys(inputRequests)[0]]: accept({ approved: true }) });
    const done = await tasks.waitFor(taskId, { pollIntervalMs: 10, onUpdate });
    expect(done).toMatchObject({ status: "completed", result: { structuredContent: { ordered: 5 } } });
    await expect(tasks.get("shop.1.1.bm9uZQ")).rejects.toThrow("Task not found");
  });

  test("cancels one", async () => {
    const { url, state } = await shop();
    const tasks = await withTasks(url, "HTTP");
    const { taskId } = (await tasks.callTool(slowOrder)).task;
    await tasks.cancel(taskId);
    expect([(await tasks.get(taskId)).status, await state()]).toEqual(["cancelled", "TASK_STATE_CANCELED"]);
  });

  test("gets a failed task as a completed one with isError", async () => {
    const tasks = await withTasks((await shop()).url, "HTTP");
    const outcome = await tasks.callTool({ name: "shop", arguments: { text: "fail" } });
    const { result } = outcome.task ? await tasks.waitFor(outcome.task.taskId) : outcome;
    expect([result.isError, words(result)]).toEqual([true, expect.stringContaining("Out of stock")]);
  });
});

describe("over HTTP", () => {
  const params = { protocolVersion: OLD, capabilities: {}, clientInfo: { name: "host", version: "1" } };
  const statusOf = (url, headers) =>
    new Promise((resolve, reject) => {
      const usual = { "content-type": "application/json", accept: "application/json, text/event-stream" };
      request(url, { method: "POST", headers: { ...usual, ...headers } }, (response) =>
        resolve(response.resume().statusCode),
      )
        .on("error", reject)
        .end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }));
    });

  test("it listens on loopback, and refuses web pages", async () => {
    const bridge = startCli(["mcp", "-a", (await served(echo)).url, "--port", "0"]);
    onTestFinished(() => bridge.kill());
    const [, url] = await bridge.printed(/^Listening: (http:\/\/127\.0\.0\.1:\d+\/mcp)$/m, "stderr");
    const tries = [
      {},
      { origin: "http://localhost:3000" },
      { host: "rebound.example" },
      { "content-type": "text/plain" },
    ];
    expect(await Promise.all(tries.map((headers) => statusOf(url, headers)))).toEqual([200, 403, 403, 415]);
    expect((await bridge.kill("SIGTERM")).code).toBe(0);
  });

  test("it needs a token beyond loopback, and checks it", async () => {
    const agent = (await served(echo)).url;
    await expect(overHttp(agent, { host: "0.0.0.0" })).rejects.toThrow("accessToken");
    const { url } = await overHttp(agent, { accessToken: "sesame" });
    const tries = [{}, { authorization: "Bearer barley" }, { authorization: "Bearer sesame" }];
    expect(await Promise.all(tries.map((headers) => statusOf(url, headers)))).toEqual([401, 401, 200]);
  });

  test("its tools can be another agent's skills, questions included", async () => {
    const { url } = await overHttp((await shop()).url, { accessToken: "sesame" });
    const skills = await mcpSkills({ url, headers: { authorization: "Bearer sesame" } });
    onTestFinished(skills.close);
    const client = await (await served(defineAgent({ name: "front", description: "Passes on", skills }))).client();
    const task = await client.send({ data: { count: 9 } }, { metadata: { skillId: "shop_order" } });
    expect(textOf(task)).toBe("shop asks: Approve?");
    const answer = answerPart(questionOf(task), { approved: true }, { by: "person" });
    expect((await client.send(answer, { task })).artifacts.at(-1).parts[0].data).toEqual({ ordered: 9 });
  });
});

test("the command ends with its input, and leaves standard output to the protocol", async () => {
  expect(await runCli(["mcp", "-a", (await served(echo)).url])).toEqual({
    code: 0,
    stdout: "",
    stderr: "Tools: echo\n",
  });
});

test("a credential goes to one agent, and is refused for several", async () => {
  const { url } = await served({ ...echo, auth: byName, run: (task) => `Hello ${task.caller.id}` });
  const skills = await mcpSkills({
    command: process.execPath,
    args: [CLI, "mcp", "-a", url],
    env: { A2ACLI_BEARER: "ann" },
  });
  onTestFinished(skills.close);
  const client = await (await served(defineAgent({ name: "front", description: "Passes on", skills }))).client();
  expect(textOf(await client.send({ data: { text: "hi" } }, { metadata: { skillId: "echo" } }))).toContain("Hello ann");
  expect((await runCli(["mcp", "-a", url, url, "--bearer", "ann"])).code).toBe(2);
});

test("over HTTP, an agent's credentials are not lent to whoever reaches the port", async () => {
  const agent = await (await served({ ...echo, auth: byName })).client({ token: "ann" });
  await expect(overHttp(agent)).rejects.toThrow("could call echo with your credentials");
  expect((await overHttp(agent, { accessToken: "sesame" })).tools).toEqual(["echo"]);
});

test("a body may come in chunks, and is bounded whether or not it declares its length", async () => {
  const { url } = await overHttp((await served(echo)).url);
  const statusOf = (headers, body) =>
    new Promise((resolve, reject) => {
      const post = request(url, { method: "POST", headers }, (response) => resolve(response.resume().statusCode));
      onTestFinished(() => void post.destroy());
      post.on("error", reject).end(body);
    });
  const chunked = { "transfer-encoding": "chunked" };
  expect(await statusOf(chunked, "{")).toBe(400);
  expect(await statusOf({ "content-length": 2 ** 25 + 1, connection: "close" }, "{")).toBe(413);
  expect(await statusOf(chunked, Buffer.alloc(2 ** 25 + 1))).toBe(413);
});

test("a body that is not JSON is a parse error", async () => {
  const { url } = await overHttp((await served(echo)).url);
  const response = await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: "{" });
  expect([response.status, (await response.json()).error.code]).toEqual([400, -32700]);
});

describe("a question to a guest", () => {
  async function hostOf(agent, options) {
    const { url } = await overHttp(agent, { accessToken: "sesame" });
    const requestInit = { headers: { authorization: "Bearer sesame" } };
    const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit });
    return host(url, { transport, answer: () => accept({ answer: "yes" }), ...options });
  }

  test.each([OLD, NEW])("is a form for the guest's host alone, in revision %s", async (revision) => {
    const { ann, boss } = await approvals();
    const [owner, guest] = [await hostOf(ann, { revision }), await hostOf(boss, { revision })];
    const waiting = await owner.call("expenses", { text: "pay" });
    expect([words(waiting), waiting.isError]).toEqual([expect.stringContaining(WAITS), undefined]);
    const look = { text: "", taskId: taskIdIn(waiting) };
    await guest.call("expenses", look);
    expect(words(await owner.call("expenses", look))).toContain("Paid: yes");
    expect([owner.forms.length, guest.forms.length]).toEqual([0, 1]);
  });

  test("keeps the owner's MCP task at work until it is answered", async () => {
    const { ann, approve, asked } = await approvals();
    const tasks = new TasksClientExtension();
    await hostOf(ann, { extensions: [tasks] });
    const { taskId } = (await tasks.callTool({ name: "expenses", arguments: { text: "pay" } })).task;
    await asked();
    expect(await tasks.get(taskId)).toMatchObject({ status: "working", statusMessage: expect.stringContaining(WAITS) });
    await approve();
    expect(words((await tasks.waitFor(taskId, { pollIntervalMs: 10 })).result)).toContain("Paid: yes");
  });
});
